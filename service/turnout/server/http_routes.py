"""The HTTP application: every call as `POST /v1/NAME`, health, metrics and the console."""

from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from functools import partial

import msgspec
from msgspec import Raw
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from turnout.app import AsyncService, messages
from turnout.app.checks import check_batch_size
from turnout.errors import TurnoutError
from turnout.server import answers, calls, console
from turnout.server.calls import Error, Failure
from turnout.server.gate import Gate, Visit
from turnout.server.http_guard import Guard, json_response
from turnout.server.openapi import JSON_LINES, openapi_document
from turnout.wire import parse_json

Behaviour = Callable[[AsyncService, Visit, bytes], Awaitable[Response]]


def application(service: AsyncService, gate: Gate, *, authenticates: bool) -> Starlette:
    def metrics(_: Request) -> Response:
        return Response(gate.metrics.render(), media_type=CONTENT_TYPE_LATEST)

    routes: list[BaseRoute] = [
        *(Route(call.path, _Endpoint(service, call), methods=["POST"]) for call in calls.CALLS),
        Route("/healthz", _health),
        Route("/metrics", metrics),
        Route("/openapi.json", lambda _: json_response(openapi_document())),
        *console.routes(service),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(Guard, gate, authenticates=authenticates)],
        exception_handlers={HTTPException: _no_such_route},
    )


class _Endpoint:
    """A plain ASGI app: Starlette's `Request` and its wrappers cost as much as a decision."""

    def __init__(self, service: AsyncService, call: calls.Call) -> None:
        own: dict[calls.Call, Behaviour] = {
            calls.DECIDE: _decide,
            calls.DECIDE_BATCH: _decide_batch,
            calls.REPLAY: _replay,
        }
        self._service = service
        self._behaviour = own.get(call, partial(_answer, call))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = scope["body"].removeprefix(BOM_UTF8) or b"{}"
        response = await self._behaviour(self._service, scope["visit"], body)
        await response(scope, receive, send)


class _Batch(messages.Request):
    requests: list[Raw]


async def _decide(service: AsyncService, visit: Visit, body: bytes) -> Response:
    request = parse_json(body, messages.DecideRequest)
    return json_response(await answers.decide(service, visit, request))


async def _decide_batch(service: AsyncService, visit: Visit, body: bytes) -> Response:
    requests = parse_json(body, _Batch).requests
    check_batch_size(len(requests))
    items = answers.read_each(lambda item: parse_json(item, messages.DecideRequest), requests)
    decided = await answers.decide_each(service, visit, items)
    responses = [Failure.of(each) if isinstance(each, TurnoutError) else each for each in decided]
    return json_response(calls.DecideBatchResponse(responses))


async def _replay(service: AsyncService, visit: Visit, body: bytes) -> Response:
    events = service.replay(parse_json(body, messages.ReplayRequest))
    first = await anext(events)  # until here, a failure can still have its own status

    async def lines() -> AsyncIterator[bytes]:
        async with aclosing(events):
            try:
                yield msgspec.json.encode(first) + b"\n"
                async for event in events:
                    yield msgspec.json.encode(event) + b"\n"
            except TurnoutError as error:
                visit.count(error)
                yield msgspec.json.encode(Failure.of(error)) + b"\n"

    return StreamingResponse(lines(), media_type=JSON_LINES)


async def _answer(call: calls.Call, service: AsyncService, _: Visit, body: bytes) -> Response:
    return json_response(await answers.answer(service, call, parse_json(body, call.request)))


async def _health(_: Request) -> Response:
    """A worker listens only from when its rules are loaded until it starts to drain."""
    return json_response({"status": "serving"})


async def _no_such_route(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    code = "not_found" if error.status_code == 404 else "invalid_request"
    failure = Failure(Error(code, error.detail.lower()))
    return json_response(failure, error.status_code, dict(error.headers or {}))
