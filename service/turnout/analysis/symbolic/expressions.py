"""The interpreter's meaning of an expression, for all requests at once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import z3
from msgspec import Struct
from msgspec.structs import replace

from turnout.analysis.symbolic.containers import conform, elements, lookup
from turnout.analysis.symbolic.leaves import Leaf
from turnout.analysis.symbolic.logic import Formula, all_of, implies, not_
from turnout.analysis.symbolic.operations import Operations
from turnout.analysis.symbolic.space import NO_LABEL, Search, Space, Tag, Wish
from turnout.analysis.symbolic.values import (
    FALSE,
    INVALID,
    MISSING,
    NULL,
    TRUE,
    UNCLASSIFIABLE,
    UNLABELLED,
    Known,
    Symbol,
    Value,
    boolean,
    choose,
    conjoin,
    disjoin,
    just,
    listing,
    merge,
    negate,
    unknown,
)
from turnout.engine.interpreter import CountedLoop
from turnout.engine.operators import reads_null_as_text
from turnout.language import tree
from turnout.language.model import RuleSet
from turnout.language.tree import Expr, Kind

# Nested loops are followed element by element until they would take this many turns.
_MOST_TURNS = 1_000

Member = tuple[str, bytes]  # a list fact, and the identity of an item


class Bound(Struct, frozen=True):
    value: Value
    from_state: bool


class Turn(Struct, frozen=True):
    """One turn of some loops. It has no frame where a list is itself unknown."""

    happens: Formula
    counts: Value
    frame: Frame | None


class Frame(Struct, frozen=True):
    space: Space
    ruleset: RuleSet
    facts: Mapping[str, Value]
    members: Mapping[Member, Value] = {}  # inside a cycle, each `item in facts.x`
    bound: Mapping[str, Bound] = {}
    turns_around: int = 1
    depth: int = 0
    withheld: str = ""  # a classifier whose label is to be taken as not given

    def value(self, expr: Expr) -> Value:
        meaning: Value = _MEANINGS[type(expr)](self, expr)
        return meaning

    # Paths

    def read(self, path: tree.Path) -> Value:
        absent = unknown(MISSING if self.comes_from_state(path) else INVALID)
        return self._or_else(self.read_optional(path), absent)

    def read_optional(self, path: tree.Path) -> Value:
        """As `read`, but an absent value is null."""
        parts = tuple(map(self.value, path.children()))
        default = NULL if path.default is None else Known(path.default.value)
        key = ("read", parts, path.kind, repr(path.options), default)
        return self.space.once(key, partial(self._read, path, parts, default))

    def _read(self, path: tree.Path, parts: tuple[Value, ...], default: Known) -> Value:
        space, found = self.space, parts[0]
        for key in parts[1:]:
            found = space.once(("step", found, key), partial(lookup, space, found, key))
        branches = (
            (when, just(default) if form == NULL else conform(space, form, path.kind, path.options))
            for form, when in found.cases.items()
        )
        # An unknown key is the only reason given, even where an earlier step would have failed.
        keys_known = all_of(*(key.known for key in parts[1:]))
        return merge([(keys_known, merge(branches, found))], *parts)

    def _or_else(self, value: Value, instead: Value) -> Value:
        def replaced() -> Value:
            cases = value.cases.items()
            return merge(((w, instead if form == NULL else just(form)) for form, w in cases), value)

        return self.space.once(("or else", value, instead), replaced)

    def get(self, get: tree.Get) -> Value:
        return self._or_else(self.read_optional(get.path), self.value(get.default))

    def is_null(self, test: tree.IsNull) -> Value:
        operand = test.operand
        value = self.read_optional(operand) if type(operand) is tree.Path else self.value(operand)
        cases = ((Known(form == NULL), when) for form, when in value.cases.items())
        return Value(cases, value.doubts.items())

    def label(self, reference: tree.Label) -> Value:
        space, classifier = self.space, self.ruleset.classifiers[reference.classifier]
        if classifier.name == self.withheld:
            return unknown((UNLABELLED, classifier.name))

        def labelled() -> Value:
            label = space.label(classifier.name)
            text = replace(self, bound={}).value(classifier.text)
            names = [each.name for each in classifier.labels]
            doubts = [
                *text.doubts_when(label == NO_LABEL),
                ((UNLABELLED, classifier.name), all_of(label == NO_LABEL, text.known)),
                ((UNCLASSIFIABLE, classifier.name), label == space.text_id("")),
            ]
            return Value([(Known(name), space.is_text(label, name)) for name in names], doubts)

        return space.once(("label", self.ruleset, classifier.name), labelled)

    def comes_from_state(self, expr: Expr) -> bool:
        match expr:
            case tree.Local(name=name):
                return self.bound[name].from_state
            case tree.Path(base=base):
                return self.comes_from_state(base)
        return any(isinstance(part, tree.State | tree.Local) for part in tree.walk(expr))

    # Operations

    def choose(self, choice: tree.IfElse) -> Value:
        test = self.value(choice.test)
        branches = [
            (test.true, self.value(choice.then)),
            (test.false, self.value(choice.otherwise)),
        ]
        return merge(branches, test)

    def call(self, call: tree.Call) -> Value:
        match call:
            case tree.Call(function="in", args=(tree.Const(value=item), tree.FactRef(name=name))):
                if member := self.members.get((name, Known(item).identity)):
                    return member
        return Operations(self.space, call).call(call.function, *map(self.value, call.args))

    def matches(self, test: tree.Matches) -> Value:
        return Operations(self.space, test).matches(test.pattern, self.value(test.text))

    def leaf(self, leaf: tree.Operator) -> Value:
        subject, *values = map(self.value, leaf.children())
        match leaf.subject:
            case tree.Path(steps=(tree.Const(value=name),)) if reads_null_as_text(leaf):
                is_null = self.space.state.child(Known(name)).tag == int(Tag.NULL)
                subject = self.space.once(
                    ("null as text", name), partial(choose, is_null, just(Known("")), subject)
                )
        return Leaf(self.space, leaf).verdict(subject, *values)

    def count(self, term: Any) -> Value:
        return just(self.space.defined(Kind.NUMBER, z3.ToReal(term)))

    # Loops

    def collect(self, comprehension: tree.Comprehension) -> Value:
        left_out: list[Formula] = []
        found: list[tuple[Formula, Value]] = []
        doubts = []
        for turn in self._turns(comprehension.loops, left_out):
            doubts += turn.counts.doubts_when(turn.happens)
            if turn.frame:
                counted = all_of(turn.happens, turn.counts.true)
                found.append((counted, turn.frame.value(comprehension.element)))
                doubts += found[-1][1].doubts_when(counted)
        blocked = Value(doubts=doubts)
        followed = merge([(blocked.known, just(listing(found)))], blocked)
        return self._or_opaque(comprehension, "list", followed, left_out)

    def quantify(self, quantifier: tree.Quantifier) -> Value:
        """`all(x)` is taken as `not any(not x)`."""
        over = quantifier.over
        if quantifier.every:
            over = replace(over, element=tree.Not(Kind.BOOLEAN, over.element))
        left_out: list[Formula] = []
        verdicts = []
        for turn in self._turns(over.loops, left_out):
            element = turn.frame.value(over.element) if turn.frame else turn.counts
            verdicts.append(conjoin([boolean(turn.happens), turn.counts, element]))
        found = self._or_opaque(over, "any", disjoin(verdicts), left_out)
        return negate(found) if quantifier.every else found

    def _turns(self, loops: tuple[tree.Loop, ...], left_out: list[Formula]) -> Iterator[Turn]:
        """The turns over short lists. `left_out` gathers when there may be others."""
        if not loops:
            yield Turn(True, just(TRUE), self)
            return
        loop, source = loops[0], self.value(loops[0].source)
        if source.doubts:
            yield Turn(source.unknown, source, None)
        entries = []
        for items, when in source.cases.items():
            first, whole = elements(self.space, items)
            left_out.append(all_of(when, not_(whole)))
            entries += [
                (all_of(when, there), element, first[:n])
                for n, (there, element) in enumerate(first)
            ]
        turns = self.turns_around * (len(entries) + 1)
        if turns > _MOST_TURNS and self.depth:
            left_out.append(source.known)
            return
        for present, element, before in entries:
            inner = self._inside(loop, element, partial(self._position, before), turns)
            kept = just(TRUE) if loop.condition is None else inner.value(loop.condition)
            happens, further = all_of(present, not_(kept.false)), list[Formula]()
            for turn in inner._turns(loops[1:], further):
                yield Turn(all_of(happens, turn.happens), conjoin([kept, turn.counts]), turn.frame)
            left_out += [all_of(happens, each) for each in further]

    def _position(self, before: list[tuple[Formula, Value]]) -> Value:
        counted = listing((present, just(NULL)) for present, _ in before)
        return Operations(self.space, tree.Steps(Kind.NUMBER)).call("len", just(counted))

    def _inside(self, loop: tree.Loop, element: Value, index: Any, turns: int) -> Frame:
        from_state = self.comes_from_state(loop.source)
        bound = {**self.bound, loop.name: Bound(element, from_state)}
        if isinstance(loop, CountedLoop):
            bound["index"] = Bound(index(), from_state)
        return replace(self, bound=bound, turns_around=turns, depth=self.depth + 1)

    def _or_opaque(
        self, over: tree.Comprehension, result: str, followed: Value, left_out: list[Formula]
    ) -> Value:
        is_followed = all_of(*map(not_, left_out))
        if is_followed is True:
            return followed
        space, parts = self.space, self._signature(over)
        space.opaque.append(over)
        key = (result, *parts)
        reasons = dict.fromkeys(doubt for part in parts for doubt in part.doubts)
        blocked = Value(doubts=[(doubt, space.flag(key, doubt)) for doubt in reasons])
        if result == "any":
            opaque = merge([(blocked.known, boolean(space.flag(key)))], blocked)
            like = all_of(*(opaque.cases[v] == followed.cases.get(v, False) for v in (TRUE, FALSE)))
            # A long list is built by repeating an element of a short one.
            space.logic.require(implies(space.flag("repeats"), like))
            space.logic.wish(space.flag("repeats"), Wish.PLAIN)
        else:
            opaque = merge([(blocked.known, just(Symbol(Kind.LIST, space.cell(key))))], blocked)
        value = choose(is_followed, followed, opaque)
        if result == "any" and len(over.loops) == 1:
            # Loops share their arbitrary element only if they are nested equally deep.
            searches, test = (
                space.searches.setdefault((parts[0], self.depth), {}),
                conjoin(parts[1:]),
            )
            searches.setdefault(test, Search(is_followed, test, value))
        return value

    def _signature(self, over: tree.Comprehension) -> list[Value]:
        """What the loops do with an arbitrary element. Equal signatures mean equal results.

        Params and facts are resolved in it, and the names of the loop variables are gone.
        """
        frame, parts = self, []
        for loop in over.loops:
            element, index = (self.space.cell(name, frame.depth) for name in ("element", "index"))
            parts.append(frame.value(loop.source))
            position = partial(just, Symbol(Kind.NUMBER, index))
            frame = frame._inside(loop, element.value, position, _MOST_TURNS)
            parts.append(just(TRUE) if loop.condition is None else frame.value(loop.condition))
        return [*parts, frame.value(over.element)]


_MEANINGS: dict[type[Expr], Any] = {
    tree.Const: lambda frame, const: just(Known(const.value)),
    tree.State: lambda frame, _: just(Symbol(Kind.OBJECT, frame.space.state)),
    tree.Local: lambda frame, local: frame.bound[local.name].value,
    tree.FactRef: lambda frame, fact: frame.facts[fact.name],
    tree.Now: lambda frame, _: just(Symbol(Kind.DATETIME, frame.space.clock)),
    tree.Steps: lambda frame, _: frame.count(frame.space.steps),
    tree.Visits: lambda frame, visits: frame.count(frame.space.visits(visits.node)),
    tree.Not: lambda frame, negation: negate(frame.value(negation.operand)),
    tree.And: lambda frame, expr: conjoin(map(frame.value, expr.operands)),
    tree.Or: lambda frame, expr: disjoin(map(frame.value, expr.operands)),
    tree.Path: Frame.read,
    tree.Get: Frame.get,
    tree.IsNull: Frame.is_null,
    tree.Label: Frame.label,
    tree.IfElse: Frame.choose,
    tree.Call: Frame.call,
    tree.Matches: Frame.matches,
    tree.Operator: Frame.leaf,
    tree.Comprehension: Frame.collect,
    tree.Quantifier: Frame.quantify,
}
