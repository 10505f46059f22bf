import msgspec
import pytest

from tests.replay.recording import moves, unknowns
from turnout.replay import Difference

CONTACTS = """\
inputs:
  amount: number
  name: string
  email: {type: string, sensitive: true}
  phone: {type: string, sensitive: true}
nodes: {START: a, a: END, b: END, c: END}
rules:
  - {id: staff, at: b, when: email.endswith("@example.com"), route: c}
  - {id: write, at: a, when: amount > 500, route: b, output: {to: = email, dear: = name}}
"""
STATE = {"amount": 900, "name": "Ada Lovelace", "email": "ada@example.com", "phone": "555-0100"}


@pytest.fixture
def shop(record):
    shop = record(CONTACTS)
    shop.decide("a", STATE)
    shop.decide("b", STATE)
    return shop


def verdicts(report):
    return report.changed, report.undecidable, report.reattributed


def test_the_recorded_version_changes_nothing(shop):
    assert verdicts(shop.replay(CONTACTS)) == (0, 0, 0)


def test_masked_values_that_the_same_rules_read_or_return_change_nothing(shop):
    assert verdicts(shop.replay_edit("amount > 500", "amount > 100")) == (0, 0, 0)


def test_a_changed_condition_on_a_masked_value_is_undecidable(shop):
    report = shop.replay_edit("@example.com", "@example.org")
    assert (report.changed, unknowns(report)) == (0, [("b", "masked_value", "email", 1)])


def test_a_masked_value_that_cannot_sway_the_rule_is_no_obstacle(shop):
    report = shop.replay_edit("when: email", "when: amount < 5 and email")
    assert (moves(report), report.undecidable) == ([("b", "c", "END", 1)], 0)


@pytest.mark.parametrize("other", ["= phone", "nobody@example.com"])
def test_other_data_in_the_place_of_a_masked_output_is_undecidable(shop, other):
    report = shop.replay_edit("= email", other)
    assert (report.changed, unknowns(report)) == (0, [("a", "masked_value", "output.to", 1)])


def test_a_change_beside_a_masked_output_is_a_change(shop):
    report = shop.replay_edit("= name", "= phone")
    assert verdicts(report) == (0, 1, 0)

    report = shop.replay_edit("= name", "friend, cc: = phone")
    assert verdicts(report) == (1, 0, 0)
    assert report.runs[0].differences == [
        Difference("output.dear", "Ada Lovelace", "friend"),
        Difference("output.cc", new="[masked]"),
    ]


@pytest.mark.parametrize("output", ["dear: = name.upper()", "hello: friend"])
def test_a_report_hides_what_only_the_candidate_calls_sensitive(shop, output):
    candidate = CONTACTS.replace("name: string", "name: {type: string, sensitive: true}")

    report = shop.replay(candidate.replace("dear: = name", output))

    assert report.changed == 1
    assert b"lovelace" not in msgspec.json.encode(report).lower()


def test_a_callers_own_text_that_looks_like_a_mask_is_text(record):
    shop = record(CONTACTS)
    shop.decide("a", STATE | {"name": "[masked]"})
    assert verdicts(shop.replay_edit("amount > 500", "len(name) != 8")) == (1, 0, 0)


def test_a_masked_value_of_the_wrong_type_is_not_taken_for_a_good_one(record):
    shop = record(CONTACTS)
    assert shop.decide("a", STATE | {"email": 7}).outcome == "invalid_state"

    assert verdicts(shop.replay(CONTACTS)) == (0, 0, 0)
    assert verdicts(shop.replay_edit("amount > 500", "amount > 100")) == (0, 1, 0)


@pytest.mark.parametrize(
    "effects",
    [
        "actions: [{name: mail, params: {to: = email.lower(), dear: = name}}]",
        "for_each: '[1, 2]', output: {to: = email, dear: = name}",
    ],
)
def test_masked_values_pass_through_actions_and_branches(record, effects):
    source = CONTACTS.replace("output: {to: = email, dear: = name}", effects)
    shop = record(source + "actions: {mail: {to: string, dear: string}}")
    shop.decide("a", STATE)

    assert verdicts(shop.replay_edit("amount > 500", "amount > 100")) == (0, 0, 0)
    assert verdicts(shop.replay_edit("= email", "= phone")) == (0, 1, 0)
    assert verdicts(shop.replay_edit("route: b", "route: c")) == (1, 0, 0)
    assert verdicts(shop.replay_edit("= name", "friend")) == (1, 0, 0)
