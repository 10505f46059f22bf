"""`conditions` leaves on symbolic values, with the meaning that business-rules gives them."""

from fractions import Fraction
from functools import partial
from typing import Any

import z3
from business_rules.operators import NumericType

from turnout.analysis.symbolic.containers import exists, for_real, is_among
from turnout.analysis.symbolic.equality import identical
from turnout.analysis.symbolic.logic import Formula, all_of, any_of, either, not_
from turnout.analysis.symbolic.operations import Operations, typical
from turnout.analysis.symbolic.space import Space, Wish
from turnout.analysis.symbolic.values import (
    INVALID,
    Form,
    Known,
    Symbol,
    Value,
    boolean,
    choose,
    just,
    negate,
    unknown,
)
from turnout.engine.operators import apply_operator
from turnout.engine.values import Unusable
from turnout.language.tree import Kind, Operator

# The library rounds a difference to 28 digits, so it tolerates half a unit of the last one too.
_TOLERANCE = Fraction(NumericType.EPSILON) * (1 + Fraction(5, 10**28))

_NUMERIC: dict[str, Any] = {
    "equal_to": lambda gap, tolerance: all_of(gap <= tolerance, gap >= -tolerance),
    "greater_than": lambda gap, tolerance: gap > tolerance,
    "greater_than_or_equal_to": lambda gap, tolerance: gap >= -tolerance,
    "less_than": lambda gap, tolerance: gap < -tolerance,
    "less_than_or_equal_to": lambda gap, tolerance: gap <= tolerance,
}
_TEXTUAL = {"equal_to": "==", "starts_with": "startswith", "ends_with": "endswith"}
# In a plain file these read as "", so they cannot stand in for the rest of their kind.
_EMPTY: dict[Kind | None, Any] = {Kind.NUMBER: 0, Kind.STRING: "", Kind.LIST: [], Kind.OBJECT: {}}
_FILLED: dict[Kind | None, Any] = {Kind.LIST: [1], Kind.OBJECT: {"a": 1}}


class Leaf:
    def __init__(self, space: Space, leaf: Operator) -> None:
        self._space = space
        self._leaf = leaf
        self._name = (leaf.name, leaf.pattern, leaf.coerces)
        self._run = partial(apply_operator, leaf)
        self._operations = Operations(space, leaf)

    def verdict(self, *arguments: Value) -> Value:
        by_cases = partial(self._operations.by_cases, self._name, self._apply, arguments)
        return self._space.once((self._name, *arguments), by_cases)

    def _apply(self, subject: Form, *values: Form) -> Value:
        if all(isinstance(form, Known) for form in (subject, *values)):
            return for_real(self._run, *map(typical, (subject, *values)))
        if not self._leaf.coerces:
            return self._on_filled(subject, *values)
        empty = Known(_EMPTY[subject.kind])
        is_empty = identical(self._space, subject, empty)
        return choose(is_empty, self._apply(empty, *values), self._on_filled(subject, *values))

    def _on_filled(self, subject: Form, *values: Form) -> Value:
        try:
            self._run(_FILLED.get(subject.kind) or typical(subject), *map(typical, values))
        except Unusable as error:
            if error.culprit is not ...:
                return unknown(INVALID)
        if exact := self._exactly(subject, values[0] if values else subject):
            return exact
        if (
            isinstance(subject, Symbol)
            and subject.kind is not Kind.LIST
            and subject.cell.has("value")
        ):
            # The library takes a string or an object for a list, which is seldom what is meant.
            self._space.logic.wish(not_(subject.cell.value.cases[subject]), Wish.PLAIN)
        return self._operations.probe(self._name, self._run, [subject, *values], Kind.BOOLEAN)

    def _exactly(self, subject: Form, value: Form) -> Value | None:
        space, name = self._space, self._leaf.name
        if subject.kind is value.kind is Kind.NUMBER and name in _NUMERIC:
            gap = space.magnitude(subject) - space.magnitude(value)
            return boolean(_NUMERIC[name](gap, space.logic.constant(_TOLERANCE)))
        if subject.kind is value.kind is Kind.STRING and (found := self._on_text(subject, value)):
            return found
        if not isinstance(value, Known) or (subject.kind is Kind.STRING and name == "contains"):
            return None
        found = self._on_list(subject, value)
        return None if found is None else boolean(found)

    def _on_text(self, subject: Form, value: Form) -> Value | None:
        call, text, other = self._operations.call, just(subject), just(value)
        match self._leaf.name:
            case name if name in _TEXTUAL:
                return call(_TEXTUAL[name], text, other)
            case "equal_to_case_insensitive":
                return call("==", call("lower", text), call("lower", other))
            case "contains":
                return call("in", other, text)
            case "non_empty":
                return negate(call("==", text, just(Known(""))))
            case "matches_regex" if self._leaf.pattern:
                return self._operations.matches(self._leaf.pattern, text)
        return None

    def _on_list(self, items: Form, value: Known) -> Formula | None:
        name = self._leaf.name
        wanted = [value.value] if name in ("contains", "does_not_contain") else value.value
        if type(wanted) is not list or any(type(each) in (list, dict) for each in wanted):
            return None
        if name == "is_contained_by":
            return self._is_within(items, wanted) if items.kind is Kind.LIST else None
        found = [self._has(items, each) for each in wanted]
        match name:
            case "contains" | "shares_at_least_one_element_with":
                return any_of(*found)
            case "does_not_contain" | "shares_no_elements_with":
                return not_(any_of(*found))
            case "contains_all":
                return all_of(*found)
            case "shares_exactly_one_element_with":
                zero, one = map(self._space.logic.constant, (0, 1))
                return z3.Sum([zero, *(either(each, one, zero) for each in found)]) == 1
        return None

    def _has(self, items: Form, wanted: Any) -> Formula:
        folded = wanted.lower() if isinstance(wanted, str) else wanted
        if items.kind is Kind.LIST:
            test = partial(self._is_like, [wanted])
            return self._operations.has_member(items, test, Known(folded), "in any case")
        if isinstance(items, Symbol) and items.cell.has("value"):
            self._space.logic.wish(not_(items.cell.value.cases[items]), Wish.PLAIN)
        self._space.opaque.append(self._leaf)
        return self._space.flag("holds", items, Known(folded))

    def _is_within(self, items: Form, allowed: list[Any]) -> Formula:
        key = frozenset(map(Known, allowed))
        return not_(
            exists(self._space, items, lambda e: not_(self._is_like(allowed, e)), "outside", key)
        )

    def _is_like(self, choices: list[Any], element: Value) -> Formula:
        texts = tuple(choice.lower() for choice in choices if isinstance(choice, str))
        others = tuple(choice for choice in choices if not isinstance(choice, str))
        lowered = texts and is_among(self._space, self._operations.call("lower", element), texts)
        return any_of(lowered if texts else False, is_among(self._space, element, others))
