"""Why a decision went where it did, and why not elsewhere."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, Literal

import msgspec
from msgspec import Struct

from turnout.engine.decision import Decision, Outcome, Problem
from turnout.engine.interpreter import Frame, evaluate
from turnout.engine.procedure import Step
from turnout.engine.returned import plain_copy
from turnout.engine.scope import Scope
from turnout.engine.unknown import Missing, Reason, Unknown, Unlabelled, Verdict
from turnout.engine.values import Unusable, type_name
from turnout.engine.work import OutOfWork, Work
from turnout.language import tree
from turnout.language.model import Rule, RuleSet
from turnout.language.render import render
from turnout.language.tree import Call, Const, Expr, Kind

_LONGEST_VALUE = 60
_LONGEST_EXPRESSION = 160
_MOST_NAMED = 6
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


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
    heading = f"{ruleset.name} {ruleset.version}   {node} -> {_destination(decision, ruleset)}"
    narrator = _Narrator(ruleset, scope)
    lines = [] if decision.outcome is Outcome.STEP_LIMIT else narrator.lines(steps, decision)
    return Explanation(decision, heading.lstrip(), lines)


def _destination(decision: Decision, ruleset: RuleSet) -> str:
    match decision.outcome:
        case Outcome.STEP_LIMIT:
            return f"step_limit: the run has taken {ruleset.max_steps} steps"
        case Outcome.INVALID_STATE:
            return f"invalid_state: {_listed(map(_phrase, decision.problems))}"
        case Outcome.NEEDS_INPUT:
            return f"needs_input: {_listed(decision.missing)}"
        case Outcome.NEEDS_CLASSIFICATION:
            return f"needs_classification: {decision.classifier}"
        case Outcome.FAN_OUT:
            return f"{_listed(branch.node for branch in decision.branches)}, then {decision.node}"
    if decision.classifier:
        return f"{decision.node} (the fallback, as {decision.classifier} has no label)"
    return decision.node if decision.rule else f"{decision.node} (the default)"


class _Narrator:
    def __init__(self, ruleset: RuleSet, scope: Scope) -> None:
        self._ruleset = ruleset
        self._scope = scope
        # Fact rules to explain, in the order in which they come up. Each is told only once.
        self._queue: list[Rule] = []
        self._mentioned: set[str] = set()
        self._told: set[int] = set()
        self._is_nested = False

    def lines(self, steps: Sequence[Step], decision: Decision) -> list[Line]:
        lines, decided = [], False
        for step in steps:
            if step.node and decided:
                continue
            verdict = evaluate(step.condition, self._scope)
            decided = decided or (bool(step.node) and verdict is not False)
            lines.append(self._line(self._ruleset.rules[step.rank], step.condition, verdict))
            if (
                verdict is True
                and not step.node
                and decision.node
                and step.id not in decision.fired
            ):
                lines[-1].reason += "; it adds nothing here"
        self._is_nested = True
        for rule in self._queue:
            if rule.rank not in self._told:
                self._told.add(rule.rank)
                lines.append(
                    self._line(rule, rule.condition, evaluate(rule.condition, self._scope))
                )
        return lines

    def _line(self, rule: Rule, condition: Expr, verdict: Verdict) -> Line:
        if verdict is not False:
            for expr in rule.expressions():
                self._mention_facts(expr)
        if isinstance(verdict, Unknown):
            return Line("unknown", rule.id, _listed(sorted(map(_phrase, verdict.reasons()))))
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
                said = [self._why(part, verdict) for part in agreeing[:_MOST_NAMED]]
                said += ["so on"] * (len(agreeing) > _MOST_NAMED)
                return " and ".join(dict.fromkeys(x for x in said if x != "always"))
        self._mention_facts(condition)
        try:
            return self._leaf(condition, verdict, Frame(self._scope, Work()))
        except OutOfWork:
            return _is(condition, verdict)

    def _leaf(self, leaf: Expr, verdict: bool, frame: Frame) -> str:
        match leaf:
            case tree.FactRef():
                return self._fact(leaf, verdict)
            case tree.Path() | tree.Get():
                return f"{frame.locate(leaf)} is {_shown(verdict)}"
            case tree.IsNull(operand=operand):
                return f"{_named(operand, frame)} is {'absent' if verdict else 'present'}"
            case Call(function="truth", args=(Expr(kind=Kind.LIST) as items,)):
                return f"{_named(items, frame)} is {'not empty' if verdict else 'empty'}"
            case Call(function="==" | "!=" as sign, args=(left, right)):
                return _equality(left, right, verdict == (sign == "=="), frame)
            case tree.Operator(name="equal_to", subject=left, value=Expr() as right):
                return _equality(left, right, verdict, frame)
            case Call(function=sign, args=(left, right)) if sign in _OPPOSITE:
                sign = sign if verdict else _OPPOSITE[sign]
                return f"{_valued(left, frame)} {sign} {_valued(right, frame)}"
            case Call(function="in", args=(item, container)):
                relation = "is in" if verdict else "is not in"
                return f"{_valued(item, frame)} {relation} {_valued(container, frame)}"
            case tree.Quantifier() if verdict != leaf.every:
                turn = next(turn for turn, said in frame.verdicts(leaf) if said is verdict)
                return _with_values(_is(leaf, verdict), leaf.over.element, turn or frame)
        return _with_values(_is(leaf, verdict), leaf, frame)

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


def _equality(left: Expr, right: Expr, equal: bool, frame: Frame) -> str:
    if isinstance(left, Const):
        left, right = right, left
    if equal:
        return f"{_named(left, frame)} is {_valued(right, frame)}"
    return f"{_named(left, frame)} is {_shown(frame.value(left))}, not {_valued(right, frame)}"


def _with_values(sentence: str, expr: Expr, frame: Frame) -> str:
    """The sentence, then what each outermost read in the expression saw."""
    seen = {}
    pending = [expr]
    for part in pending:
        if isinstance(part, tree.Path | tree.Get | tree.FactRef | tree.Label | tree.Now):
            value = frame.value(part)
            if not isinstance(value, Unknown):
                seen[_named(part, frame)] = _shown(value)
        elif isinstance(part, tree.Comprehension):
            pending.append(part.loops[0].source)
        else:
            pending += part.children()
    values = _listed(f"{name} is {value}" for name, value in seen.items())
    return f"{sentence}: {values}" if seen else sentence


def _is(expr: Expr, verdict: bool) -> str:
    return f"{_cut(render(expr), _LONGEST_EXPRESSION)} is {_shown(verdict)}"


def _named(expr: Expr, frame: Frame) -> str:
    return _cut(render(expr) if type(expr) is tree.Get else frame.locate(expr), _LONGEST_EXPRESSION)


def _valued(expr: Expr, frame: Frame) -> str:
    """`order.amount 900`, or only the value where the rule spells it out."""
    if isinstance(expr, Call) and expr.function in ("days", "hours", "minutes"):
        return render(expr)
    value = _shown(frame.value(expr))
    return value if isinstance(expr, Const) and not expr.name else f"{_named(expr, frame)} {value}"


def _shown(value: Any) -> str:
    if type(value) is timedelta:
        return f"({value})"
    try:
        return _cut(msgspec.json.encode(plain_copy(value, Work())).decode(), _LONGEST_VALUE)
    except (Unusable, OutOfWork, UnicodeEncodeError):
        return f"({type_name(value)})"


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 3] + "..."


def _listed(phrases: Iterable[str]) -> str:
    listed = list(phrases)
    more = [f"and {len(listed) - _MOST_NAMED} more"] * (len(listed) > _MOST_NAMED)
    return ", ".join(listed[:_MOST_NAMED] + more)


def _phrase(reason: Reason) -> str:
    match reason:
        case Problem(got="masked"):
            return f"{reason.path} is masked"
        case Problem():
            return f"{reason.path}: expected {reason.expected}, got {reason.got}"
        case Missing():
            return f"{reason.path} is missing"
        case Unlabelled():
            return f"{reason.classifier} is not classified yet"
    return f"{reason.classifier} has no label"
