"""No rule file makes a decision run or allocate without bound."""

import ast

import pytest

from tests.engine.helpers import every_engine, fork, router, ruleset
from turnout.engine.codegen import source_of

MANY = list(range(2, 2_000))
LONG = "x" * 500_000


def doubling(start, step, times):
    facts = {f"f{n}": start for n in range(times + 1)}
    rules = [{"set": {f"f{n + 1}": "= " + step.format(f"facts.f{n}")}} for n in range(times)]
    return fork([*rules, {"output": {"x": f"= facts.f{times}"}}], facts=facts)


@every_engine
@pytest.mark.parametrize(
    "value",
    [
        "any(a + b + c < 0 for a in items for b in items for c in items)",
        "[text.upper() for a in items]",
        "[items for a in items]",
        "[text for a in items]",
        "[long.upper() for long in [text for a in items]]",
        "any(rows != copy for a in items)",
        "has_word(text, words)",
        "text + text + text",
    ],
)
def test_work_that_multiplies_is_invalid_state(value, engine):
    state = {"items": MANY, "text": LONG, "words": ["y"] * 500, "rows": [MANY], "copy": [MANY]}
    decision = router(fork([{"output": {"x": f"= {value}"}}]), engine).decide(state)
    assert decision.outcome == "invalid_state"
    assert "at most" in decision.problems[0].expected


@every_engine
@pytest.mark.parametrize(
    "file",
    [
        doubling("ab", "{0} + {0}", 60),
        doubling([1], "[{0}, {0}]", 60),
        doubling([1], "[{0}]", 600),
        doubling(3, "{0} * {0}", 60),
    ],
    ids=["text", "shared lists", "nesting", "numbers"],
)
def test_facts_that_grow_each_other_are_invalid_state(file, engine):
    assert router(file, engine).decide({}).outcome == "invalid_state"


@every_engine
def test_one_pass_over_a_long_list_is_within_the_budget(engine):
    rules = router(fork([{"when": "any(r.s == 'b' for r in rows)", "route": "a"}]), engine)
    rows = [{"s": "a" * 1_000}] * 80_000 + [{"s": "b"}]
    assert rules.decide({"rows": rows}).node == "a"


@every_engine
def test_a_pattern_that_would_backtrack_answers(engine):
    rules = router(fork([{"when": "matches(q, '(a+)+$')", "route": "a"}]), engine)
    assert rules.decide({"q": "a" * 5_000 + "b"}).node == "END"


@pytest.mark.parametrize("engine", ["interpreter", "compiled"])
def test_a_long_chain_written_backwards_is_followed(engine):
    links = [{"when": f"facts.f{n}", "set": {f"f{n + 1}": True}} for n in reversed(range(2_000))]
    ends = [{"when": "go", "set": {"f0": True}}, {"when": "facts.f2000", "route": "a"}]
    rules = router(fork(links + ends, facts={f"f{n}": False for n in range(2_001)}), engine)
    assert len(rules.decide({"go": True}, explain=True).fired) == 2_002
    assert rules.decide({}).missing == ["go"]


def test_more_loops_than_python_can_nest_still_decide():
    loops = " ".join(f"for x{n} in items" for n in range(25))
    rules = router(fork([{"when": f"any(x0 == 1 {loops})", "route": "a"}]))
    assert rules.decide({"items": [1]}).node == "a"


def test_no_rule_text_enters_the_generated_source():
    when = """any(evil.secret == '"); __import__("os")#' for evil in state["odd key"] if 77 > n)"""
    (rule,) = ruleset(fork([{"when": when, "route": "a"}])).rules
    source = source_of(rule.condition)
    constants = {n.value for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Constant)}
    assert constants <= {True, False, None}
    assert not any(text in source for text in ("evil", "secret", "import", "odd"))
