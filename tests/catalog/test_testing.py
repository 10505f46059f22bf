"""The runner of a rule file's own tests."""

import pytest

from turnout.catalog import run_test, run_tests, uncovered_rules
from turnout.engine import Router
from turnout.language import parse

RULES = """\
actions: {notify: {team: string}}
classifiers: {mood: {text: message, labels: [calm, angry], fallback: person}}
nodes: {START: work, work: check, check: work, left: join, right: join, join: END, person: END}
max_steps: 1000000
rules:
  - {id: stamp, at: START, output: {stamped: true}}
  - {id: split, at: work, when: 'get(wide, false)', route: [left, right]}
  - {id: merge, at: join, when: a + b != 3, route: person}
  - {id: done, at: check, when: stamped and tries >= 2, route: END}
  - {id: angry, at: check, when: 'get(message, "") != "" and mood == "angry"', route: person,
     actions: [{name: notify, params: {team: care}}]}
  - {id: late, at: person, when: now() > due, output: {late: true}}
"""


def router_with(*tests):
    listed = "".join(f"\n  - {{name: t{number}, {test}}}" for number, test in enumerate(tests))
    return Router(parse(f"{RULES}tests:{listed}".encode()))


def result_of(test):
    router = router_with(test)
    return run_test(router, router.ruleset.tests[0])


ANGRY = "node: check, state: {stamped: true, tries: 0, message: grr}, labels: {mood: angry}"


@pytest.mark.parametrize(
    "test",
    [
        "updates: {work: [{tries: 1}, {tries: 2}]}, expect: {path: [work, check, work, check]}",
        "updates: {work: {tries: 2}}, expect: {path: [work, check, END], rule: done}",
        "state: {wide: true}, updates: {left: {a: 1}, right: {b: 2}},"
        " expect: {path: [work, left, join]}",
        "expect: {path: [work, check], outcome: needs_input}",
        "state: {tries: 0, message: grr}, expect: {path: [work, check], classifier: mood}",
        "state: {tries: 0, message: grr}, labels: {mood: angry},"
        " expect: {path: [work, check, person], missing: [due]}, now: '2025-01-01T00:00:00Z'",
        "node: check, state: {stamped: true, tries: 2}, expect: {path: [check]}",
        "node: work, state: {wide: true}, expect: {branches: [left, right], node: join}",
        "node: join, expect: {missing: [b, a]}",
        f"{ANGRY}, expect: {{actions: [notify], fired: [angry]}}",
        f"{ANGRY}, expect: {{actions: [{{name: notify, params: {{team: care}}}}]}}",
    ],
)
def test_a_right_expectation_passes(test):
    result = result_of(test)
    assert result.passed, result


@pytest.mark.parametrize(
    ("test", "failure"),
    [
        ("expect: {node: person}", 'node: expected "person", got "work"'),
        ("expect: {output: {stamped: 1}}", 'expected {"stamped": 1}, got {"stamped": true}'),
        ("expect: {output: {}}", "output: expected {}"),
        ("expect: {path: [work, check]}", "expected a route, got needs_input"),
        ("node: join, expect: {rule: ''}", "expected a route, got needs_input"),
        ("state: {tries: 0}, expect: {path: [work, check]}", 'got ["work", "check", "work"]'),
        ("node: work, state: {wide: true}, expect: {branches: [left]}", "branches: expected"),
        (f"{ANGRY}, expect: {{actions: []}}", "actions: expected []"),
        (f"{ANGRY}, expect: {{actions: [{{name: notify, params: {{team: ops}}}}]}}", "ops"),
        ("node: person, expect: {node: END}", "`now` is needed"),
    ],
)
def test_a_wrong_expectation_fails_and_says_how(test, failure):
    result = result_of(test)
    assert not result.passed
    assert failure in str(result)


def test_a_run_that_goes_astray_is_explained_where_it_turned_off():
    result = result_of("state: {wide: true, a: 1, b: 2}, expect: {path: [work, check]}")
    assert "yes  split" in result.explanation


def test_coverage_counts_the_rules_that_fired_in_any_step_of_any_test():
    router = router_with(
        "updates: {work: {tries: 2}}, expect: {path: [work, check]}",
        f"{ANGRY}, expect: {{node: person}}",
    )
    assert uncovered_rules(router.ruleset, run_tests(router)) == ["split", "merge", "late"]
