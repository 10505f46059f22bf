"""Turnout from Python: the whole service, remote or in process, behind one interface."""

from turnout.client.blocking import Client, Run
from turnout.client.calls import AsyncClient
from turnout.client.opening import connect, connect_async, embed, embed_async
from turnout.client.run import AsyncRun, Position
from turnout.client.stops import InvalidState, NeedsInput, RunStopped, StepLimit

__all__ = [
    "AsyncClient",
    "AsyncRun",
    "Client",
    "InvalidState",
    "NeedsInput",
    "Position",
    "Run",
    "RunStopped",
    "StepLimit",
    "connect",
    "connect_async",
    "embed",
    "embed_async",
]
