"""The third truth value, and the reasons behind it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any

from msgspec import Struct

from turnout.engine.decision import Problem


class Masked(Enum):
    """Stands in a recorded state for a value that was never stored. No rule can read it."""

    MASKED = "[masked]"


MASKED = Masked.MASKED


class Missing(Struct, frozen=True):
    path: str


class Unlabelled(Struct, frozen=True):
    """The request has no label for this classifier yet."""

    classifier: str
    text: str


class Unclassifiable(Struct, frozen=True):
    """The request's label for this classifier is empty: the model failed or was unsure."""

    classifier: str


Reason = Problem | Missing | Unlabelled | Unclassifiable


class Unknown:
    """A value that cannot be told from the request.

    Causes nest instead of being copied, so that a long chain of unknown facts stays linear.
    """

    __slots__ = ("causes",)

    def __init__(self, *causes: Reason | Unknown) -> None:
        self.causes = causes

    def reasons(self) -> set[Reason]:
        found: set[Reason] = set()
        seen: set[Unknown] = set()
        pending = [self]
        while pending:
            for cause in pending.pop().causes:
                if not isinstance(cause, Unknown):
                    found.add(cause)
                elif cause not in seen:
                    seen.add(cause)
                    pending.append(cause)
        return found


def joined(unknowns: Sequence[Unknown]) -> Unknown:
    """One for all. A lone one stays itself, so that whoever has its reasons can reuse them."""
    return unknowns[0] if len(unknowns) == 1 else Unknown(*unknowns)


def passed_on(value: Any) -> Any:
    """A value for the caller. One that only masking hides is itself masked, and blocks nothing."""
    if type(value) is not Unknown:
        return value
    hidden = all(isinstance(why, Problem) and why.got == "masked" for why in value.reasons())
    return MASKED if hidden else value


Verdict = bool | Unknown


def fold(verdicts: Iterable[Verdict], *, settled_by: bool) -> Verdict:
    """`or` is settled by the first true and `and` by the first false, whatever else is unknown."""
    unknowns = []
    for verdict in verdicts:
        if verdict is settled_by:
            return settled_by
        if isinstance(verdict, Unknown):
            unknowns.append(verdict)
    return joined(unknowns) if unknowns else not settled_by


def negate(verdict: Verdict) -> Verdict:
    return verdict if isinstance(verdict, Unknown) else not verdict
