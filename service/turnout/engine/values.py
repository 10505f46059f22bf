"""What a value must be before a rule may use it."""

import sys
from datetime import datetime
from math import isfinite
from typing import Any

from turnout.engine.unknown import MASKED
from turnout.language.tree import Kind, Options
from turnout.language.values import KINDS, parse_datetime

LARGEST_NUMBER = sys.float_info.max

READABLE_TYPES = frozenset({*KINDS, type(None)})
# Starts the name of a type that JSON lacks.
FOREIGN = "a Python "


class Unusable(Exception):
    """An operation cannot use its arguments. It names types, never the values."""

    def __init__(self, expected: str, got: str, culprit: Any = ...) -> None:
        self.expected = expected
        self.got = got
        self.culprit = culprit


def wrong(value: Any, expected: str) -> Unusable:
    return Unusable(expected, type_name(value), value)


def type_name(value: Any) -> str:
    if value is None:
        return "null"
    if value is MASKED:
        return "masked"
    if type(value) is float and not isfinite(value):
        return "non-finite number"
    if type(value) not in KINDS or type(value) is datetime:
        return f"{FOREIGN}{type(value).__name__}"
    return KINDS[type(value)].value


def kind(value: Any, *allowed: Kind) -> Kind:
    """The value's kind, which must be one of those allowed, if any are given."""
    found = KINDS.get(type(value))
    if (
        found is None
        or (allowed and found not in allowed)
        or (type(value) is float and not isfinite(value))
    ):
        raise wrong(value, " or ".join(allowed) or "a JSON value")
    return found


def readable(items: list[Any]) -> list[Any]:
    """The list, if none of its elements is masked or a foreign object."""
    if not READABLE_TYPES.issuperset(map(type, items)):
        raise wrong(next(x for x in items if type(x) not in READABLE_TYPES), "a JSON value")
    return items


def conform(value: Any, expected: Kind, options: Options | None) -> Any:
    """A value from the state, as the kind that the rules expect."""
    if expected is Kind.DATETIME:
        return _moment(value)
    if expected is Kind.ANY:
        kind(value)
    else:
        kind(value, expected)
    if options is not None and value not in options.members:
        listed = ", ".join(map(str, options[:12])) + ", ..." * (len(options) > 12)
        raise Unusable(f"one of {listed}", f"another {type_name(value)}")
    return value


def _moment(value: Any) -> datetime:
    moment = parse_datetime(value) if type(value) is str else value
    if type(moment) is not datetime or moment.utcoffset() is None:
        raise wrong(value, "an RFC 3339 datetime with an offset")
    # A named zone would make Python do wall-clock arithmetic across a daylight-saving change.
    return moment if type(value) is str else datetime.fromisoformat(moment.isoformat())


def lookup(container: Any, key: Any) -> Any:
    """One step of a path. What is absent, null or out of range reads as None."""
    if type(key) is not str and type(key) is not int:
        raise wrong(key, "a string or a whole number")
    if container is None:
        return None
    if isinstance(key, str):
        if type(container) is not dict:
            raise wrong(container, Kind.OBJECT.value)
        return container.get(key)
    if type(container) is not list:
        raise wrong(container, Kind.LIST.value)
    return container[key] if -len(container) <= key < len(container) else None
