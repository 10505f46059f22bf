"""Forward chaining: settles the facts, stratum by stratum, before any route is chosen."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any
from uuid import uuid4

import msgspec
from msgspec.structs import replace

from turnout.engine.base import RANK, Assignment, Candidate, Engine, Link, Selector, Settler
from turnout.engine.returned import plain_copy
from turnout.engine.scope import Evaluator, Scope
from turnout.engine.unknown import Unknown, Verdict, joined
from turnout.engine.values import Unusable
from turnout.engine.work import OutOfWork, Work
from turnout.language.model import Fact, Rule, Stratum
from turnout.language.tree import And, Call, Const, Expr, FactRef, Kind, Or, Path

# Nodes that need the same stretch of facts share what the engine made of it.
_STRATA_PER_STRETCH = 64


class Derivation(Candidate, eq=False):
    """A fact rule, as it bears on one fact."""

    values: tuple[Evaluator, ...]


class Chaining:
    def __init__(self, strata: Sequence[Stratum], engine: Engine) -> None:
        self._engine = engine
        self._strata = [_prepare(stratum, engine) for stratum in strata]
        self._stretches: dict[tuple[int, ...], list[Settler]] = {}

    def settlers(self, needed: Iterable[int]) -> list[Settler]:
        """What settles these strata, which come in ascending order."""
        settlers = []
        for _, numbers in groupby(needed, lambda number: number // _STRATA_PER_STRETCH):
            stretch = tuple(numbers)
            if stretch not in self._stretches:
                self._stretches[stretch] = list(self._settlers(stretch))
            settlers += self._stretches[stretch]
        return settlers

    def _settlers(self, stretch: tuple[int, ...]) -> Iterator[Settler]:
        assignments = []
        for stratum in (self._strata[number] for number in stretch):
            if isinstance(stratum, Assignment):
                assignments.append(stratum)
            else:
                yield from self._engine.sequence(assignments)
                yield stratum.settle
                assignments = []
        yield from self._engine.sequence(assignments)


def _prepare(stratum: Stratum, engine: Engine) -> "Assignment | _AddedTo":
    fact = stratum.facts[0]
    if stratum.cyclic or any(fact.name in rule.adds for rule in fact.rules):
        return _AddedTo(stratum, engine)
    values = [as_kind(rule.sets[fact.name], fact) for rule in fact.rules]
    rules = [
        _derivation(rule, rule.condition, [value], engine)
        for rule, value in zip(fact.rules, values, strict=True)
    ]
    by_rank = _SetByRank(fact, engine.selector(rules, first_match=True))
    return Assignment(
        fact.name, fact.start.value, list(zip(rules, values, strict=True)), by_rank.settle
    )


class _SetByRank:
    """A fact that takes its value from the first of its `set` rules that holds."""

    def __init__(self, fact: Fact, select: Selector[Derivation]) -> None:
        self._name = fact.name
        self._start = fact.start.value
        self._select = select

    def settle(self, scope: Scope) -> None:
        value = self._start
        doubts: list[tuple[Unknown, Any]] = []
        for rule in self._select(scope):
            verdict = rule.test(scope)
            if verdict is True:
                value = rule.values[0](scope)
                scope.causes[self._name] = [rule]
                break
            if verdict is not False:
                doubts.append((verdict, rule.values[0](scope)))
        scope.facts[self._name] = _unless_doubted(value, doubts) if doubts else value


def _unless_doubted(value: Any, doubts: list[tuple[Unknown, Any]]) -> Any:
    """The value stands if each unknown rule above its own would have set the very same."""
    settled = _identity(value)
    while doubts and _identity(doubts[-1][1]) == settled:
        doubts.pop()
    if not doubts:
        return value
    unknown_value = [value] if isinstance(value, Unknown) else []
    return joined([*(verdict for verdict, _ in doubts), *unknown_value])


class _AddedTo:
    """One list fact, or the several that form a cycle."""

    def __init__(self, stratum: Stratum, engine: Engine) -> None:
        cycle = {fact.name for fact in stratum.facts} if stratum.cyclic else set()
        self._lists = []
        self._members: dict[str, bool] = {}
        links = []
        for fact in stratum.facts:
            rules = []
            for rule in fact.rules:
                items, needs = rule.adds[fact.name], set[str]()
                condition = _with_member_facts(rule.condition, cycle, needs)
                rules.append(_derivation(rule, condition, items, engine))
                if cycle:
                    gives = [_member(fact.name, i.value) for i in items if isinstance(i, Const)]
                    links.append(Link(rules[-1], frozenset(needs), tuple(gives)))
                    self._members.update(dict.fromkeys((*needs, *gives), False))
            start = {_member(fact.name, item): item for item in fact.start.value}
            self._lists.append((fact.name, start, engine.selector(rules, first_match=False)))
        for _, start, _ in self._lists if cycle else ():
            self._members.update(dict.fromkeys(start, True))
        self._close = engine.closure(links) if cycle else None

    def settle(self, scope: Scope) -> None:
        if self._close:
            scope.facts.update(self._members)
            self._close(scope)
        doubted, doubts = [], []
        for name, start, select in self._lists:
            tested = [(rule, rule.test(scope)) for rule in select(scope)]
            scope.facts[name], own_doubts = _gather(name, start, tested, scope)
            if own_doubts:
                doubted.append(name)
                doubts += own_doubts
        # In a cycle, the input that one list waits for may be read by another's rule.
        scope.facts.update(dict.fromkeys(doubted, Unknown(*doubts)))


def _gather(
    name: str, start: dict[str, Any], tested: list[tuple[Derivation, Verdict]], scope: Scope
) -> tuple[list[Any], list[Unknown]]:
    """The items that are surely in the list, and the unknowns that could make it another list."""
    items = dict(start)
    doubts: list[Unknown] = []
    maybes = []
    for rule, verdict in tested:
        if verdict is False:
            continue
        values = [value(scope) for value in rule.values]
        added = {_member(name, value): value for value in values}
        if isinstance(verdict, Unknown):
            maybes.append((verdict, len(items), [key for key in added if key not in items]))
            continue
        doubts += [value for value in values if isinstance(value, Unknown)]
        scope.causes.setdefault(_all_members(name), []).append(rule)
        for key, value in added.items():
            items.setdefault(key, value)
            scope.causes.setdefault(key, []).append(rule)
    # An unknown rule is harmless if later rules put the same items in the same places.
    order = list(items)
    doubts += [verdict for verdict, at, keys in maybes if order[at : at + len(keys)] != keys]
    return list(items.values()), doubts


def _derivation(rule: Rule, condition: Expr, values: Iterable[Expr], engine: Engine) -> Derivation:
    evaluators = tuple(map(engine.evaluator, values))
    test = engine.evaluator(condition)
    return Derivation(rule.id, rule.rank, condition, test, cause_keys(rule), evaluators)


def as_kind(expr: Expr, fact: Fact) -> Expr:
    """A read that checks the value, where its kind could not be settled at load."""
    return expr if fact.start.kind in (expr.kind, Kind.ANY) else Path(fact.start.kind, expr, ())


def _with_member_facts(condition: Expr, cycle: Collection[str], needs: set[str]) -> Expr:
    """Turns each `item in facts.x` of a cycle into a boolean fact, and notes it in `needs`."""
    match condition:
        case And(operands=operands) | Or(operands=operands) if cycle:
            rewritten = tuple(_with_member_facts(operand, cycle, needs) for operand in operands)
            return replace(condition, operands=rewritten)
        case Call(function="in", args=(Const(value=item), FactRef(name=name))) if name in cycle:
            needs.add(_member(name, item))
            return FactRef(Kind.BOOLEAN, _member(name, item))
    return condition


def _member(fact: str, item: Any) -> str:
    return f"{fact} {_identity(item)}"


def _all_members(fact: str) -> str:
    return f"{fact} *"


def _identity(value: Any) -> str:
    """Equal for equal values. What cannot be spelled out, such as an Unknown, equals nothing."""
    if type(value) is str:
        return "'" + value
    if type(value) is float and value.is_integer():
        value = int(value)
    try:
        return msgspec.json.encode(plain_copy(value, Work()), order="sorted").decode()
    except (Unusable, OutOfWork):
        return uuid4().hex


def cause_keys(rule: Rule) -> tuple[str, ...]:
    """The facts that the rule reads; for `item in facts.x`, only that item."""
    return tuple({key: None for expr in rule.expressions() for key in _fact_reads(expr)})


def _fact_reads(expr: Expr) -> Iterator[str]:
    pending = [expr]
    while pending:
        match current := pending.pop():
            case FactRef(name=name, kind=Kind.LIST):
                yield from (name, _all_members(name))
            case FactRef(name=name):
                yield name
            case Call(function="in", args=(Const(value=item), FactRef(name=name))):
                yield from (name, _member(name, item))
            case _:
                pending += current.children()


def with_causes(rules: Iterable[Candidate], scope: Scope) -> list[str]:
    """The ids of these rules and of every fact rule that they rest on, by rank."""
    found, follow_once = list(rules), scope.causes.copy().pop
    for rule in found:
        for key in rule.reads:
            found += follow_once(key, ())
    found.sort(key=RANK)
    last = None  # a rule that several others rest on was found once for each
    return [last := rule.id for rule in found if rule.id != last]
