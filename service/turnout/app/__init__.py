"""The service with no transport: what gRPC, HTTP, the console and `embed` all call."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from turnout.app.asynchronous import AsyncService
    from turnout.app.observer import Observer
    from turnout.app.service import Service
    from turnout.app.settings import Settings

__all__ = ["AsyncService", "Observer", "Service", "Settings"]

# Imported on first use: a remote client needs `messages` and none of these.
_HOMES = {
    "AsyncService": "asynchronous",
    "Observer": "observer",
    "Service": "service",
    "Settings": "settings",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
