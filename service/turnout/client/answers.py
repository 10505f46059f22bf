"""A person's answers, laid over a copy of the state for one decision."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from turnout.engine import plain_state
from turnout.errors import InvalidRequest

Answers = Mapping[str, Any]

_NO_SUCH_PLACE = (SyntaxError, ValueError, LookupError, TypeError)


def as_answers(reply: Any, missing: list[str]) -> Answers:
    """A reply maps paths to values. Where one path was asked for, its bare value will do."""
    if isinstance(reply, Mapping):
        return reply
    if len(missing) == 1:
        return {missing[0]: reply}
    raise InvalidRequest(f"answer with a mapping that has the keys {', '.join(missing)}")


def with_answers(state: Any, answers: Answers) -> dict[str, Any]:
    """Each key is a path as `missing` spells it. Objects merge, and other values replace."""
    merged = plain_state(state)
    for path, value in plain_state(answers).items():
        try:
            *parents, last = _keys_of(path)
            place: Any = merged
            for key in parents:
                if isinstance(place, dict) and place.get(key) is None:
                    place[key] = {}
                place = place[key]
            _merge(place, last, value)
        except _NO_SUCH_PLACE:
            raise InvalidRequest(f"the state has no place for an answer at `{path}`") from None
    return merged


def has_any(state: Any, paths: list[str]) -> bool:
    """Whether the state now has a value at one of the paths that were missing."""
    plain = plain_state(state)
    for path in paths:
        with suppress(*_NO_SUCH_PLACE):
            if reduce(getitem, _keys_of(path), plain) is not None:
                return True
    return False


def _keys_of(path: str) -> list[Any]:
    return _keys(ast.parse(path, mode="eval").body)


def _keys(path: ast.expr) -> list[Any]:
    match path:
        case ast.Name(id=name):
            return [] if name == "state" else [name]
        case ast.Attribute(value=parent, attr=name):
            return [*_keys(parent), name]
        case ast.Subscript(value=parent, slice=key):
            return [*_keys(parent), ast.literal_eval(key)]
    raise ValueError("not a path")


def _merge(place: Any, key: Any, value: Any) -> None:
    old = place.get(key) if isinstance(place, dict) else place[key]
    if isinstance(old, dict) and isinstance(value, dict):
        for name, part in value.items():
            _merge(old, name, part)
    else:
        place[key] = value
