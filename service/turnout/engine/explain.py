"""Why a decision went where it did, and why not elsewhere."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

from msgspec import Struct

from turnout.engine.decision import Decision, Outcome
from turnout.engine.interpreter import evaluate
from turnout.engine.phrases import MOST_NAMED, listed, phrase_leaf, phrase_reason, phrase_unmatched
from turnout.engine.procedure import Step
from turnout.engine.scope import Scope
from turnout.engine.unknown import Unknown, Verdict, joined
from turnout.language import tree
from turnout.language.model import Rule, RuleSet
from turnout.language.tree import Const, Expr


class Line(Struct):
    verdict: Literal["yes", "no", "unknown"]
    rule: str
    reason: str


class Explanation(Struct):
    """The rules at the node come first, by rank. The fact rules that they rest on follow."""

    decision: Decision
    heading: str
    lines: list[Line]

    def __str__(self) -> str:
        verdict_width = max([3, *(len(line.verdict) for line in self.lines)]) + 2
        rule_width = max([0, *(len(line.rule) for line in self.lines)]) + 3
        rows = (
            f"  {line.verdict:{verdict_width}}{line.rule:{rule_width}}{line.reason}"
            for line in self.lines
        )
        return "\n".join([self.heading, *rows])


def explain_decision(
    ruleset: RuleSet, node: str, steps: Sequence[Step], decision: Decision, scope: Scope
) -> Explanation:
    """`scope` holds the facts as the decision settled them."""
    heading = f"{ruleset.name} {ruleset.version}   {node} -> {destination(decision)}"
    narrator = _Narrator(ruleset, scope)
    lines = [] if decision.outcome is Outcome.STEP_LIMIT else narrator.lines(steps, decision)
    return Explanation(decision, heading.lstrip(), lines)


def destination(decision: Decision) -> str:
    """Where the decision goes, or what stops it, in a few words."""
    match decision.outcome:
        case Outcome.STEP_LIMIT:
            return "step_limit: the path has reached max_steps"
        case Outcome.INVALID_STATE:
            return f"invalid_state: {listed(map(phrase_reason, decision.problems))}"
        case Outcome.NEEDS_INPUT:
            return f"needs_input: {listed(decision.missing)}"
        case Outcome.NEEDS_CLASSIFICATION:
            return f"needs_classification: {decision.classifier}"
        case Outcome.FAN_OUT:
            return f"{listed(branch.node for branch in decision.branches)}, then {decision.node}"
    if decision.classifier:
        return f"{decision.node} (the fallback, as {decision.classifier} has no label)"
    return decision.node if decision.rule else f"{decision.node} (the default)"


def _causes(unknown: Unknown) -> str:
    return listed(sorted(map(phrase_reason, unknown.reasons())))


class _Narrator:
    def __init__(self, ruleset: RuleSet, scope: Scope) -> None:
        self._ruleset = ruleset
        self._scope = scope
        # Fact rules to explain, in the order in which they come up. Each is told only once.
        self._queue: list[Rule] = []
        self._mentioned: set[str] = set()
        self._told: set[int] = set()
        self._is_nested = False
        self._causes = cache(_causes)  # a great many rules may wait on one unknown fact

    def lines(self, steps: Sequence[Step], decision: Decision) -> list[Line]:
        lines, decided = [], False
        for step in steps:
            if step.node and decided:
                continue
            verdict = evaluate(step.condition, self._scope)
            decided = decided or (bool(step.node) and verdict is not False)
            lines.append(self._line(self._ruleset.rules[step.rank], step.condition, verdict))
            if verdict is True and step.id not in decision.fired:
                lines[-1].reason += self._hindrance(step, decision)
        self._is_nested = True
        for rule in self._queue:
            if rule.rank not in self._told:
                self._told.add(rule.rank)
                lines.append(
                    self._line(rule, rule.condition, evaluate(rule.condition, self._scope))
                )
        return lines

    def _hindrance(self, step: Step, decision: Decision) -> str:
        """Why a rule that holds did not fire, where the other lines do not say."""
        if decision.node and not decision.classifier:
            return "; it adds nothing here"
        returned = (*step.output.values(), *(params for _, params in step.actions), step.payloads)
        values = (value(self._scope) for value in returned if value)
        unknowns = [value for value in values if isinstance(value, Unknown)]
        return f"; what it returns is unknown: {self._causes(joined(unknowns))}" if unknowns else ""

    def _line(self, rule: Rule, condition: Expr, verdict: Verdict) -> Line:
        if verdict is not False:
            for expr in rule.expressions():
                self._mention_facts(expr)
        if isinstance(verdict, Unknown):
            return Line("unknown", rule.id, self._causes(verdict))
        return Line("yes" if verdict else "no", rule.id, self._why(condition, verdict))

    def _why(self, condition: Expr, verdict: bool) -> str:
        """True statements about the state that settle the condition, whichever way it went."""
        match condition:
            case Const(name=""):
                return "always" if verdict else "never"
            case tree.Not(operand=operand):
                return self._why(operand, not verdict)
            case tree.And(operands=operands) | tree.Or(operands=operands):
                agreeing = [part for part in operands if evaluate(part, self._scope) is verdict]
                if isinstance(condition, tree.Or) == verdict:
                    agreeing = agreeing[:1]
                elif not verdict and (together := phrase_unmatched(operands, self._scope)):
                    return together
                said = [self._why(part, verdict) for part in agreeing[:MOST_NAMED]]
                said += ["so on"] * (len(agreeing) > MOST_NAMED)
                return " and ".join(dict.fromkeys(x for x in said if x != "always"))
        self._mention_facts(condition)
        if isinstance(condition, tree.FactRef):
            return self._fact(condition, verdict)
        return phrase_leaf(condition, verdict, self._scope)

    def _fact(self, fact: tree.FactRef, value: bool) -> str:
        said = f"facts.{fact.name}" if value else f"facts.{fact.name} is false"
        causes = self._scope.causes.get(fact.name)
        if not causes:
            return f"{said}, as it started"
        rule = self._ruleset.rules[causes[0].rank]
        if self._is_nested or rule.rank in self._told:
            return f"{said}, set by {rule.id}"
        self._told.add(rule.rank)
        self._is_nested = True
        because = self._why(rule.condition, True)
        self._is_nested = False
        return f"{said}, set by {rule.id}: {because}"

    def _mention_facts(self, expr: Expr) -> None:
        for part in tree.walk(expr):
            if isinstance(part, tree.FactRef) and part.name not in self._mentioned:
                self._mentioned.add(part.name)
                setter = self._scope.causes.get(part.name)
                rules = self._ruleset.facts[part.name].rules
                self._queue += [r for r in rules if not setter or r.rank <= setter[0].rank]
