import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.analysis.helpers import assert_pasting_reproduces, at_start, found, messages
from tests.engine.helpers import ruleset
from turnout.analysis import check_invariants, verify
from turnout.language import read, rule_files
from turnout.language.model import ForkInvariant, PathInvariant

LABELS = {"x": "One", "y": "Two", "z": "Three"}
INTENT = {"classifiers": {"intent": {"text": "message", "labels": LABELS, "fallback": "c"}}}


@pytest.mark.parametrize(
    "when",
    [
        "x > 5 and x < 3",
        "x is None and x > 1",
        "s == 'a' and s.startswith('b')",
        "has_word(s, 'cat') and not has_word(s, ['cat', 'dog'])",
        "not rows and any(row.ok for row in rows)",
        "len(s) < 0",
        "0 <= x <= 5 and 0 <= y <= 5 and x + y > 10",
        "steps() > 0",
    ],
)
def test_a_rule_that_can_never_hold_is_found(when):
    assert messages(at_start(when), "never-holds") == ["rule `r0` can never hold"]


def test_a_rule_that_only_rounding_lets_hold_is_not_called_dead():
    assert messages(at_start("x == 0.1 and x + 0.2 > 0.3"), "never-holds", "undecided") == []


def test_a_rule_that_rests_on_opaque_parts_is_undecided_and_does_not_fail():
    checked = at_start("matches(s, '^a') and matches(s, '^b')", {"route": "a"})
    (message,) = messages(checked, "undecided", "never-holds")
    assert message.startswith("it is not known whether rule `r0` can hold")
    assert "^a" in message


def test_a_shadowed_rule_names_only_the_rules_that_it_takes():
    checked = at_start("x < 0", "x > 100 and y > 1", "0 <= x <= 10", "x < 5")
    assert messages(checked, "shadowed") == [
        "rule `r3` never wins: whenever it holds, `r0` or `r2` comes first"
    ]


def test_an_overlap_is_a_notice_unless_priority_or_a_shared_route_settles_it():
    low, high = {"when": "x > 1", "route": "a"}, {"when": "x < 3", "route": "b"}
    (overlap,) = found(at_start(low, high), "overlap")
    assert overlap.diagnostic.severity == "notice"
    assert 1 < overlap.tests[0]["state"]["x"] < 3
    assert found(at_start(low, high | {"priority": 1}), "overlap") == []
    assert found(at_start(low, high | {"route": "a"}), "overlap") == []


@pytest.mark.parametrize(
    ("rule", "unhandled"),
    [
        ("intent == 'x' or n > 1", "yz"),
        ("intent != 'x'", "x"),
        ({"route": "a", "output": {"tools": "= params.tools[intent]"}}, "z"),
    ],
)
def test_labels_that_no_rule_handles_are_found(rule, unhandled):
    checked = at_start(rule, params={"tools": {"x": [], "y": []}}, **INTENT)
    assert [message.split("`")[1] for message in messages(checked, "unhandled-label")] == [
        *unhandled
    ]


LOOP = """
nodes: {START: work, work: work, review: work, pay: END}
max_steps: %s
rules:
  - {id: pay, at: work, when: '%s', route: pay}
  - {id: review, at: work, when: risky, route: review}
invariants:
  - {id: reviewed, reaching: pay, passes: review}"""


def test_a_node_past_the_step_limit_is_unreachable():
    when = 'visits("review") >= 3'
    assert messages(ruleset(LOOP % (8, when)), "unreachable-node", "undecided") == []
    assert messages(ruleset(LOOP % (7, when)), "unreachable-node", "undecided") == [
        "no run can reach node `pay`, whatever its state"
    ]


def test_a_rule_that_counts_visits_upholds_a_path_invariant():
    assert verify(ruleset(LOOP % (100, 'visits("review") > 0'))).proved == ["reviewed"]


def test_a_broken_path_invariant_comes_with_a_test_for_each_step_round_the_loop():
    source = LOOP % (100, 'approved and visits("work") == 3')
    (broken,) = found(ruleset(source), "broken-invariant")
    assert (
        "START -> work -> work -> work -> pay does not pass `review`" in broken.diagnostic.message
    )
    assert [test["expect"]["node"] for test in broken.tests] == ["work", "work", "work", "pay"]
    assert_pasting_reproduces(source, broken.tests)


def test_a_path_invariant_does_not_trust_the_state_to_stay_as_it_was():
    source = """
nodes: {START: tool, review: tool, tool: END, pay: END}
rules:
  - {at: START, when: amount > 500, route: review}
  - {at: tool, when: amount > 500, route: pay}
invariants: [{id: reviewed, reaching: pay, passes: review}]"""
    (broken,) = found(ruleset(source), "broken-invariant")
    assert [test["state"]["amount"] > 500 for test in broken.tests] == [False, True]


@pytest.mark.parametrize(("reaching", "holds"), [("join", True), ("pay", False)])
def test_a_branch_of_a_fan_out_is_passed_before_the_join_but_not_before_its_sibling(
    reaching, holds
):
    checked = ruleset(f"""
nodes: {{START: END, pay: join, review: join, join: END}}
rules: [{{at: START, route: [pay, review]}}]
invariants: [{{id: reviewed, reaching: {reaching}, passes: review}}]""")
    assert (check_invariants(checked) == []) is holds


def guarded(when, *rules, never="END", **sections):
    invariant = {"id": "guard", "at": "START", "when": when, "never": never}
    return at_start(*rules, invariants=[invariant], **sections)


def test_a_broken_fork_invariant_comes_with_a_test_that_reproduces_it():
    source = """
nodes: {START: intake, intake: fulfill, review: END, fulfill: END}
rules: [{at: intake, when: order.amount > 500, route: review}]
invariants: [{id: reviewed, at: intake, when: order.amount >= 500, never: fulfill}]"""
    (broken,) = found(ruleset(source), "broken-invariant")
    assert broken.tests[0]["state"] == {"order": {"amount": 500}}
    assert broken.diagnostic.line == 4
    assert_pasting_reproduces(source, broken.tests)


def test_a_classifiers_fallback_can_break_an_invariant():
    (broken,) = found(guarded("true", "intent == 'x'", never="c", **INTENT), "broken-invariant")
    assert "the fallback of `intent`" in broken.diagnostic.message
    assert broken.tests[0]["labels"] == {"intent": ""}


def test_an_invariant_is_proved_through_rounding_where_it_holds_and_only_there():
    assert (
        check_invariants(guarded("x > 500 and fee >= 0 and x < 1e6 and fee < 1e6", "x + fee > 500"))
        == []
    )
    (error,) = check_invariants(guarded("x > 500", "x + 100 > 600"))
    assert error.code == "broken-invariant"


def test_an_undecided_invariant_keeps_a_version_from_going_live():
    (error,) = check_invariants(guarded("matches(s, 'a+')", "matches(s, 'aa*')"))
    assert (error.code, error.severity) == ("undecided-invariant", "error")
    assert check_invariants(guarded("matches(s, 'a+')", "matches(s, 'a+')")) == []


def test_threads_get_the_same_verdicts_as_one_thread_alone():
    versions = [guarded(f"x >= {n} and y", f"x > {n + n % 2 * -1}") for n in range(16)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(verify, versions))
    assert together == list(map(verify, versions))
    assert [bool(result.proved) for result in together] == [False, True] * 8


def test_without_z3_only_a_version_with_invariants_is_refused(shipped_rules):
    script = """
import sys
sys.modules["z3"] = None
from turnout.analysis import check_invariants
from turnout.language import read
assert check_invariants(read("query_router/1.0.0.yaml")) == []
check_invariants(read("react_agent/1.0.0.yaml"))"""
    ran = subprocess.run(
        [sys.executable, "-c", script], cwd=shipped_rules, capture_output=True, text=True
    )
    assert "SetupError: Checking invariants needs the `verify` extra" in ran.stderr


def test_the_shipped_rule_sets_prove_invariants_of_both_kinds_and_leave_nothing_open(shipped_rules):
    kinds = set()
    for checked in map(read, rule_files([shipped_rules])):
        result = verify(checked)
        assert {finding.diagnostic.code for finding in result.findings} <= {"overlap"}, checked.file
        kinds.update(type(each) for each in checked.invariants if each.id in result.proved)
    assert kinds == {ForkInvariant, PathInvariant}


def test_an_overlap_comes_with_a_state_that_the_winner_routes():
    rules = [
        {"when": "z > 1", "output": {"note": "big"}},
        {"when": "x > 1", "route": "a", "output": {"copy": "= y + 1"}},
        {"when": "x > 0", "route": "b"},
    ]
    (overlap,) = found(at_start(*rules), "overlap")
    assert overlap.tests[0]["expect"]["node"] == "a"


def test_reaching_a_node_is_not_passing_it():
    invariant = {"id": "i", "reaching": "a", "passes": ["a", "b"]}
    assert messages(at_start("x > 1", invariants=[invariant]), "broken-invariant") == [
        "invariant `i` is broken: the run START -> a does not pass `a` or `b`"
    ]
