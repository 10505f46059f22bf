"""From the value of an indexed subject to the keys that it meets."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from turnout.engine.guards import Test
from turnout.engine.values import READABLE_TYPES
from turnout.engine.words import tokens
from turnout.language.patterns import Pattern, PatternError, PatternSet

# Gives None where the value is unknown, or of a type for which the keys say nothing.
KeyReader = Callable[[Any], Iterable[Any] | None]

_NUMBERS = (int, float)


def key_reader(test: Test, keys: list[Any], edges: list[float]) -> KeyReader:
    match test:
        case Test.PATTERN:
            return _matching(keys, keys)
        case Test.CONTAINS:
            return _contained(keys)
        case Test.MEMBER:
            return _strings_in
        case Test.WORD:
            return lambda text: tokens(text) if type(text) is str else None
        case Test.FOLDED:
            return lambda text: (text.lower(),) if type(text) is str else None
        case Test.RANGE:
            return lambda value: (bisect_right(edges, value),) if type(value) in _NUMBERS else None
    return lambda value: (value,) if type(value) in _NUMBERS else None


def _matching(keys: list[str], sources: Iterable[str]) -> KeyReader:
    try:
        matching = PatternSet(map(Pattern, sources)).matching
    except PatternError:  # A literal can be too long for RE2.
        return lambda _: None
    return lambda text: [keys[n] for n in matching(text)] if type(text) is str else None


def _contained(keys: list[str]) -> KeyReader:
    # A plain file does not say whether the subject is text, and a list needs no patterns.
    in_text = cache(lambda: _matching(keys, map(re.escape, keys)))
    by_lower_case: dict[str, list[str]] = {}
    for key in keys:
        by_lower_case.setdefault(key.lower(), []).append(key)

    def read(value: Any) -> Iterable[str] | None:
        if (strings := _strings_in(value)) is None:
            return in_text()(value)
        return [key for item in set(map(str.lower, strings)) for key in by_lower_case.get(item, ())]

    return read


def _strings_in(items: Any) -> set[str] | None:
    if type(items) is not list or not READABLE_TYPES.issuperset(map(type, items)):
        return None
    return {item for item in items if type(item) is str}
