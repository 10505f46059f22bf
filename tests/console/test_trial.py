import json

import pytest

from tests.console.site import follow, press, texts

HEADING = "#answer .row:has(strong)"


def test_a_first_try_starts_from_the_declared_inputs_and_is_not_recorded(page):
    page.goto("/ruleset?name=support")
    traffic = texts(page, ".stats")
    follow(page, "Try a state")
    state = json.loads(page.get_by_label("State").input_value())
    assert state == {"order": {"status": "paid", "amount": 0}, "message": ""}

    page.get_by_label("State").fill('{"order": {"status": "paid", "amount": 501}}')
    press(page, "Decide")

    assert texts(page, HEADING) == ["intake → human_review by over-cap"]
    assert "order.amount 501 > params.auto_approve_cap 500" in page.inner_text(".reasons")
    page.goto("/ruleset?name=support")
    assert texts(page, ".stats") == traffic


def test_a_recorded_state_is_tried_under_another_version(page):
    page.goto("/run?id=refund")
    with page.expect_navigation():
        page.get_by_role("link", name="Try this state").nth(1).click()
    assert texts(page, HEADING) == ["intake → triage by has-message"]
    assert "were masked" in page.inner_text(".notice")

    page.get_by_label("Version").select_option(label="1.1.0 (canary)")
    press(page, "Decide")

    assert texts(page, HEADING) == ["intake → human_review by over-cap"]


def test_the_user_stands_in_for_the_model(page):
    page.goto("/try?ruleset=support")
    page.get_by_label("Node just finished").select_option("triage")
    page.get_by_label("State").fill('{"message": "Ça ne marche pas"}')
    press(page, "Decide")
    assert texts(page, "#answer pre") == ["Ça ne marche pas"]

    for label, heading in {
        "complaint": "triage → complaint_agent by complains",
        "(failed)": "triage → human_review by the fallback of intent",
    }.items():
        page.get_by_label("Label for intent").select_option(label)
        press(page, "Decide")
        assert texts(page, HEADING) == [heading]


@pytest.mark.parametrize(
    ("field", "typed", "message"),
    [
        ("State", '{"order": ', "JSON"),
        ("State", "[]", "object"),
        ("Path so far", "triage", "must end with"),
        ("Time", "noon", "RFC 3339"),
    ],
)
def test_a_slip_is_explained_and_what_was_typed_is_kept(page, field, typed, message):
    page.goto("/try?ruleset=support")
    page.get_by_label(field).fill(typed)
    press(page, "Decide")

    assert message in page.get_by_role("alert").inner_text()
    assert page.get_by_label(field).input_value() == typed
