"""What stands between an HTTP request and its route: access, limits, and errors as JSON."""

import asyncio
from functools import lru_cache
from typing import Any

import msgspec
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from turnout import limits
from turnout.errors import DeadlineExceeded, InvalidRequest, LimitExceeded, TurnoutError
from turnout.server import access
from turnout.server.calls import CALLS, METRICS, Access, Failure
from turnout.server.gate import Gate, Visit
from turnout.wire import kind_of

OPEN_PATHS = ("/healthz", "/openapi.json")

_BY_PATH: dict[str, Access] = {call.path: call for call in CALLS} | {"/metrics": METRICS}
_CONSOLE = Access("Console", (access.Scope.TRACES,))
_CONSOLE_REPLAY = Access("Console", (access.Scope.REPLAY,))

_ERROR_HEADERS = {
    # Chromium asks for no password if the header also offers Bearer.
    401: {"www-authenticate": 'Basic realm="Turnout"'},
    429: {"retry-after": "1"},
    503: {"retry-after": "1"},
}

_check_host = lru_cache(maxsize=16)(access.check_host)


def json_response(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


class Guard:
    """ASGI middleware. A route finds the whole body in `scope["body"]`, beside `scope["visit"]`."""

    def __init__(self, app: ASGIApp, gate: Gate, *, authenticates: bool) -> None:
        self._app = app
        self._gate = gate
        self._authenticates = authenticates

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if path in OPEN_PATHS:
            return await self._app(scope, receive, send)
        headers = {key.decode("latin-1"): text.decode("latin-1") for key, text in scope["headers"]}
        call = _BY_PATH.get(path) or (_CONSOLE_REPLAY if path.startswith("/replay") else _CONSOLE)
        try:
            with Visit(self._gate, "http", call, headers) as visit:
                access.check_origin(headers)
                if not self._authenticates:
                    _check_host(headers.get("host", ""))
                _check_size(int(headers.get("content-length", 0)))
                scope["visit"] = visit
                scope["body"] = body = await _read_body(visit, receive)
                await self._app(scope, _replaying(body, receive), send)
        except TurnoutError as error:
            status = kind_of(error).http
            response = json_response(Failure.of(error), status, _ERROR_HEADERS.get(status))
            await response(scope, receive, send)


def _check_size(size: int) -> None:
    if size > limits.REQUEST_BYTES:
        raise LimitExceeded(f"a request may be at most {limits.REQUEST_BYTES // limits.MIB} MiB")


async def _read_body(visit: Visit, receive: Receive) -> bytes:
    chunks, size, more = [], 0, True
    try:
        async with asyncio.timeout(limits.RECEIVE_SECONDS):
            while more:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise InvalidRequest("the call ended before a whole request came")
                chunk, more = message["body"], message["more_body"]
                size += len(chunk)
                _check_size(size)
                visit.hold(len(chunk))
                chunks.append(chunk)
    except TimeoutError:
        raise DeadlineExceeded(
            f"a request must arrive within {limits.RECEIVE_SECONDS} seconds"
        ) from None
    return b"".join(chunks)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
