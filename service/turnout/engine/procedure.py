"""One node's decision: facts first, then the route, then the effects. Every engine shares it."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from turnout.engine.base import Candidate, Engine
from turnout.engine.decision import Action, Branch, Decision, Outcome, Problem
from turnout.engine.facts import Settler, cause_keys, rules_behind
from turnout.engine.interpreter import CountedLoop
from turnout.engine.returned import as_object, returning
from turnout.engine.scope import Evaluator, Scope
from turnout.engine.unknown import Missing, Unclassifiable, Unknown, Unlabelled, Verdict
from turnout.language.model import END, Rule, RuleSet
from turnout.language.tree import And, Call, Comprehension, Const, Kind

ROUTED = Outcome.ROUTED


class Step(Candidate, eq=False):
    """A rule that stands at a node."""

    node: str  # where it routes, or the join of its fan-out; empty if it only adds effects
    branches: tuple[str, ...] = ()
    payloads: Evaluator | None = None
    output: dict[str, Evaluator] = {}
    actions: tuple[tuple[str, Evaluator], ...] = ()
    only_routes: bool = False  # to one node, with no effects and on no facts


def prepare(rule: Rule, ruleset: RuleSet, engine: Engine) -> Step:
    condition, output, payloads = rule.condition, rule.output, None
    if rule.for_each is not None:
        condition = And(Kind.BOOLEAN, (condition, Call(Kind.BOOLEAN, "truth", (rule.for_each,))))
        each = CountedLoop("item", rule.for_each, None)
        output, payloads = (
            {},
            returning(Comprehension(Kind.LIST, as_object(output), (each,)), engine),
        )
    node = rule.route[0] if rule.route else ""
    if rule.fans_out and node != END:
        node = ruleset.nodes[node].default
    reads = cause_keys(rule) if ruleset.facts else ()
    return Step(
        rule.id,
        rule.rank,
        condition,
        engine.evaluator(condition),
        reads,
        node,
        rule.route if rule.fans_out else (),
        payloads,
        {key: returning(expr, engine) for key, expr in output.items()},
        tuple((call.name, returning(as_object(call.params), engine)) for call in rule.actions),
        only_routes=not (rule.fans_out or output or rule.actions or reads),
    )


class _Effects(Struct):
    """What the rules that hold have added so far, and what is keeping the decision open."""

    rules: list[Step] = []
    output: dict[str, Any] = {}
    actions: list[Action] = []
    branches: list[Branch] = []
    unknowns: list[Unknown] = []

    def add(self, step: Step, verdict: Verdict, scope: Scope) -> None:
        if not (step.node or step.actions) and step.output.keys() <= self.output.keys():
            return  # Higher rules have set all that it would, so its verdict does not matter.
        if isinstance(verdict, Unknown):
            self.unknowns.append(verdict)
            return
        if step.id:
            self.rules.append(step)
        for key, value in step.output.items():
            if key not in self.output:
                self.output[key] = self._known(value(scope))
        for name, params in step.actions:
            self.actions.append(Action(name, self._known(params(scope))))
        if step.branches:
            payloads = [{}] if step.payloads is None else self._known(step.payloads(scope)) or []
            self.branches = [Branch(n, dict(each)) for each in payloads for n in step.branches]

    def _known(self, value: Any) -> Any:
        if isinstance(value, Unknown):
            self.unknowns.append(value)
            return None
        return value


class Fork:
    def __init__(
        self,
        ruleset: RuleSet,
        node: str,
        steps: Iterable[Step],
        settlers: list[Settler],
        engine: Engine,
    ) -> None:
        self._ruleset = ruleset
        self._settlers = settlers
        self.steps = list(steps)
        routes = [step for step in self.steps if step.node]
        effects = [s for s in self.steps if not s.node and (s.output or s.actions)]
        self._routes = engine.selector(routes, first_match=True)
        self._effects = engine.selector(effects, first_match=False) if effects else None
        default, last = ruleset.nodes[node].default, len(ruleset.rules)
        self._default = Step("", last, Const(Kind.BOOLEAN, True), lambda _: True, (), default)

    def decide(self, scope: Scope) -> Decision:
        for settle in self._settlers:
            settle(scope)
        ruleset = self._ruleset
        for step in self._routes(scope):
            verdict = step.test(scope)
            if verdict is not False:
                if verdict is True and step.only_routes and self._effects is None:
                    return Decision(
                        ROUTED, ruleset.version, ruleset.digest, step.node, step.id, [step.id]
                    )
                return self._conclude(step, verdict, scope)
        if self._effects is None:
            return Decision(ROUTED, ruleset.version, ruleset.digest, self._default.node)
        return self._conclude(self._default, True, scope)

    def _conclude(self, decider: Step, verdict: Verdict, scope: Scope) -> Decision:
        effects = _Effects()
        waiting = True
        for step in self._effects(scope) if self._effects else ():
            holds = step.test(scope)
            if holds is not False:
                if waiting and decider.rank < step.rank:
                    effects.add(decider, verdict, scope)
                    waiting = False
                effects.add(step, holds, scope)
        if waiting:
            effects.add(decider, verdict, scope)
        if effects.unknowns:
            return blocked(self._ruleset, Unknown(*effects.unknowns))
        fired: list[Any] = effects.rules
        if scope.causes:
            fired = [rule for _, rule in sorted(rules_behind(fired, scope).items())]
        return Decision(
            Outcome.FAN_OUT if decider.branches else ROUTED,
            self._ruleset.version,
            self._ruleset.digest,
            decider.node,
            decider.id,
            [rule.id for rule in fired],
            effects.output,
            effects.actions,
            effects.branches,
        )


def blocked(ruleset: RuleSet, unknown: Unknown) -> Decision:
    """The decision that names what stands in the way, the gravest kind first. It has no effects."""
    reasons = unknown.reasons()
    version, digest = ruleset.version, ruleset.digest
    if problems := sorted(reason for reason in reasons if isinstance(reason, Problem)):
        return Decision(Outcome.INVALID_STATE, version, digest, problems=problems)
    if missing := sorted(reason.path for reason in reasons if isinstance(reason, Missing)):
        return Decision(Outcome.NEEDS_INPUT, version, digest, missing=missing)
    if texts := {r.classifier: r.text for r in reasons if isinstance(r, Unlabelled)}:
        name = next(name for name in ruleset.classifiers if name in texts)
        outcome = Outcome.NEEDS_CLASSIFICATION
        return Decision(outcome, version, digest, classifier=name, text=texts[name])
    name = next(name for name in ruleset.classifiers if Unclassifiable(name) in reasons)
    return Decision(ROUTED, version, digest, ruleset.classifiers[name].fallback, classifier=name)
