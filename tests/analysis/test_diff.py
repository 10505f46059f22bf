import json
from itertools import permutations

import pytest

from tests.analysis.helpers import assert_pasting_reproduces, at_start, diff, moves
from tests.engine.helpers import fork, ruleset
from turnout.analysis import compare
from turnout.analysis.symbolic import logic

NOTE = {"actions": {"note": {"what": "string"}}}


def note(when, what):
    return {"when": when, "actions": [{"name": "note", "params": {"what": what}}]}


def classifier(labels="xy", **changes):
    definition = {"text": "message", "labels": dict.fromkeys(labels, "A label"), "fallback": "c"}
    return {"classifiers": {"intent": definition | changes}}


def test_a_moved_boundary_yields_exactly_the_boundary():
    comparison = diff("order.amount > 500", "order.amount >= 500")
    assert comparison.equivalent is False
    assert comparison.undecided == []
    assert [repr(change.state) for change in comparison.changes] == ["{'order': {'amount': 500}}"]


@pytest.mark.parametrize(
    "conditions",
    [
        ["tier == 'a' and x > 1", "tier == 'b' and y > 1", "tier in ['c', 'd']"],
        ["x < 1", "1 <= x < 2", "x >= 2"],
        ["x > 1 and not y", "y", "not (y or x > 1)"],
        ["intent == 'x'", "intent == 'y'"],
    ],
)
def test_reordering_rules_that_never_overlap_is_equivalent(conditions):
    rules = [{"when": when, "route": node} for when, node in zip(conditions, "abc", strict=False)]
    for order in permutations(rules):
        assert diff(rules, list(order), **classifier()).equivalent is True


def test_reordering_rules_that_overlap_shows_the_overlap():
    rules = [{"when": "x >= 1", "route": "a"}, {"when": "x <= 1", "route": "b"}]
    assert moves(diff(rules, rules[::-1])) == {("a", "b"): {"x": 1}}


def test_a_reordering_that_asks_the_model_where_the_run_used_to_stop_is_a_change():
    rules = [
        {"when": "intent == 'x' and n > 1", "route": "a"},
        {"when": "intent == 'y'", "route": "b"},
    ]
    outcomes = {
        (c.old.outcome, c.new.outcome) for c in diff(rules, rules[::-1], **classifier()).changes
    }
    assert ("needs_input", "needs_classification") in outcomes


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("not (x > 1 or y)", "x <= 1 and not y"),
        ("x + y > 1", "1 < y + x"),
        ("has_word(q, ['cat', 'dog'])", "has_word(q, 'dog') or has_word(q, 'cat')"),
        ("matches(q, 'a+b') and x > 1", "not x <= 1 and matches(q, 'a+b')"),
        ("all(i.n > 1 for i in rows)", "not any(row.n <= 1 for row in rows)"),
        ("rows and 'x' in rows", "not (not rows or 'x' not in rows)"),
        ("now() - at > days(2)", "now() - at > hours(48)"),
        ("x * y > 10 and z == 1", "z in [1] and x * y > 10"),
    ],
)
def test_a_rephrasing_is_proved_equivalent_even_around_opaque_parts(old, new):
    assert diff(old, new).equivalent is True


@pytest.mark.parametrize(
    ("old", "new", "state"),
    [
        ("has_word(q, 'cat')", "has_word(q, ['cat', 'sea lion'])", {"q": "sea lion"}),
        ("matches(q, r'\\b(cat|dog)\\b')", "matches(q, r'\\b(cat|dog|emu)\\b')", {"q": "emu"}),
        ("false and q == ''", "matches(q, r'^ORD-\\d{3}$')", {"q": "ORD-111"}),
        ("q.lower() == 'yes'", "q.lower() in ['yes', 'ok']", {"q": "ok"}),
        ("q == 'yes'", "q.lower() == 'yes'", {"q": "YES"}),
        ("'a' in tags and tags", "('a' in tags or 'b' in tags) and tags", {"tags": ["b"]}),
        ("any(r.n > 5 for r in rows)", "any(r.n >= 5 for r in rows)", {"rows": [{"n": 5}]}),
        ("any(r.ok for r in rows)", "all(r.ok for r in rows)", {"rows": []}),
        ("id == 9007199254740992", "id in [9007199254740992, 9007199254740993]", {"id": 2**53 + 1}),
        ("x > 0.1", "x >= 0.1", {"x": 0.1}),
    ],
)
def test_a_plain_witness_is_found(old, new, state):
    assert moves(diff(old, new))["END", "a"] == state


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("len(q.strip()) > 10", "len(q.strip()) >= 10"),
        ("len(rows) > 30 and rows", "len(rows) >= 30 and rows"),
        ("price * count > 1000", "price * count >= 1000"),
        ("n % 2 == 0", "n % 2 == 0 or n % 3 == 0"),
        ("sum(r.n for r in rows) > 100", "sum(r.n for r in rows) >= 100"),
        ("len([r for r in rows if r.ok]) > 8", "len([r for r in rows if r.ok]) >= 8"),
        ("now() - at > days(30)", "now() - at >= days(30)"),
        ("failures[tool] > 3", "failures[tool] >= 3"),
        ("steps() > 0", "steps() >= 0"),
    ],
)
def test_a_witness_is_found_through_opaque_parts(old, new):
    assert ("END", "a") in moves(diff(old, new))


def test_what_rounding_breaks_is_not_proved():
    state = moves(diff("x + 100 > 600", "x > 500"))["END", "a"]
    assert state["x"] > 500 >= state["x"] + 100 - 100


def test_what_rounding_keeps_is_proved():
    comparison = diff("0 < x < 1e6 and x * 2 > 1000", "0 < x < 1e6 and x > 500")
    assert comparison.equivalent is True


def test_no_witness_is_claimed_between_two_neighbouring_floats():
    assert diff("x > 1", "x >= 1.0000000000000002").equivalent is True


def test_the_tolerance_of_business_rules_is_part_of_the_proof():
    leaf = {
        "conditions": {"all": [{"name": "x", "operator": "greater_than", "value": 500}]},
        "route": "a",
    }
    assert moves(diff(leaf, "x > 500")) == {("END", "a"): {"x": 500.000001}}
    assert diff(leaf, "x > 500.000001").equivalent is True


def test_two_spellings_of_a_regex_are_undecided_and_the_reason_names_them():
    comparison = diff("matches(q, 'a+')", "matches(q, 'aa*')")
    assert (comparison.equivalent, comparison.changes) == (None, [])
    assert "a+" in comparison.undecided[0]


def test_a_solver_that_gives_up_proves_nothing(monkeypatch):
    monkeypatch.setattr(logic, "EFFORT", 1)
    comparison = diff("x > 1 and y > 1", "not (x <= 1 or y < 1 or y == 1)")
    assert comparison.equivalent is None
    assert comparison.undecided == ["At `START`, the solver reached its limit."]


def test_a_new_default_shows_where_a_run_no_longer_waits():
    old, new = (
        at_start("x > 1", inputs={"x": x}) for x in ("number", {"type": "number", "default": 0})
    )
    (change,) = compare(old, new).changes
    assert (change.state, change.old.outcome, change.new.node) == ({}, "needs_input", "END")


def test_a_parent_that_is_no_object_is_not_covered_by_get():
    (change,) = diff("get(o.n, 0) > 1 and false", "get(o.n, 0) > 1 and o.n is None").changes
    assert change.new.outcome == "invalid_state"


def test_a_param_inside_a_loop_is_resolved():
    old, new = (
        at_start("any(r.n > params.cap for r in rows)", params={"cap": cap}) for cap in (1, 2)
    )
    assert moves(compare(old, new)) == {("a", "END"): {"rows": [{"n": 2}]}}


def test_each_distinct_output_change_has_one_witness():
    def rules(low, high):
        return [
            {
                "when": "x > 1",
                "route": "a",
                "output": {"queue": f"= '{low}' if x < 5 else '{high}'"},
            }
        ]

    changes = diff(rules("p", "q"), rules("r", "s")).changes
    assert sorted((c.old.output["queue"], c.new.output["queue"]) for c in changes) == [
        ("p", "r"),
        ("q", "s"),
    ]


def test_true_is_not_one_in_an_output_but_one_is_one_point_zero():
    one, real, true = ({"route": "a", "output": {"k": value}} for value in (1, 1.0, True))
    assert (diff(one, real).equivalent, diff(one, true).equivalent) == (True, False)


@pytest.mark.parametrize("others", [0, 60])
def test_the_order_of_actions_counts_only_where_both_are_returned(others):
    rest = [note(f"y > {n}", f"other{n}") for n in range(others)]
    both, apart = ([note("x >= 1", "u"), note(when, "v")] for when in ("x <= 1", "x < 1"))
    assert {c.state["x"] for c in diff(both + rest, both[::-1] + rest, **NOTE).changes} == {1}
    assert diff(apart + rest, apart[::-1] + rest, **NOTE).equivalent is True


def test_a_fan_outs_payload_is_compared():
    old, new = ({"route": "a", "for_each": "rows", "output": {"n": n}} for n in ("= index", "= 0"))
    change = diff(old, new).changes[0]
    assert [branch.payload["n"] for branch in change.old.branches] == [0, 1]


def test_a_plain_business_rules_file_is_compared_with_its_coercions():
    def plain(operator):
        leaf = {"name": "tier", "operator": operator, "value": "Gold"}
        return ruleset([{"conditions": {"all": [leaf]}, "actions": [{"name": "upgrade"}]}])

    (change,) = compare(plain("equal_to"), plain("equal_to_case_insensitive")).changes
    assert change.state["tier"].lower() == "gold"
    assert [action.name for action in change.new.actions] == ["upgrade"]


def test_changes_to_a_classifier_are_found_or_noted():
    def against(**changes):
        return compare(*(at_start("intent == 'x'", **classifier(**each)) for each in ({}, changes)))

    (fallback,) = against(fallback="b").changes
    assert (fallback.labels, fallback.old.node, fallback.new.node) == ({"intent": ""}, "c", "b")
    (added,) = against(labels="xyz").changes
    assert (added.labels, added.old, added.new.node) == ({"intent": "z"}, None, "END")
    assert any(change.old.text != change.new.text for change in against(text="subject").changes)
    reworded = against(description="What they want")
    assert reworded.equivalent is True
    assert "described differently" in reworded.notes[0]


def test_a_lower_step_limit_is_one_change():
    (change,) = compare(at_start("x > 1", max_steps=9), at_start("x > 1", max_steps=3)).changes
    assert (len(change.path), change.old.node, change.new.outcome) == (3, "END", "step_limit")


def test_a_new_node_shows_at_the_fork_that_leads_to_it():
    new = fork([{"when": "x > 1", "route": "d"}])
    new["nodes"]["d"] = "END"
    comparison = compare(at_start("x > 1"), ruleset(new))
    assert list(moves(comparison)) == [("a", "d")]
    assert "`d`" in comparison.notes[0]


def test_a_search_that_is_cut_short_says_so():
    old, new = (
        at_start(*({"when": f"x == {n}", "route": to, "output": {"n": n}} for n in range(9)))
        for to in "ab"
    )
    comparison = compare(old, new, most=4)
    assert len(comparison.changes) == 4
    assert comparison.undecided == ["The search stopped after 4 changes."]
    assert compare(old, new, most=9).undecided == []


@pytest.mark.parametrize(
    "text", ["no", "1e3", "0o7", "a: b, #c", "é\u2028😀\n", "= x", "2030-01-01", ""]
)
def test_a_pasted_witness_loads_and_reproduces_whatever_its_text(text):
    source = """
nodes: {START: wait, wait: END, a: END}
rules:
  - {at: wait, when: %s, route: a, output: {echo: = q}}"""
    when = json.dumps(
        f"q == {text!r} and x == 1e-7 and steps() == 2 and at < now()", ensure_ascii=False
    )
    changes = compare(ruleset(source % "'false'"), ruleset(source % when)).changes
    assert text in [change.new.output.get("echo") for change in changes]
    assert_pasting_reproduces(source % when, [change.test for change in changes])


@pytest.mark.parametrize(
    "effect",
    [{"output": {"tools": ["search"]}}, {"actions": [{"name": "audit", "params": {}}]}],
)
def test_an_effect_that_only_the_fallback_loses_is_a_change(effect):
    def version(when):
        return ruleset(
            {
                "classifiers": {"intent": {"text": "m", "labels": ["a", "b"], "fallback": "llm"}},
                "actions": {"audit": {}},
                "nodes": {"START": "END", "llm": "END"},
                "rules": [
                    {"at": "START", "when": when, **effect},
                    {"at": "START", "when": "intent == 'a'", "route": "llm"},
                ],
            }
        )

    (change,) = compare(version(True), version("intent in ['a', 'b']")).changes
    assert (change.labels, change.old.node, change.new.node) == ({"intent": ""}, "llm", "llm")
    assert change.old.fired and not change.new.fired
