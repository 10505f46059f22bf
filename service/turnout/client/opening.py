"""The four ways to get a client. Each imports only its own half: gRPC, or the service."""

import os
from typing import Any, Unpack

from turnout.client.blocking import Client
from turnout.client.calls import AsyncClient
from turnout.client.options import ConnectOptions, Deadlines, EmbedOptions
from turnout.client.pace import AWAITING, BLOCKING
from turnout.client.transport import Transport


def connect(address: str | None = None, **options: Unpack[ConnectOptions]) -> Client:
    """A client of the server at `host:port`. It connects on its first call."""
    return Client(AsyncClient(_remote(address, options, awaits=False), BLOCKING, options))


def connect_async(address: str | None = None, **options: Unpack[ConnectOptions]) -> AsyncClient:
    """The same as `connect`, for asyncio."""
    return AsyncClient(_remote(address, options, awaits=True), AWAITING, options)


def embed(rules: str | os.PathLike[str] = "rules", **options: Unpack[EmbedOptions]) -> Client:
    """The whole service in this process, over a folder of rule sets. It loads them now."""
    return Client(AsyncClient(_embedded(rules, options, awaits=False), BLOCKING, options))


def embed_async(
    rules: str | os.PathLike[str] = "rules", **options: Unpack[EmbedOptions]
) -> AsyncClient:
    """The same as `embed`, for asyncio."""
    return AsyncClient(_embedded(rules, options, awaits=True), AWAITING, options)


def _remote(address: str | None, options: ConnectOptions, *, awaits: bool) -> Transport:
    import grpc

    from turnout.client.endpoint import Endpoint
    from turnout.client.remote import Remote

    _refuse_unknown(options, ConnectOptions)
    return Remote(Endpoint(address, options), grpc.aio if awaits else grpc)


def _embedded(rules: str | os.PathLike[str], options: EmbedOptions, *, awaits: bool) -> Transport:
    from turnout.app import AsyncService, Service
    from turnout.client.embedded import Embedded, settings_for

    _refuse_unknown(options, EmbedOptions)
    service = Service(settings_for(rules, options))
    return Embedded(AsyncService(service) if awaits else service)


def _refuse_unknown(options: Deadlines, known: Any) -> None:
    """`Unpack` only guides a type checker, and a misspelled `ca` must not mean no TLS."""
    for name in options.keys() - known.__annotations__.keys():
        raise TypeError(f"got an unexpected keyword argument {name!r}")
