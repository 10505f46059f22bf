"""One node's decision: facts first, then the route, then the effects. Every engine shares it."""

from bisect import insort
from collections.abc import Iterable
from typing import Any

from turnout.engine.base import RANK, Candidate, Engine, Settler
from turnout.engine.decision import Action, Branch, Decision, Outcome, Problem
from turnout.engine.facts import cause_keys, with_causes
from turnout.engine.interpreter import CountedLoop
from turnout.engine.returned import as_object, returning
from turnout.engine.scope import Evaluator, Scope
from turnout.engine.unknown import Missing, Unclassifiable, Unknown, Unlabelled, Verdict
from turnout.language.model import END, Rule, RuleSet
from turnout.language.tree import TRUE, And, Call, Comprehension, Expr, Kind

ROUTED = Outcome.ROUTED


class Step(Candidate, eq=False):
    """A rule that stands at a node."""

    node: str  # where it routes, or the join of its fan-out; empty if it only adds effects
    branches: tuple[str, ...] = ()
    payloads: Evaluator | None = None
    output: dict[str, Evaluator] = {}
    actions: tuple[tuple[str, Evaluator], ...] = ()
    only_routes: bool = False  # to one node, with no effects and on no facts


def condition_of(rule: Rule) -> Expr:
    """A `for_each` over an empty list makes its rule false."""
    if rule.for_each is None:
        return rule.condition
    return And(Kind.BOOLEAN, (rule.condition, Call(Kind.BOOLEAN, "truth", (rule.for_each,))))


def prepare(rule: Rule, ruleset: RuleSet, engine: Engine) -> Step:
    condition, output, payloads = condition_of(rule), rule.output, None
    if rule.for_each is not None:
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
        self._default = Step("", last, TRUE, lambda _: True, (), default)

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
        """Merges, by rank, what the deciding rule and the rules that only add effects give."""
        steps = [*self._effects(scope)] if self._effects else []
        if decider.id:
            insort(steps, decider, key=RANK)
        ruleset = self._ruleset
        decision = Decision(ROUTED, ruleset.version, ruleset.digest, decider.node, decider.id)
        output, fired = decision.output, []
        produced: list[Any] = []  # Anything unknown in here blocks the decision.
        for step in steps:
            holds = verdict if step is decider else step.test(scope)
            if holds is False:
                continue
            if not (step.actions or step.node) and step.output.keys() <= output.keys():
                continue  # Higher rules have set all that it would, so its verdict does not matter.
            if holds is not True:
                produced.append(holds)
                continue
            fired.append(step)
            for key in step.output:
                if key not in output:
                    output[key] = step.output[key](scope)
            for name, evaluate_params in step.actions:
                produced.append(params := evaluate_params(scope))
                decision.actions.append(Action(name, params))
        payloads = decider.payloads(scope) if decider.payloads and verdict is True else [{}]
        produced += (payloads, *output.values())
        if Unknown in map(type, produced):
            return blocked(ruleset, Unknown(*[x for x in produced if type(x) is Unknown]))
        if decider.branches:
            decision.outcome = Outcome.FAN_OUT
            decision.branches = [Branch(n, dict(p)) for p in payloads for n in decider.branches]
        decision.fired = with_causes(fired, scope) if scope.causes else [step.id for step in fired]
        return decision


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
