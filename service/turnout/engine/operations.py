"""The functions and operators of the expression language, on known values."""

import operator
from collections.abc import Callable
from datetime import timedelta
from functools import reduce
from math import fsum
from typing import Any

from turnout import limits
from turnout.engine.values import LARGEST_NUMBER, Unusable, kind, readable, wrong
from turnout.engine.words import Words
from turnout.engine.work import Work
from turnout.language.tree import Kind
from turnout.language.values import parse_datetime

STRING, NUMBER, LIST, OBJECT = Kind.STRING, Kind.NUMBER, Kind.LIST, Kind.OBJECT
DATETIME, DURATION = Kind.DATETIME, Kind.DURATION
_ORDERED = (NUMBER, STRING, DATETIME, DURATION)
_MOST_DIGITS = 308

Function = Callable[..., Any]


def _equal(work: Work, left: Any, right: Any) -> bool:
    if left is not None and right is not None:
        kind(right, kind(left))
    return _same(work, left, right)


def _same(work: Work, left: Any, right: Any) -> bool:
    """Deep equality. Unlike Python's, it keeps `true` apart from 1, and it is metered."""
    pairs = [(left, right)]
    while pairs:
        left, right = pairs.pop()
        left_kind = None if left is None else kind(left)
        if left_kind is not (None if right is None else kind(right)):
            return False
        if left_kind is LIST or left_kind is OBJECT:
            if len(left) != len(right) or (left_kind is OBJECT and left.keys() != right.keys()):
                return False
            work.spend(len(left))
            keys = left if left_kind is OBJECT else range(len(left))
            pairs.extend((left[key], right[key]) for key in keys)
        elif left != right:
            return False
    return True


def _contains(work: Work, item: Any, container: Any) -> bool:
    if kind(container, LIST, STRING, OBJECT) is not LIST:
        kind(item, STRING)
        return item in container
    readable(container)
    if type(item) in (list, dict):
        work.spend(len(container))
        return any(_same(work, item, element) for element in container)
    if item in (0, 1):  # Python would take these for false and true.
        is_boolean = type(item) is bool
        return any(other == item and (type(other) is bool) is is_boolean for other in container)
    return item in container


def _ordering(compare: Function) -> Function:
    def ordered(left: Any, right: Any) -> Any:
        kind(right, kind(left, *_ORDERED))
        if type(left) is str and (start := parse_datetime(left)) and (end := parse_datetime(right)):
            # As text, different offsets would put them in a wrong order.
            return compare(start, end)
        return compare(left, right)

    return ordered


def _computed(compute: Function, *arguments: Any) -> Any:
    try:
        result = compute(*arguments)
    except ZeroDivisionError:
        raise Unusable("a divisor other than zero", "zero") from None
    except OverflowError:
        raise Unusable("a result in range", "an overflow") from None
    if type(result) in (int, float) and not -LARGEST_NUMBER <= result <= LARGEST_NUMBER:
        raise Unusable("a result in range", "an overflow")
    return result


def _arithmetic(compute: Function, operands: dict[Kind, tuple[Kind, ...]]) -> Function:
    """`operands` gives, for each kind on the left, the kinds that may stand on the right."""

    def checked(left: Any, right: Any) -> Any:
        kind(right, *operands[kind(left, *operands)])
        return _computed(compute, left, right)

    return checked


def _add(left: Any, right: Any) -> Any:
    if type(left) in (str, list) and len(left) + len(right) > limits.JOINED_LENGTH:
        raise Unusable(f"a joined length of at most {limits.JOINED_LENGTH:,}", "a longer one")
    return left + right


def _unary(compute: Function, *kinds: Kind) -> Function:
    def checked(value: Any) -> Any:
        kind(value, *kinds)
        return _computed(compute, value)

    return checked


def _whole(value: Any) -> int:
    if type(value) is not int:
        raise wrong(value, "a whole number")
    return value


def _round(number: Any, digits: Any = None) -> Any:
    kind(number, NUMBER)
    if digits is not None and abs(_whole(digits)) > _MOST_DIGITS:
        raise Unusable(f"at most {_MOST_DIGITS} digits", "more")
    return _computed(round, number, digits)


def _alike(items: Any, *kinds: Kind) -> Kind | None:
    """The one kind that all of the list's elements share."""
    kind(items, LIST)
    if not items:
        return None
    shared = kind(items[0], *kinds)
    for item in items:
        kind(item, shared)
    return shared


def _sum(items: Any) -> Any:
    if _alike(items, NUMBER, DURATION) is DURATION:
        return _computed(sum, items, timedelta())
    # The built-in adds floats differently from one Python version to the next.
    return _computed(fsum if float in map(type, items) else sum, items)


def _extreme(pick: Function, compare: Function) -> Function:
    beats = _ordering(compare)

    def checked(items: Any) -> Any:
        shared = _alike(items, *_ORDERED)
        if shared is None:
            raise Unusable("a list with an element", "an empty list")
        if shared is STRING:
            return reduce(lambda best, item: item if beats(item, best) else best, items)
        return pick(items)

    return checked


def strings(value: Any) -> tuple[str, ...]:
    if kind(value, STRING, LIST) is STRING:
        return (value,)
    _alike(value, STRING)
    return tuple(value)


def _text_test(test: Callable[[str, tuple[str, ...]], bool]) -> Function:
    def checked(text: Any, others: Any) -> bool:
        kind(text, STRING)
        return test(text, strings(others))

    return checked


def _slice(sequence: Any, *bounds: Any) -> Any:
    kind(sequence, LIST, STRING)
    return sequence[slice(*(None if bound is None else _whole(bound) for bound in bounds))]


def _object(*parts: Any) -> dict[str, Any]:
    return dict(zip(parts[::2], parts[1::2], strict=True))


_NUMBERS: dict[Kind, tuple[Kind, ...]] = {NUMBER: (NUMBER,)}

FUNCTIONS: dict[str, Function] = {
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
    "+": _arithmetic(
        _add,
        _NUMBERS
        | {STRING: (STRING,), LIST: (LIST,), DATETIME: (DURATION,), DURATION: (DURATION, DATETIME)},
    ),
    "-": _arithmetic(
        operator.sub, _NUMBERS | {DATETIME: (DATETIME, DURATION), DURATION: (DURATION,)}
    ),
    "*": _arithmetic(operator.mul, {NUMBER: (NUMBER, DURATION), DURATION: (NUMBER,)}),
    "/": _arithmetic(operator.truediv, _NUMBERS | {DURATION: (NUMBER, DURATION)}),
    "//": _arithmetic(operator.floordiv, _NUMBERS | {DURATION: (DURATION,)}),
    "%": _arithmetic(operator.mod, _NUMBERS | {DURATION: (DURATION,)}),
    "neg": _unary(operator.neg, NUMBER, DURATION),
    "abs": _unary(abs, NUMBER, DURATION),
    "round": _round,
    "len": _unary(len, STRING, LIST, OBJECT),
    "sum": _sum,
    "min": _extreme(min, operator.lt),
    "max": _extreme(max, operator.gt),
    "lower": _unary(str.lower, STRING),
    "upper": _unary(str.upper, STRING),
    "strip": _unary(str.strip, STRING),
    "startswith": _text_test(str.startswith),
    "endswith": _text_test(str.endswith),
    "has_word": _text_test(lambda text, phrases: Words(phrases).found_in(text)),
    "days": _unary(lambda count: timedelta(days=count), NUMBER),
    "hours": _unary(lambda count: timedelta(hours=count), NUMBER),
    "minutes": _unary(lambda count: timedelta(minutes=count), NUMBER),
    "slice": _slice,
    "list": lambda *elements: list(elements),
    "object": _object,
    "truth": _unary(bool, Kind.BOOLEAN, LIST),
}

# These walk into lists and objects, so they take the meter as their first argument.
DEEP_FUNCTIONS: dict[str, Function] = {
    "==": _equal,
    "!=": lambda work, left, right: not _equal(work, left, right),
    "in": _contains,
}
