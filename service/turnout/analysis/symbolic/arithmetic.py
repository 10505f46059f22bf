"""Arithmetic on numbers and times. Reals are not floats, so a result is only near the exact one."""

import operator
from collections.abc import Sequence
from datetime import timedelta
from fractions import Fraction
from typing import Any

import z3

from turnout.analysis.symbolic.logic import Formula, Term, all_of, implies
from turnout.analysis.symbolic.space import (
    EARLIEST,
    HOUR,
    LATEST,
    MICROSECOND,
    Caveat,
    Rounding,
    Space,
    Wish,
)
from turnout.analysis.symbolic.values import (
    INVALID,
    Form,
    Known,
    Symbol,
    Value,
    choose,
    just,
    unknown,
)
from turnout.engine.values import LARGEST_NUMBER
from turnout.language.tree import Kind

# Up to here every integer is a float too, so it does not matter which of the two a number is.
EXACT_INTEGERS = 2**53
# Twice what one conversion to float and one rounding can lose together.
_RELATIVE_ERROR = Fraction(1, 2**50)
_SMALLEST_FLOAT = Fraction(1, 2**1074)

_LINEAR: dict[str, Any] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
    "abs": z3.Abs,
}
_LONGEST = timedelta.max // MICROSECOND
# The range of each kind, and how near to its ends a failure is possible.
_RANGES = {
    Kind.NUMBER: (-int(LARGEST_NUMBER), int(LARGEST_NUMBER), int(LARGEST_NUMBER) // 2),
    Kind.DATETIME: (EARLIEST, LATEST, 24 * HOUR),
    Kind.DURATION: (-_LONGEST, _LONGEST, 24 * HOUR),
}


def linear(space: Space, function: str, forms: Sequence[Form], kind: Kind) -> Value | None:
    """The result, which is of this kind, or None if the solver does not follow the operation."""
    if function not in _LINEAR or kind not in _RANGES:
        return None
    if function in ("*", "/"):
        constant = forms[1] if function == "/" or isinstance(forms[1], Known) else forms[0]
        if not isinstance(constant, Known) or any(form.kind is not Kind.NUMBER for form in forms):
            return None
    terms = [space.magnitude(form) for form in forms]
    if function in ("+", "*"):
        terms.sort(key=z3.AstRef.get_id)
    exact = _LINEAR[function](*terms)
    operands = frozenset(forms) if function in ("+", "*") else tuple(forms)
    key = (function, operands)
    if kind is Kind.NUMBER and len(terms) == 2:
        result = space.once(("rounded", key), lambda: _rounded(space, key, exact, terms))
    else:
        result = space.defined(kind, exact)
    bounded = [exact, *terms] if kind is Kind.NUMBER else [exact]
    succeeds = space.once(("in range", key), lambda: _in_range(space, kind, bounded))
    return choose(succeeds, just(result), unknown(INVALID))


def _rounded(space: Space, key: tuple[str, Any], exact: Term, terms: list[Term]) -> Symbol:
    logic, result = space.logic, Symbol(Kind.NUMBER, space.cell(key))
    number = result.cell.number
    scale = z3.Sum([z3.Abs(term) for term in terms]) if key[0] in ("+", "-") else z3.Abs(exact)
    error = scale * logic.constant(_RELATIVE_ERROR) + logic.constant(_SMALLEST_FLOAT)
    is_near = all_of(number - exact <= error, exact - number <= error)
    logic.wish(number == exact, Wish.FAITHFUL)
    small = all_of(*(_within(term, -EXACT_INTEGERS, EXACT_INTEGERS) for term in (exact, *terms)))
    space.caveats.append(Caveat(is_near, wish=small))
    space.roundings.append(Rounding(number, exact, small))
    return result


def _in_range(space: Space, kind: Kind, terms: list[Term]) -> Formula:
    low, high, margin = _RANGES[kind]
    succeeds = space.logic.boolean()
    space.logic.wish(succeeds, Wish.PLAIN)
    safe = all_of(*(_within(term, low + margin, high - margin) for term in terms))
    space.caveats.append(Caveat(implies(safe, succeeds), succeeds == _within(terms[0], low, high)))
    return succeeds


def _within(term: Term, low: int, high: int) -> Formula:
    return all_of(term >= low, term <= high)
