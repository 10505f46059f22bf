import httpx
import psutil
from click.testing import CliRunner

from tests.console.site import follow, press, texts
from tests.replay.recording import ORDERS, SLOW, Recording
from tests.support.server import Server, eventually
from turnout.cli.main import main

HEADLINE = "1 of 187 decisions changed, in 1 of 62 runs."


def test_a_replay_shows_the_flows_and_leads_to_the_decision(page):
    page.goto("/replay?ruleset=support")
    page.get_by_label("Against version").select_option("1.1.0")
    press(page, "Replay")

    assert texts(page, "#report h2") == [HEADLINE]
    assert texts(page, ".flows path:not(.stays) title") == ["triage → human_review: 1"]
    assert texts(page, "tbody tr:first-child td")[1:3] == [
        "triagehas-message",
        "human_reviewover-cap",
    ]
    assert page.locator(".progress").is_hidden()
    follow(page, "refund")
    assert "intake → triage" in texts(page, "li:target")[0]


def test_the_time_range_narrows_the_replay(page):
    page.goto("/replay?ruleset=support&against=1.1.0&until=2001-01-01T00:00")
    assert "No recorded decisions" in page.inner_text("#report")


def test_an_unknown_version_is_explained_in_place(page):
    page.goto("/replay?ruleset=support&against=3")
    assert "has no version 3" in page.get_by_role("alert").inner_text()


def test_progress_shows_while_it_works_and_leaving_the_page_stops_it(tab, tmp_path):
    shop = Recording(tmp_path, ORDERS).slow_orders()
    shop.service.close()
    (shop.rules / "shop/2.yaml").write_text(SLOW)
    with Server(shop.rules, store=shop.store) as server, tab(server.url) as page:
        page.goto("/replay?against=2", wait_until="commit")
        page.get_by_text("0 of 2,000 decisions replayed").wait_for()
        assert page.locator("progress:visible").count() == 1
        children = psutil.Process(server.process.pid).children()
        [child] = [each for each in children if each.nice() == 19]

        page.goto("/")

        eventually(lambda: not child.is_running(), timeout=30)


def test_a_link_from_another_site_only_fills_in_the_form(server):
    address = f"{server.url}/replay?ruleset=support&against=1.1.0"
    page = httpx.get(address, headers={"sec-fetch-site": "cross-site"}).text

    assert '<option value="1.1.0" selected>' in page
    assert 'id="report"' not in page


def test_the_report_file_is_the_same_view_and_needs_no_server(
    page, tab, server, tmp_path, shipped_rules
):
    file = tmp_path / "report.html"
    arguments = ["--against=1.1.0", f"--rules={shipped_rules}", f"--store={server.store}"]
    result = CliRunner().invoke(main, ["replay", "support", *arguments, f"--report={file}"])
    assert result.exit_code == 0, result.output
    page.goto("/replay?ruleset=support&against=1.1.0")
    view = "#report, #report ~ section"

    with tab(file.as_uri(), offline=True) as saved:
        saved.goto(file.as_uri())

        assert texts(saved, view) == texts(page, view)
        assert texts(saved, "#report h2") == [HEADLINE]
        assert saved.locator("a").count() == 0
        assert saved.evaluate("getComputedStyle(document.body).margin") == "0px"
