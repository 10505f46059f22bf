"""One node's decision: facts first, then the route, then the effects. Every engine shares it."""

from bisect import insort
from collections.abc import Iterable
from typing import Any

from turnout.engine.base import Candidate, Engine, Settler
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
    only_routes: bool = False  # to one node, with no effects


# The rules that are not false: by rank, and with their verdicts.
Tested = list[tuple[int, Step, Verdict]]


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
    return Step(
        rule.id,
        rule.rank,
        condition,
        engine.evaluator(condition),
        cause_keys(rule) if ruleset.facts else (),
        node,
        rule.route if rule.fans_out else (),
        payloads,
        {key: returning(expr, engine) for key, expr in output.items()},
        tuple((call.name, returning(as_object(call.params), engine)) for call in rule.actions),
        only_routes=not (rule.fans_out or output or rule.actions),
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
        self._version, self._digest = ruleset.version, ruleset.digest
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
        adding = []
        if self._effects:
            for step in self._effects(scope):
                if (verdict := step.test(scope)) is not False:
                    adding.append((step.rank, step, verdict))
        for step in self._routes(scope):
            if (verdict := step.test(scope)) is False:
                continue
            if verdict is True and step.only_routes and not adding:
                fired = with_causes([step], scope) if step.reads else [step.id]
                return Decision(ROUTED, self._version, self._digest, step.node, step.id, fired)
            insort(adding, (step.rank, step, verdict))
            return self._conclude(step, verdict, adding, scope)
        if adding:
            return self._conclude(self._default, True, adding, scope)
        return Decision(ROUTED, self._version, self._digest, self._default.node)

    def _conclude(self, decider: Step, verdict: Verdict, steps: Tested, scope: Scope) -> Decision:
        """Merges, by rank, what the deciding rule and the rules that only add effects give."""
        decision = Decision(ROUTED, self._version, self._digest, decider.node, decider.id)
        output, fired = decision.output, []
        produced: list[Any] = []  # Anything unknown in here blocks the decision.
        for _, step, holds in steps:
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
            decision = blocked(self._ruleset, Unknown(*[x for x in produced if type(x) is Unknown]))
            if decision.node:
                _add_sure_effects(decision, [each for each in steps if not each[1].node], scope)
            return decision
        if decider.branches:
            decision.outcome = Outcome.FAN_OUT
            decision.branches = [Branch(n, dict(p)) for p in payloads for n in decider.branches]
        decision.fired = with_causes(fired, scope) if scope.causes else [step.id for step in fired]
        return decision


def _add_sure_effects(decision: Decision, steps: Tested, scope: Scope) -> None:
    """A fallback keeps what does not rest on the failed label, such as a role's narrowed tools."""
    claimed: set[str] = set()
    fired = []
    for _, step, holds in steps:
        if holds is True:
            output = {key: read(scope) for key, read in step.output.items() if key not in claimed}
            output = {key: value for key, value in output.items() if type(value) is not Unknown}
            actions = [Action(name, read(scope)) for name, read in step.actions]
            actions = [action for action in actions if not isinstance(action.params, Unknown)]
            decision.output |= output
            decision.actions += actions
            fired += [step] if output or actions else []
        claimed.update(step.output)  # a lower rule must not stand in for one that is unknown
    decision.fired = with_causes(fired, scope)


def blocked(ruleset: RuleSet, unknown: Unknown) -> Decision:
    """The decision that names what stands in the way, the gravest kind first, or a fallback."""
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
