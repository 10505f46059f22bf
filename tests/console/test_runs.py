import pytest

from tests.console.site import edges, follow, press, texts

RUN_IDS = "tbody td:first-child"


@pytest.mark.parametrize(
    ("field", "value", "found"),
    [
        ("Run id starts with", "ref", ["refund"]),
        ("Node", "human_review", ["order-0"]),
        ("Rule", "wants-refund", ["refund"]),
        ("Until (UTC)", "2001-01-01T00:00", []),
    ],
)
def test_runs_are_found_by_each_filter(page, field, value, found):
    page.goto("/runs")
    page.get_by_label(field, exact=True).fill(value)
    press(page, "Search")

    assert texts(page, RUN_IDS) == found
    assert ("No run matches" in page.inner_text("main")) == (not found)


def test_stopped_runs_are_one_click_from_the_graph(page):
    page.goto("/ruleset?name=support")
    follow(page, "1 after intake")
    assert texts(page, RUN_IDS) == ["waiting"]


def test_paging_keeps_the_filter(page):
    page.goto("/runs?id=order-")
    newer = texts(page, RUN_IDS)
    follow(page, "Older runs")
    assert newer + texts(page, RUN_IDS) == [f"order-{number}" for number in range(59, -1, -1)]


def test_a_run_lights_its_path_and_explains_each_decision(page):
    page.goto("/runs?id=refund")
    follow(page, "refund")

    path = ["START → intake", "intake → triage", "triage → refund_agent", "refund_agent → END"]
    assert edges(page, ".lit") == set(path)
    assert "no over-cap order.amount 300 <= params.auto_approve_cap 500" in " ".join(
        texts(page, ".reasons > *")
    )
    [step] = texts(page, "li.step")
    assert "took 250 ms" in step
    assert step.count('"refunded": 300') == 2
    assert "sk-never-shown" not in page.content()


def test_a_fan_out_lights_every_branch(page):
    page.goto("/run?id=parallel")
    assert edges(page, ".dim") == {"START → END"}


def test_a_long_run_is_paged(page):
    page.goto("/run?id=long")
    follow(page, "Next")
    assert page.locator("li.step").count() == 30

    page.goto("/run?id=long&decision=last#decision-last")
    assert "START → check_0" in texts(page, "li:target")[0]


@pytest.mark.parametrize(
    ("address", "status", "message"),
    [
        ("/run?id=absent", 404, "there is no run absent"),
        ("/ruleset?name=absent", 404, "unknown rule set absent"),
        ("/ruleset?name=support&version=9", 404, "has no version 9"),
        ("/try?run=refund&decision=absent", 404, "no such decision"),
        ("/runs?since=yesterday", 400, "since must be a time"),
        ("/runs?after=x", 400, "not one that an earlier page gave"),
        ("/replay?against=1&until=soon", 400, "until must be a time"),
    ],
)
def test_a_bad_address_gets_a_page_that_says_why(page, address, status, message):
    assert page.goto(address).status == status
    assert message in page.get_by_role("alert").inner_text()
