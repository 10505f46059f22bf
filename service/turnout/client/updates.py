"""Changes to a state, be it a mapping, a dataclass or a pydantic model."""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from typing import Any, TypeVar

from pydantic import BaseModel

from turnout.errors import InvalidRequest

S = TypeVar("S")

Update = Mapping[str, Any]
Reducers = Mapping[str, Callable[[Any, Any], Any]]


def fields_of(state: Any) -> Update:
    if isinstance(state, Mapping):
        return state
    if isinstance(state, BaseModel):
        return dict(state)
    if dataclasses.is_dataclass(state):
        return {field.name: getattr(state, field.name) for field in dataclasses.fields(state)}
    raise InvalidRequest(
        f"expected a dict, a dataclass or a pydantic model, not a `{type(state).__name__}`"
    )


def fitting(state: Any, output: Update) -> Update:
    """The part of a rule's output that the state has room for.

    The rest is left out, so that a new version may return more without breaking its callers.
    """
    if isinstance(state, Mapping):
        return output
    fields = fields_of(state)
    return {key: value for key, value in output.items() if key in fields}


def require_room(fields: Collection[str], update: Update, source: str) -> None:
    for key in update:
        if key not in fields:
            raise InvalidRequest(f"{source} sets `{key}`, which is not a field of the state")


def replaced(state: S, update: Update, source: str) -> S:
    """A shallow copy with these fields replaced."""
    changed: Any
    if isinstance(state, Mapping):
        changed = {**state, **update}
    else:
        require_room(fields_of(state), update, source)
        if isinstance(state, BaseModel):
            changed = state.model_copy(update=update)
        else:
            changed = copy(state)
            for key, value in update.items():
                object.__setattr__(changed, key, value)  # the dataclass may be frozen
    result: S = changed
    return result


def merged(state: S, updates: Sequence[Update], reducers: Reducers, source: str) -> S:
    """Apply updates that were made side by side. None may overwrite another's value."""
    before = fields_of(state)
    changes: dict[str, Any] = {}
    for update in updates:
        for key, value in update.items():
            if key in reducers:
                old = changes.get(key, before.get(key))
                changes[key] = value if old is None else reducers[key](old, value)
            elif key in changes and changes[key] != value:
                raise InvalidRequest(
                    f"two branches set `{key}`: say how to combine them, "
                    f"as in reducers={{{key!r}: operator.add}}"
                )
            else:
                changes[key] = value
    return replaced(state, changes, source)
