"""Runs a rule file's own `tests`: for `turnout test`, for the catalog, and for users' suites."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from turnout.engine import Decision, Outcome, Router
from turnout.errors import InvalidRequest
from turnout.language.model import END, START, RuleSet, RuleTest

# A test that expects one of these fields expects the outcome that fills it in.
_FIELD_OF_OUTCOME = {
    Outcome.INVALID_STATE: {"problems"},
    Outcome.NEEDS_INPUT: {"missing"},
    Outcome.NEEDS_CLASSIFICATION: {"classifier", "text"},
    Outcome.STEP_LIMIT: set(),
}


class RuleTestResult(Struct, frozen=True):
    test: RuleTest
    failures: tuple[str, ...]
    fired: frozenset[str]
    explanation: str = ""  # of the first decision that went wrong

    @property
    def passed(self) -> bool:
        return not self.failures

    def __str__(self) -> str:
        return "\n".join((*self.failures, self.explanation)).strip()


class _Step(Struct):
    """One decision of a test, with what it takes to explain it."""

    state: dict[str, Any]
    node: str
    path: Sequence[str] | None
    labels: dict[str, str]
    decision: Decision


def run_tests(router: Router) -> list[RuleTestResult]:
    return [run_test(router, test) for test in router.ruleset.tests]


def run_test(router: Router, test: RuleTest) -> RuleTestResult:
    try:
        if "path" in test.expect:
            steps = list(_whole_run(router, test))
        else:
            steps = [_decide(router, test, test.state, test.node, test.path, test.labels)]
    except InvalidRequest as error:
        return RuleTestResult(test, (str(error),), frozenset())

    fired = frozenset(rule for step in steps for rule in step.decision.fired)
    failures = tuple(_differences(test.expect, steps[-1]))
    if not failures:
        return RuleTestResult(test, (), fired)
    step = _first_astray(steps, _without_ends(test.expect.get("path", ())))
    explanation = router.explain(step.state, step.node, step.path, step.labels, test.now)
    return RuleTestResult(test, failures, fired, str(explanation))


def uncovered_rules(ruleset: RuleSet, results: Iterable[RuleTestResult]) -> list[str]:
    """The ids of the rules that fired in none of the tests."""
    fired = {rule for result in results for rule in result.fired}
    return [rule.id for rule in ruleset.rules if rule.id not in fired]


def _decide(
    router: Router,
    test: RuleTest,
    state: dict[str, Any],
    node: str,
    path: Sequence[str] | None,
    labels: dict[str, str],
) -> _Step:
    return _Step(state, node, path, labels, router.decide(state, node, path, labels, test.now))


def _whole_run(router: Router, test: RuleTest) -> Iterator[_Step]:
    """Play the caller's part until the run ends, stops, or outgrows the expected path."""
    state, node = test.state, test.node
    path = _without_ends(test.path or [node])
    visits: Counter[str] = Counter()
    while True:
        step = _decide(router, test, state, node, path, {})
        while (asked := _label_asked_for(step.decision)) in test.labels:
            step = _decide(
                router, test, state, node, path, step.labels | {asked: test.labels[asked]}
            )
        yield step

        finished = _next_nodes(step.decision)
        if not finished or len(path) > len(test.expect["path"]):
            return
        state = state | step.decision.output
        for name in finished:
            if updates := test.updates.get(name):
                state |= updates[min(visits[name], len(updates) - 1)]
            visits[name] += 1
        node = finished[0]
        path = [*path, node]


def _without_ends(path: Iterable[str]) -> list[str]:
    return [node for node in path if node not in (START, END)]


def _label_asked_for(decision: Decision) -> str:
    return decision.classifier if decision.outcome is Outcome.NEEDS_CLASSIFICATION else ""


def _next_nodes(decision: Decision) -> list[str]:
    if decision.outcome is Outcome.FAN_OUT:
        return list(dict.fromkeys(branch.node for branch in decision.branches))
    return [decision.node] if decision.outcome is Outcome.ROUTED and decision.node != END else []


def _first_astray(steps: list[_Step], expected_path: list[str]) -> _Step:
    for step in steps:
        taken = [*(step.path or ()), *_next_nodes(step.decision)[:1]]
        if taken != expected_path[: len(taken)]:
            return step
    return steps[-1]


def _differences(expect: dict[str, Any], last: _Step) -> Iterator[str]:
    # Otherwise `expect: {rule: ""}`, or a path cut short, would pass on a decision that is stuck.
    telling = _FIELD_OF_OUTCOME.get(last.decision.outcome)
    if telling is not None and not expect.keys() & {"outcome", *telling}:
        yield f"expected a route, got {last.decision.outcome}"
    for field, written in expect.items():
        expected, actual = _comparable(field, written, last)
        if not _same(expected, actual):
            yield f"{field}: expected {_shown(expected)}, got {_shown(actual)}"


def _comparable(field: str, written: Any, last: _Step) -> tuple[Any, Any]:
    """What the test expects of a field and what came, in the same form."""
    actual = last.path if field == "path" else msgspec.to_builtins(getattr(last.decision, field))
    match field:
        case "path":
            return _without_ends(written), actual
        case "missing":
            return sorted(written), actual
        case "problems":
            return sorted(written), sorted({problem.path for problem in last.decision.problems})
        case "actions":
            return _as_far_as_written(written, actual, "name")
        case "branches":
            return _as_far_as_written(written, actual, "node")
    return written, actual


def _as_far_as_written(written: list[Any], actual: Any, key: str) -> tuple[Any, Any]:
    """A test may give just the name of an action or a branch. Then the rest is not compared."""
    expected = [each if isinstance(each, dict) else {key: each} for each in written]
    pairs = zip(expected, actual, strict=False)
    compared = [{part: got[part] for part in each} for each, got in pairs]
    return expected, compared + actual[len(compared) :]


def _same(expected: Any, actual: Any) -> bool:
    """JSON's equality, in which `true` is not 1."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and all(
            _same(value, actual[key]) for key, value in expected.items()
        )
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(_same, expected, actual))
    return expected == actual and isinstance(expected, bool) == isinstance(actual, bool)


def _shown(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
