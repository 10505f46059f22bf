"""When two values are the same JSON."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
import z3

from turnout.analysis.symbolic.logic import (
    CODE_BITS,
    Formula,
    Term,
    all_of,
    any_of,
    either,
    implies,
)
from turnout.analysis.symbolic.space import Cell, Space, Tag
from turnout.analysis.symbolic.values import Fields, Form, Items, Known, Symbol, Value, just
from turnout.language.tree import Kind

_TIMES = (Kind.DATETIME, Kind.DURATION)  # They reach the caller as strings.


def same(space: Space, left: Value, right: Value) -> Formula:
    """Whether both are known, and equal."""
    if left == right:
        return any_of(*left.cases.values())
    constants, symbolic = right.by_identity
    pairs = []
    for one, when in left.cases.items():
        others = right.cases
        if isinstance(one, Known):
            pairs.append(all_of(when, constants.get(one.identity, False)))
            others = symbolic
        pairs += [all_of(when, w, identical(space, one, other)) for other, w in others.items()]
    return any_of(*pairs)


def identical(space: Space, one: Form, other: Form) -> Formula:
    if type(one) is Known and type(other) is Known:
        return one.identity == other.identity
    if one == other:
        return True
    if one.kind in _TIMES or other.kind in _TIMES:
        return spelling(space).of(one) == spelling(space).of(other)
    if one.kind is not other.kind:
        return False
    if not isinstance(one, Symbol):
        one, other = other, one
    return space.once(("identical", one, other), partial(_alike, space, one, other))


def _alike(space: Space, one: Form, other: Form) -> Formula:
    match one, other:
        case Symbol(Kind.NUMBER), _:
            return space.magnitude(one) == space.magnitude(other)
        case Symbol(Kind.STRING, cell), Known():
            cell.compared_with[other.value] = None
            return space.is_text(cell.text, other.value)
        case Symbol(Kind.STRING, cell), Symbol(_, other_cell):
            cell.linked = other_cell.linked = True
            return cell.text == other_cell.text
        case Symbol(_, cell), Known():
            return _holds_exactly(space, cell, other.value)
    equal = spelling(space).of(one) == spelling(space).of(other)
    if isinstance(one, Symbol) and isinstance(other, Symbol):
        space.twins.append((one.cell, other.cell, equal))
        if one.kind is Kind.LIST:
            length, other_length = one.cell.length, other.cell.length
            space.logic.require(implies(equal, length == other_length))
            space.logic.require(implies(all_of(length == 0, other_length == 0), equal))
    return equal


def _holds_exactly(space: Space, cell: Cell, container: Any) -> Formula:
    parts = [cell.length == len(container)]
    for key in container if isinstance(container, dict) else range(len(container)):
        child = cell.child(Known(key))
        parts.append(same(space, child.value, just(Known(container[key]))))
        parts.append(child.tag != int(Tag.ABSENT))
    return all_of(*parts)


class Spelling:
    """JSON as terms of one algebraic type, so that whole lists and objects can be compared."""

    def __init__(self, space: Space) -> None:
        self._space = space
        context = space.logic.context
        json = z3.Datatype(f"Json at {space.node} {space.unroll}", context)
        for atom in ("null", "yes", "no", "empty_list", "empty_object"):
            json.declare(atom)
        json.declare("text", ("id", z3.BitVecSort(CODE_BITS, context)))
        json.declare("number", ("magnitude", z3.RealSort(context)))
        json.declare("pair", ("head", json), ("tail", json))
        self.json = json.create()
        self._after = z3.Function("after", z3.BoolSort(context), *[self.json] * 3)

    def of(self, form: Form) -> Term:
        return self._space.once(("spelling", form), partial(self._spell, form))

    def of_value(self, value: Value) -> Term:
        term = self.json.null
        for form, when in value.cases.items():
            term = either(len(value.cases) == 1 or when, self.of(form), term)
        return term

    def suffixes(self, entries: Sequence[tuple[Formula, Form]]) -> list[Term]:
        """The list from each entry on, and last the empty list."""
        terms = [self.json.empty_list]
        for present, form in reversed(entries):
            terms.append(self._prepend(present, self.of(form), terms[-1]))
        return terms[::-1]

    def _prepend(self, present: Formula, head: Term, tail: Term) -> Term:
        if type(present) is bool:
            return self.json.pair(head, tail) if present else tail
        # As a function, it is equal wherever its arguments are, with no split into cases.
        term = self._after(present, head, tail)
        definition = term == either(present, self.json.pair(head, tail), tail)
        self._space.once(("after", term.get_id()), lambda: self._space.logic.require(definition))
        return term

    def _spell(self, form: Form) -> Term:
        json, space = self.json, self._space
        match form:
            case Symbol(Kind.NUMBER, cell):
                return json.number(cell.number)
            case Symbol(Kind.STRING, cell):
                return json.text(cell.text)
            case Symbol():
                return space.logic.variable(json)
            case Items():
                return self.suffixes(form.entries)[0]
            case Fields():
                return self._object({key: self.of_value(v) for key, v in form.fields.items()})
        return self._constant(msgspec.to_builtins(form.value))

    def _constant(self, value: Any) -> Term:
        json = self.json
        match value:
            case None:
                return json.null
            case bool():
                return json.yes if value else json.no
            case str():
                return json.text(z3.BitVecVal(self._space.text_id(value), CODE_BITS, json.ctx))
            case list():
                return self.suffixes([(True, Known(item)) for item in value])[0]
            case dict():
                return self._object({key: self._constant(item) for key, item in value.items()})
        return json.number(self._space.logic.constant(value))

    def _object(self, fields: dict[str, Term]) -> Term:
        term = self.json.empty_object
        for key in sorted(fields):
            term = self.json.pair(self.json.pair(self._constant(key), fields[key]), term)
        return term


def spelling(space: Space) -> Spelling:
    return space.once("spelling", partial(Spelling, space))
