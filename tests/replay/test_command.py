import json

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from msgspec.structs import replace

from tests.replay.recording import LOWER_CAP, ORDERS
from turnout.cli.main import main


@pytest.fixture
def shop(record, tmp_path, monkeypatch):
    shop = record(ORDERS).orders([50, 200, 300, 900])
    (shop.rules / "shop/2.yaml").write_text(LOWER_CAP)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TURNOUT_STORE", shop.store)
    return shop


@pytest.fixture
def exported(shop, tmp_path):
    result = CliRunner().invoke(main, ["traces", "export"])
    assert result.exit_code == 0, result.output
    return result.stdout_bytes


def replay(*arguments, name="shop", against="2"):
    command = ["replay", name, "--against", against, *arguments]
    return CliRunner().invoke(main, command, catch_exceptions=False)


def report(*arguments, **named):
    return json.loads(replay("--json", *arguments, **named).stdout)


def test_it_prints_the_changes_and_passes_without_a_gate(shop):
    result = replay()

    assert result.exit_code == 0
    assert "2 of 12 decisions changed, in 2 of 4 runs." in result.stdout
    rows = [line.split() for line in result.stdout.splitlines()]
    assert ["intake", "fulfill", "(default)", "review", "over-cap", "2", "0"] in rows


def test_the_candidate_may_be_a_label_a_digest_a_file_or_an_archived_version(shop, tmp_path):
    (tmp_path / "draft.yml").write_text(LOWER_CAP)
    (shop.rules / "shop/1.yaml").unlink()

    assert report(against=report()["digest"]) == report()
    assert report(against="draft.yml") == report() | {"version": "draft"}
    assert (report(against="1")["total"], report(against="1")["changed"]) == (12, 0)


@pytest.mark.parametrize(("limit", "exit_code"), [("0", 1), ("1", 1), ("2", 0)])
def test_the_gate_allows_up_to_its_limit(shop, limit, exit_code):
    assert replay("--max-changed", limit).exit_code == exit_code


def test_undecidable_decisions_fail_the_gate_unless_allowed(shop):
    shop.decide("fulfill", {"password": "hunter2"}, run="secret")
    rule = '  - {id: weak, at: fulfill, when: password == "hunter2", route: review}\n'
    (shop.rules / "shop/2.yaml").write_text(ORDERS + rule)

    failed = replay("--max-changed", "9")

    assert failed.exit_code == 1
    assert "1 decision could not be judged" in failed.stderr
    assert replay("--max-changed", "9", "--allow-undecidable").exit_code == 0


@pytest.mark.parametrize(
    "nothing", [{"name": "shpo", "against": "rules/shop/2.yaml"}, {"name": "shop"}]
)
def test_a_gate_that_finds_no_decisions_fails(shop, nothing):
    times = ["--until", "2001-01-01"] if nothing["name"] == "shop" else []
    result = replay("--max-changed", "0", *times, **nothing)

    assert result.exit_code == 1
    assert "no decisions of" in result.stderr


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"),
        lambda text: text + text,
    ],
    ids=["as exported", "with a BOM, CRLF and blank lines", "twice over"],
)
def test_a_traces_file_gives_the_stores_report(exported, tmp_path, saved):
    (tmp_path / "traces.jsonl").write_bytes(saved(exported))
    assert report("--traces", "traces.jsonl") == report()


def test_a_damaged_line_is_reported_by_number_and_fails_the_gate(exported, tmp_path):
    lines = exported.splitlines()
    lines[3] = lines[3][:40]
    (tmp_path / "traces.jsonl").write_bytes(b"\n".join(lines))

    result = replay("--traces", "traces.jsonl", "--max-changed", "99", "--json")

    assert result.exit_code == 1
    assert "traces.jsonl: line 4:" in result.stderr
    assert [json.loads(result.stdout)[key] for key in ("total", "damaged_lines")] == [11, [4]]


def test_reports_are_written_even_when_the_gate_fails(shop, tmp_path):
    files = [f"--report=report.{suffix}" for suffix in ("json", "jsonl", "md", "html")]

    assert replay("--max-changed", "0", *files).exit_code == 1

    assert json.loads((tmp_path / "report.json").read_text()) == report()
    lines = (tmp_path / "report.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == report()["runs"]
    for page in ("report.md", "report.html"):
        assert "2 of 12 decisions changed" in (tmp_path / page).read_text()


@pytest.mark.parametrize(
    "run", ["<img src=x> [a](b) **c**", "a | b \\| c", "` `` @team", "[bold]x\n# y\x1b[2J"]
)
def test_users_text_stays_text_in_markdown_and_on_a_terminal(shop, tmp_path, run):
    # The service would refuse some of these ids, but an imported file may hold anything.
    shop.service.store.append([replace(shop.service.store.run("run-00001")[1], run_id=run)])
    shown = run.replace("\n", "\\n").replace("\x1b", "\\x1b")

    assert shown in replay("--report", "report.md").stdout

    tokens = MarkdownIt().enable("table").parse((tmp_path / "report.md").read_text())
    cells = [[(t.type, t.content) for t in token.children] for token in tokens if token.children]
    assert [("code_inline", shown)] in cells


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--against", "3"], "no version `3`"),
        (["--against", "absent.yaml"], "absent.yaml"),
        (["--store", "sqlite:///absent.db"], "no store"),
        (["--report", "report.pdf"], ".md, .html"),
        (["--report", "absent/report.md"], "no folder"),
        (["--against", "draft.json", "--report", "./draft.json"], "would overwrite"),
        (["--scheduler", "127.0.0.1:1"], "needs a PostgreSQL"),
        (["--traces", "rules/shop/2.yaml", "--store", "sqlite:///x.db"], "not both"),
    ],
)
def test_misuse_is_named(shop, arguments, message):
    result = replay(*arguments)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
