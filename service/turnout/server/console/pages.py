"""Which address shows which page."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from functools import partial
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import Route

from turnout.app import AsyncService, Service
from turnout.errors import TurnoutError
from turnout.server.console import rulesets, runs
from turnout.server.console.forms import Form
from turnout.server.console.rendering import POLICY, render
from turnout.server.console.replays import replay_page
from turnout.server.console.trial import trial
from turnout.wire import kind_of

HEADERS = {
    "content-security-policy": f"{POLICY}; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
    "x-accel-buffering": "no",  # nginx would hold a replay's progress back
}

Endpoint = Callable[[Request], Awaitable[Response]]


def routes(service: AsyncService) -> list[Route]:
    def page(draw: Callable[[Service, Form], str]) -> Endpoint:
        return partial(_answer, partial(_page, partial(draw, service.blocking)))

    return [
        Route("/", page(rulesets.overview)),
        Route("/ruleset", page(rulesets.rule_set)),
        Route("/runs", page(runs.search)),
        Route("/run", page(runs.run)),
        Route("/try", page(trial), methods=["GET", "POST"]),
        Route("/replay", partial(_answer, partial(_replay, service))),
    ]


async def _answer(endpoint: Endpoint, request: Request) -> Response:
    try:
        return await endpoint(request)
    except TurnoutError as error:
        return HTMLResponse(render("error.html", error=error), kind_of(error).http, HEADERS)


async def _page(draw: Callable[[Form], str], request: Request) -> Response:
    body = await request.body()

    def html() -> str:
        posted = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
        return draw(Form(posted or request.query_params))

    return HTMLResponse(await asyncio.to_thread(html), headers=HEADERS)


async def _replay(service: AsyncService, request: Request) -> Response:
    # A link on another site may fill in the form, but not set the server to work.
    own = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    parts = replay_page(service, Form(request.query_params), may_start=own)
    opening = await anext(parts)  # until here, a failure can still have its own status

    async def whole() -> AsyncIterator[str]:
        async with aclosing(parts):
            yield opening
            async for part in parts:
                yield part

    return StreamingResponse(whole(), headers=HEADERS, media_type="text/html")
