"""`conditions` leaves, evaluated by the operator classes of business-rules."""

from contextlib import suppress
from math import inf, nextafter
from typing import Any

from business_rules.operators import (
    BooleanType,
    NumericType,
    SelectMultipleType,
    SelectType,
    StringType,
)

from turnout.engine.values import LARGEST_NUMBER, Unusable, kind, readable, wrong
from turnout.language.tree import Const, Kind, Operator
from turnout.language.values import KINDS

_CLASSES = (
    (NumericType, Kind.NUMBER),
    (BooleanType, Kind.BOOLEAN),
    (StringType, Kind.STRING),
    (SelectType, Kind.LIST),
    (SelectMultipleType, Kind.LIST),
)

# Each operator's classes by the kind of their subject. `equal_to` and `contains` have two.
_OFFERED_BY: dict[str, dict[Kind, Any]] = {}
for _class, _kind in _CLASSES:
    for _operator in _class.get_all_operators():
        _OFFERED_BY.setdefault(_operator["name"], {})[_kind] = _class


def reads_null_as_text(leaf: Operator) -> bool:
    """Whether a null subject reads as "" here, as it does for the library's string variables."""
    compares_number = isinstance(leaf.value, Const) and leaf.value.kind is Kind.NUMBER
    return leaf.coerces and Kind.STRING in _OFFERED_BY[leaf.name] and not compares_number


def apply_operator(leaf: Operator, subject: Any, *values: Any) -> bool:
    classes = _OFFERED_BY[leaf.name]
    for argument in (subject, *values):
        if type(argument) is list:
            readable(argument)
    if leaf.coerces:
        return _coerced(leaf, classes, subject, values)
    subject_kind = kind(subject, *classes)
    if values and classes[subject_kind] is not SelectType:
        kind(values[0], subject_kind)
    return _ask_library(leaf, classes[subject_kind], subject, values)


def _coerced(leaf: Operator, classes: dict[Kind, Any], subject: Any, values: Any) -> bool:
    """A plain file declares no types: the subject's own goes first, then any that accepts it."""
    own_kind = KINDS.get(type(subject))
    for candidate in sorted(classes, key=lambda offered: offered is not own_kind):
        with suppress(AssertionError):
            return _ask_library(leaf, classes[candidate], subject, values)
    if own_kind in classes and isinstance(leaf.value, Const):
        raise wrong(subject, leaf.value.kind.value)
    raise wrong(subject, " or ".join(classes))


def _ask_library(leaf: Operator, operator_class: Any, subject: Any, values: Any) -> bool:
    variable = operator_class(subject)
    if leaf.pattern is not None:
        return leaf.pattern.search(variable.value)  # The library's own search backtracks.
    try:
        return bool(getattr(variable, leaf.name)(*values))
    except ArithmeticError:
        raise Unusable("a result in range", "an overflow") from None


def tolerance_band(number: float) -> tuple[float, float]:
    """Bounds outside of which the library's tolerance cannot sway a comparison with `number`."""
    if abs(number) > LARGEST_NUMBER:
        return -inf, inf
    margin = 2 * float(NumericType.EPSILON)
    return nextafter(number - margin, -inf), nextafter(number + margin, inf)
