"""What the solver is told of an opaque number: the little that is certain, and what is likely."""

from collections.abc import Callable, Sequence
from fractions import Fraction

import z3

from turnout.analysis.symbolic.containers import elements, is_empty, length, total
from turnout.analysis.symbolic.equality import same
from turnout.analysis.symbolic.logic import Formula, Term, all_of, any_of, implies, not_
from turnout.analysis.symbolic.space import HOUR, MEASURED, Space, Wish
from turnout.analysis.symbolic.values import Form, Known, Symbol, Value, just, listing
from turnout.language.tree import Kind

_UNITS = {"days": 24 * HOUR, "hours": HOUR, "minutes": HOUR // 60}
_DIVISIONS = ("/", "//", "%")
# What to try for one side of a product of two unknowns, which keeps the solver's work linear.
_FACTORS = (1, 2, 3, 5, 10, 100, 1_000, -1, 0)


def guide(
    space: Space, function: str, forms: Sequence[Form], result: Value, call: Callable[..., Value]
) -> None:
    measured = next((form for form in result.cases if form.kind in MEASURED), None)
    if measured is None:
        return
    logic, first = space.logic, forms[0]
    number, succeeds = space.magnitude(measured), result.cases[measured]
    if function == "len" and isinstance(first, Symbol):
        logic.require(number == length(space, first))
        logic.require((number == 0) == is_empty(space, first))
    elif function in ("*", "round", *_DIVISIONS, *_UNITS):
        by_zero = function in _DIVISIONS and space.magnitude(forms[1]) == 0
        logic.require(implies(by_zero, result.unknown))
        unrounded = all_of(succeeds, _unrounded(space, function, forms, number))
        logic.wish(any_of(by_zero, unrounded), Wish.FAITHFUL)
    elif function == "sum":
        is_spoiled = _holds_other_than_numbers(space, first)
        adds_up = all_of(not_(is_spoiled), succeeds, number == total(space, first))
        logic.wish(any_of(adds_up, all_of(is_spoiled, result.unknown)), Wish.FAITHFUL)
    elif function in ("min", "max"):
        picked = call(function, just(listing(elements(space, first)[0])))
        both_fail = all_of(result.unknown, picked.unknown)
        logic.wish(any_of(same(space, result, picked), both_fail), Wish.FAITHFUL)


def _holds_other_than_numbers(space: Space, items: Form) -> Formula:
    others = (
        all_of(present, when)
        for present, element in elements(space, items)[0]
        for form, when in element.cases.items()
        if form.kind is not Kind.NUMBER
    )
    return any_of(*others)


def _unrounded(space: Space, function: str, forms: Sequence[Form], result: Term) -> Formula:
    first = space.magnitude(forms[0])
    if function in _UNITS:
        return result == first * _UNITS[function]
    if function == "round":
        digits = next((form.value for form in forms[1:] if isinstance(form, Known)), 0)
        scale = space.logic.constant(Fraction(10) ** (digits or 0))
        return all_of(z3.IsInt(result * scale), z3.Abs(result - first) * scale * 2 < 1)
    second = space.magnitude(forms[1])
    if isinstance(forms[1], Known) or (function == "*" and isinstance(forms[0], Known)):
        return result == _by_constant(function, first, second)
    factors = [space.logic.constant(each) for each in _FACTORS if each or function == "*"]
    ways = [all_of(second == k, result == _by_constant(function, first, k)) for k in factors]
    if function == "*":
        ways += [all_of(first == k, result == k * second) for k in factors]
    return any_of(*ways)


def _by_constant(function: str, first: Term, constant: Term) -> Term:
    if function in ("*", "/"):
        return first * constant if function == "*" else first / constant
    quotient = z3.ToReal(z3.ToInt(first / constant))
    return quotient if function == "//" else first - quotient * constant
