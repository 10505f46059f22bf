"""The kinds that each operation takes, and the kind that it gives."""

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
