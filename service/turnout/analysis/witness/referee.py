"""The real engine, which has the last word on every witness."""

from functools import cached_property

from turnout.analysis.findings import Request
from turnout.analysis.symbolic.space import EPOCH
from turnout.engine import Decision, Router
from turnout.engine.base import Settler
from turnout.engine.compiled import CompiledEngine
from turnout.engine.facts import Chaining
from turnout.engine.procedure import condition_of
from turnout.engine.reads import reads_by_node
from turnout.engine.scope import Evaluator, Scope
from turnout.engine.unknown import Verdict
from turnout.language.model import Rule, RuleSet
from turnout.language.values import parse_datetime


class Referee:
    def __init__(self, ruleset: RuleSet) -> None:
        self.ruleset = ruleset
        self.reads = reads_by_node(ruleset)
        self._engine = CompiledEngine()
        self._conditions: dict[str, Evaluator] = {}

    def decide(self, request: Request) -> Decision:
        """Labels for another version's classifiers are left out: a client would not have them."""
        known = self.ruleset.classifiers
        labels = {name: label for name, label in request.labels.items() if name in known}
        return self._router.decide(request.state, request.node, request.path, labels, request.now)

    def scope(self, request: Request) -> Scope:
        """The request with every fact settled."""
        now = parse_datetime(request.now) if request.now else EPOCH
        scope = Scope(
            request.state, request.path or (), request.labels, now, self.ruleset.classifiers
        )
        for settle in self._settlers:
            settle(scope)
        return scope

    def verdict(self, rule: Rule, scope: Scope) -> Verdict:
        if rule.id not in self._conditions:
            self._conditions[rule.id] = self._engine.evaluator(condition_of(rule))
        verdict: Verdict = self._conditions[rule.id](scope)
        return verdict

    @cached_property
    def _router(self) -> Router:
        return Router(self.ruleset)

    @cached_property
    def _settlers(self) -> list[Settler]:
        strata = self.ruleset.strata
        return Chaining(strata, self._engine).settlers(range(len(strata)))
