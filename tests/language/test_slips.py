"""Slips that would load as something else and send a run the wrong way."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.language.helpers import NODES, error, errors, holds, load, with_condition, with_rule


@pytest.mark.parametrize(
    ("when", "advice"),
    [
        ("amount > 1,000", "without commas"),
        ("(amount > 1,000) and vip", "without commas"),
        ("[amount > 1, vip]", "`and` or `or`"),
        ("not [1]", "`and` or `or`"),
        ("(x.bad for x in items)", "any(...)"),
        ("role in ('admin')", "square brackets"),
        ("role not in params.admins", "square brackets"),
        ("role in ['a',\n    'b'\n    'c']", "add the comma"),
        ("(amount or 0) > 1", "get(x, 0)"),
        ("(now() - created).days > 3", "days(n)"),
        ("int(amount) > 3", "convert nothing"),
        ("vip  # checked and amount < 500", "on a line above"),
        ("from == 'a'", "with brackets"),
    ],
)
def test_a_slip_gets_one_error_with_advice(when, advice):
    assert advice in error(with_condition(when, "params:\n  admins: ann, bob\n")).hint


@pytest.mark.parametrize(
    "when",
    [
        "role in ('a', 'b')",
        "role in 'abc'",
        "role in '#a'",
        "(role in 'abc')",
        "[x for x in items if x.bad]",
        "matches(role, 'a' '$') and role in ['a', '\"\" \"\"']",
    ],
)
def test_what_only_looks_like_a_slip_loads(when):
    assert holds(when, {"role": "a", "items": [{"bad": True}]}) is True


def test_a_computed_value_cannot_have_a_thousands_comma():
    assert "comma" in error(with_rule("at: START\noutput:\n  fee: = amount + 1,500")).message


@pytest.mark.parametrize("section", ["facts", "params"])
def test_the_state_cannot_stand_in_for_a_fact_or_a_param(section):
    declared = f"{section}: {{risky: false}}\n"
    assert f"`{section}.risky`" in error(with_condition("risky", declared)).hint
    assert holds(f"risky or {section}.risky", {"risky": True}, declared) is True


def test_a_condition_cannot_read_the_item_of_its_for_each():
    found = error(with_rule("at: START\nfor_each: queries\nwhen: item.ok\nroute: a", ""))
    assert "filter the list" in found.hint


def test_an_expected_path_may_start_with_start_but_not_return_to_it():
    file = f"{NODES}rules: []\ntests: [{{name: t, expect: {{path: PATH}}}}]"
    assert load(file.replace("PATH", "[START, a, END]")).tests
    assert error(file.replace("PATH", "[a, START]")).code == "bad-node"


@pytest.mark.parametrize(
    ("file", "advice"),
    [
        (with_rule("at: START\nroute: a\nwhen: 'x' in tags"), """'"a" in tags'"""),
        (with_rule("at: START\nroute: a\nif: vip"), "`when`"),
        (with_rule("at: START\nroute: a\nconditions: {name: amount, operator: '>'}"), "less_than"),
        (with_condition("true", "inputs: {order: {amount: number}}\n"), "`order.amount: number`"),
    ],
)
def test_a_refusal_says_what_to_write_instead(file, advice):
    assert advice in errors(file)[-1].hint


def test_loading_on_several_threads_leaves_the_warning_filters_alone():
    before = list(warnings.filters)
    rules = "- {at: START, when: 'matches(q, \"\\d\")', route: a}\n" * 300
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(load, [f"{NODES}rules:\n{rules}"] * 4))
    assert warnings.filters == before
