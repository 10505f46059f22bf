"""The kinds that each operation takes, and the kind that it gives."""

from collections.abc import Iterable
from functools import cache
from operator import contains

from turnout.language.operators import OPERATORS
from turnout.language.tree import Kind

_STRING, _NUMBER, _BOOLEAN = Kind.STRING, Kind.NUMBER, Kind.BOOLEAN
_DATETIME, _DURATION, _LIST, _OBJECT = Kind.DATETIME, Kind.DURATION, Kind.LIST, Kind.OBJECT

ORDERED = (_NUMBER, _STRING, _DATETIME, _DURATION)
ORDERINGS = ("<", "<=", ">", ">=")
Signatures = dict[tuple[Kind, ...], Kind]

_ARITHMETIC: Signatures = {(_NUMBER, _NUMBER): _NUMBER}
_SEARCH: Signatures = {(_STRING, _STRING): _BOOLEAN, (_STRING, _LIST): _BOOLEAN}

SIGNATURES: dict[str, Signatures] = {
    **{
        name: {(kind, kind): _BOOLEAN for kind in Kind if kind != Kind.ANY} for name in ("==", "!=")
    },
    **{name: {(kind, kind): _BOOLEAN for kind in ORDERED} for name in ORDERINGS},
    "in": {
        (_STRING, _STRING): _BOOLEAN,
        (_STRING, _OBJECT): _BOOLEAN,
        **{(kind, _LIST): _BOOLEAN for kind in Kind if kind != Kind.ANY},
    },
    "+": {
        **_ARITHMETIC,
        (_STRING, _STRING): _STRING,
        (_LIST, _LIST): _LIST,
        (_DATETIME, _DURATION): _DATETIME,
        (_DURATION, _DATETIME): _DATETIME,
        (_DURATION, _DURATION): _DURATION,
    },
    "-": {
        **_ARITHMETIC,
        (_DATETIME, _DATETIME): _DURATION,
        (_DATETIME, _DURATION): _DATETIME,
        (_DURATION, _DURATION): _DURATION,
    },
    "*": {**_ARITHMETIC, (_DURATION, _NUMBER): _DURATION, (_NUMBER, _DURATION): _DURATION},
    "/": {**_ARITHMETIC, (_DURATION, _NUMBER): _DURATION, (_DURATION, _DURATION): _NUMBER},
    "//": {**_ARITHMETIC, (_DURATION, _DURATION): _NUMBER},
    "%": {**_ARITHMETIC, (_DURATION, _DURATION): _DURATION},
    **{name: {(_NUMBER,): _NUMBER, (_DURATION,): _DURATION} for name in ("neg", "abs")},
    "round": {(_NUMBER,): _NUMBER, **_ARITHMETIC},
    "len": {(kind,): _NUMBER for kind in (_STRING, _LIST, _OBJECT)},
    **{name: {(_STRING,): _STRING} for name in ("lower", "upper", "strip")},
    **dict.fromkeys(("startswith", "endswith", "has_word"), _SEARCH),
    **{name: {(_NUMBER,): _DURATION} for name in ("days", "hours", "minutes")},
}


@cache
def resolve(
    function: str, possible: tuple[frozenset[Kind], ...], wanted: Kind
) -> tuple[tuple[Kind, ...], Kind] | None:
    """The kinds that a call's arguments must have, and its result's. None if nothing fits."""
    signatures = SIGNATURES[function]
    fitting = [
        each for each in _fitting(signatures, possible) if wanted in (Kind.ANY, signatures[each])
    ]
    if all(_DATETIME in each or _STRING in each for each in fitting):
        # Text that reads as a datetime is ordered as one, and is otherwise just text.
        unlikely = _STRING if function in ORDERINGS else _DATETIME
        fitting = [each for each in fitting if unlikely not in each] or fitting
    return (_agreed(fitting), common_kind(map(signatures.get, fitting))) if fitting else None


@cache
def resolve_operator(name: str, possible: tuple[frozenset[Kind], ...]) -> tuple[Kind, ...]:
    """The same for a `conditions` leaf. Empty if nothing fits."""
    return _agreed(_fitting(OPERATORS[name], possible))


def common_kind(kinds: Iterable[Kind | None]) -> Kind:
    distinct = set(kinds)
    return (distinct.pop() or Kind.ANY) if len(distinct) == 1 else Kind.ANY


def _fitting(
    signatures: Iterable[tuple[Kind, ...]], possible: tuple[frozenset[Kind], ...]
) -> list[tuple[Kind, ...]]:
    return [
        each
        for each in signatures
        if len(each) == len(possible) and all(map(contains, possible, each))
    ]


def _agreed(fitting: list[tuple[Kind, ...]]) -> tuple[Kind, ...]:
    return tuple(map(common_kind, zip(*fitting, strict=True)))
