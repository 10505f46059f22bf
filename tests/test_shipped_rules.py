from pathlib import Path

import pytest

import turnout
from turnout.analysis import check_invariants
from turnout.catalog import resolve, run_tests, uncovered_rules
from turnout.language import lint, read, rule_files

RULES = Path(__file__).parent.parent / "rules"

each_file = pytest.mark.parametrize(
    "file", rule_files([RULES]), ids=lambda f: f"{f.parent.name}-{f.stem}"
)


@each_file
@pytest.mark.parametrize("engine", ["compiled", "interpreter"])
def test_its_tests_pass_and_fire_every_rule(file, engine):
    router = turnout.load(file, engine)
    results = run_tests(router)
    assert [str(result) for result in results if not result.passed] == []
    assert uncovered_rules(router.ruleset, results) == []


@each_file
def test_it_has_no_warning_and_no_broken_invariant(file):
    ruleset = read(file)
    assert lint(ruleset) + check_invariants(ruleset) == []


def test_the_demos_rule_sets_need_no_extra():
    files = rule_files([RULES / "support", RULES / "query_router"])
    assert [read(file).invariants for file in files] == [(), (), ()]


def test_the_lower_cap_is_shipped_but_not_live():
    assert resolve("support", RULES).params == {"auto_approve_cap": 500}
    assert resolve("support", RULES, "1.1.0").params == {"auto_approve_cap": 250}


@pytest.mark.parametrize(
    ("query", "node"),
    [
        ("2+2", "calculator"),
        ("What is 25%\u00a0of\u00a0400?", "calculator"),
        ("what is 10 - 4?", "calculator"),
        ("10-4", "calculator"),
        ("what is 100-25?", "calculator"),
        ("1.5 / .5", "calculator"),
        ("12 x 7", "calculator"),
        ("15 percent of 80", "calculator"),
        ("LOOK  UP the weather", "search"),
        ("Find flights on 12/03/2025", "search"),
        ("Search for news from 2024-01-15", "search"),
        ("Get the user with phone 555-0100", "database"),
        ("The aftermath of my findings, for users", "llm_fallback"),
    ],
)
def test_the_query_router_tells_arithmetic_from_dates_and_words_from_their_parts(query, node):
    assert turnout.load(RULES / "query_router" / "1.0.0.yaml").decide({"query": query}).node == node


def test_the_react_loop_reads_langchains_messages():
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    def call(query):
        return AIMessage("", tool_calls=[{"name": "search", "args": {"q": query}, "id": query}])

    def rule_for(*messages):
        state = {"messages": [HumanMessage("hi"), *messages]}
        return router.decide(state, "agent", ["agent", "tools", "agent"]).rule

    router = turnout.load(RULES / "react_agent" / "1.0.0.yaml")
    failure = ToolMessage("down", tool_call_id="a", name="search", status="error")
    assert rule_for(call("a"), failure, call("b")) == ""
    assert rule_for(call("a"), failure, call("a")) == "repeated-call"
    assert rule_for(failure, failure, failure, call("d")) == "breaker-open"
    assert rule_for(AIMessage("Done.")) == "answered"
