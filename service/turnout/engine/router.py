"""A rule set made ready to decide: the engine's public face."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from turnout.engine.base import Engine
from turnout.engine.compiled import CompiledEngine
from turnout.engine.decision import Decision, Outcome
from turnout.engine.durable import DurableEngine
from turnout.engine.explain import Explanation, explain_decision
from turnout.engine.facts import Chaining
from turnout.engine.procedure import Fork, prepare
from turnout.engine.reads import Reads, reads_by_node
from turnout.engine.scope import Scope
from turnout.engine.states import plain_state
from turnout.engine.values import FOREIGN, Unusable, conform
from turnout.errors import InvalidRequest
from turnout.language import collector_paused, read
from turnout.language.diagnostics import unknown_name
from turnout.language.model import END, START, RuleSet
from turnout.language.tree import Kind

EngineName = Literal["compiled", "interpreter", "durable"]
ENGINES: dict[str, type[Engine]] = {
    "compiled": CompiledEngine,
    "interpreter": Engine,
    "durable": DurableEngine,
}

_NO_LABELS: Mapping[str, str] = {}


class _Stop(Struct):
    fork: Fork
    reads: Reads


class Router:
    """Decides for one version of a rule set. It is pure, and safe to share between threads."""

    def __init__(self, ruleset: RuleSet, engine: EngineName | str = "compiled") -> None:
        if engine not in ENGINES:
            raise InvalidRequest(unknown_name("engine", engine, ENGINES))
        self.ruleset = ruleset
        with collector_paused():
            self._stops = _stops(ruleset, ENGINES[engine]())
        # Where the state is all that the rules read, a request has nothing else to check.
        self._by_state = {
            node: stop.fork.decide
            for node, stop in self._stops.items()
            if not (stop.reads.path or stop.reads.clock)
        }
        self._classifiers = ruleset.classifiers
        self._labels = {
            name: {"", *(label.name for label in classifier.labels)}
            for name, classifier in ruleset.classifiers.items()
        }

    def decide(
        self,
        state: Any,
        node: str = START,
        path: Sequence[str] | None = None,
        labels: Mapping[str, str] | None = None,
        now: datetime | str | None = None,
        explain: bool = False,
    ) -> Decision:
        """Where the run goes once `node` has finished.

        `state` is a dict, a dataclass or a pydantic model. `path` is the nodes finished since
        START, ending with `node`. It and `now` may be left out where no rule reads them.
        """
        if explain:
            explanation = self.explain(state, node, path, labels, now)
            explanation.decision.explanation = str(explanation)
            return explanation.decision
        if type(state) is dict and not (path or labels) and (decide := self._by_state.get(node)):
            decision = decide(Scope(state, (), _NO_LABELS, None, self._classifiers))
            if not decision.problems:
                return decision
        stop = self._stops.get(node) or self._stop(node)
        return self._decide(stop, self._scope(stop, state, node, path, labels, now))

    def explain(
        self,
        state: Any,
        node: str = START,
        path: Sequence[str] | None = None,
        labels: Mapping[str, str] | None = None,
        now: datetime | str | None = None,
    ) -> Explanation:
        """The decision, with each rule that was considered and the values that it saw."""
        stop = self._stop(node)
        scope = self._scope(stop, state, node, path, labels, now)
        decision = self._decide(stop, scope)
        return explain_decision(self.ruleset, node or START, stop.fork.steps, decision, scope)

    def reads_path(self, node: str) -> bool:
        return self._stop(node).reads.path

    def reads_clock(self, node: str) -> bool:
        return self._stop(node).reads.clock

    def _decide(self, stop: _Stop, scope: Scope) -> Decision:
        if scope.path and len(scope.path) >= self.ruleset.max_steps:
            return Decision(Outcome.STEP_LIMIT, self.ruleset.version, self.ruleset.digest)
        decision = stop.fork.decide(scope)
        # Converting a dict costs more than deciding, so that waits until a rule meets an object.
        if decision.problems and any(found.got.startswith(FOREIGN) for found in decision.problems):
            scope.state, scope.causes = plain_state(scope.state), {}
            return stop.fork.decide(scope)
        return decision

    def _stop(self, node: str) -> _Stop:
        if stop := self._stops.get(node or START):
            return stop
        if node == END:
            raise InvalidRequest("a run that has reached `END` has nothing left to decide")
        raise InvalidRequest(unknown_name("node", node, self._stops))

    def _scope(
        self,
        stop: _Stop,
        state: Any,
        node: str,
        path: Sequence[str] | None,
        labels: Mapping[str, str] | None,
        now: datetime | str | None,
    ) -> Scope:
        node = node or START
        if path:
            if path[-1] != node:
                raise InvalidRequest(f"`path` must end with the node just finished, `{node}`")
            if path[0] == START:
                path = path[1:]
        elif stop.reads.path and node != START:
            raise InvalidRequest(f"rules at `{node}` count steps or visits, so `path` is needed")
        if labels:
            self._check_labels(labels)
        return Scope(
            state if type(state) is dict else plain_state(state),
            path or (),
            labels or _NO_LABELS,
            _moment(now, node) if stop.reads.clock else None,
            self._classifiers,
        )

    def _check_labels(self, labels: Mapping[str, str]) -> None:
        for classifier, label in labels.items():
            if classifier not in self._labels:
                raise InvalidRequest(unknown_name("classifier", classifier, self._labels))
            if label not in self._labels[classifier]:
                known = sorted(self._labels[classifier] - {""})
                raise InvalidRequest(unknown_name(f"`{classifier}` label", label, known))


def _stops(ruleset: RuleSet, engine: Engine) -> dict[str, _Stop]:
    chaining = Chaining(ruleset.strata, engine)
    steps = {rule.rank: prepare(rule, ruleset, engine) for rule in ruleset.rules if rule.at}
    stops = {}
    for node, reads in reads_by_node(ruleset).items():
        here = [steps[rule.rank] for rule in ruleset.rules_at[node]]
        fork = Fork(ruleset, node, here, chaining.settlers(reads.strata), engine)
        stops[node] = _Stop(fork, reads)
    return stops


def load(file: str | Path, engine: EngineName = "compiled") -> Router:
    """Load one rule file. A bad one raises `RuleError`, with every error in it."""
    return Router(read(Path(file)), engine)


def _moment(now: datetime | str | None, node: str) -> datetime:
    if not now:
        raise InvalidRequest(f"rules at `{node}` call `now()`, so `now` is needed")
    try:
        moment: datetime = conform(now, Kind.DATETIME, None)
    except Unusable as error:
        raise InvalidRequest(f"`now` must be {error.expected}") from None
    return moment
