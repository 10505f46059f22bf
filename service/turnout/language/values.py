"""What kind a value is, and how text becomes a datetime."""

import re
from datetime import datetime, timedelta
from math import isfinite

from turnout.language.tree import Kind

KINDS: dict[type, Kind] = {
    str: Kind.STRING,
    bool: Kind.BOOLEAN,
    int: Kind.NUMBER,
    float: Kind.NUMBER,
    list: Kind.LIST,
    dict: Kind.OBJECT,
    datetime: Kind.DATETIME,
    timedelta: Kind.DURATION,
}

_RFC_3339 = re.compile(
    r"\d{4}-\d\d-\d\d[Tt ](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?(?:[Zz]|[+-]\d\d:[0-5]\d)", re.ASCII
)


def kind_of(value: object) -> Kind | None:
    """None for null, and ANY for a type that rules have no use for."""
    return None if value is None else KINDS.get(type(value), Kind.ANY)


def parse_datetime(text: str) -> datetime | None:
    """Read RFC 3339 with an offset. Python's own reader takes much else, so the shape is first."""
    if _RFC_3339.fullmatch(text) is None:
        return None
    try:
        return datetime.fromisoformat(text.upper())
    except ValueError:
        return None


def is_finite(number: float) -> bool:
    """Whether a number is within a double's range, so that arithmetic on it can succeed."""
    try:
        return isfinite(number)
    except OverflowError:
        return False


def is_unicode(text: str) -> bool:
    """False where an escape left half of a surrogate pair, which no JSON or store can carry."""
    return text.isascii() or re.search("[\ud800-\udfff]", text) is None
