"""Rules decide an AI agent's next step: versioned, explained, traced and replayable.

`load` gives the pure engine. `connect` and `embed` give the whole service, remote or in-process.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from turnout.errors import (
    DeadlineExceeded,
    InvalidRequest,
    LimitExceeded,
    NotFound,
    Overloaded,
    PermissionDenied,
    SetupError,
    TurnoutError,
    Unauthenticated,
    Unavailable,
)

if TYPE_CHECKING:
    from turnout.client import connect, connect_async, embed, embed_async
    from turnout.engine import Decision, Outcome, Router, load
    from turnout.language import RuleError

__all__ = [
    "DeadlineExceeded",
    "Decision",
    "InvalidRequest",
    "LimitExceeded",
    "NotFound",
    "Outcome",
    "Overloaded",
    "PermissionDenied",
    "Router",
    "RuleError",
    "SetupError",
    "TurnoutError",
    "Unauthenticated",
    "Unavailable",
    "connect",
    "connect_async",
    "embed",
    "embed_async",
    "load",
]

# Imported on first use, so that a program pays only for the part that it calls.
_HOMES = {
    **dict.fromkeys(("connect", "connect_async", "embed", "embed_async"), "turnout.client"),
    **dict.fromkeys(("Decision", "Outcome", "Router", "load"), "turnout.engine"),
    "RuleError": "turnout.language",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'turnout' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
