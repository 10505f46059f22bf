"""The replay page. It arrives piece by piece, which shows progress without a script."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from turnout.app import AsyncService
from turnout.app.messages import ReplayRequest
from turnout.errors import TurnoutError
from turnout.server.console.forms import Form
from turnout.server.console.rendering import render
from turnout.server.console.rulesets import chosen

# Users' text is escaped, so only the template can put this on the page.
_STREAMED_PART = "<!-- replay -->"


async def replay_page(service: AsyncService, form: Form, *, may_start: bool) -> AsyncGenerator[str]:
    listed = (await service.list_rule_sets()).rulesets
    info = chosen(listed, form["ruleset"])
    request = ReplayRequest(
        ruleset=info.name,
        against=form["against"],
        since=form.time("since"),
        until=form.time("until"),
    )
    starts = may_start and bool(request.against)
    page = render("replay.html", rulesets=listed, info=info, form=form, starts=starts)
    opening, _, closing = page.partition(_STREAMED_PART)
    yield opening
    if starts:
        async with aclosing(_results(service, request)) as parts:
            async for part in parts:
                yield part
    yield closing


async def _results(service: AsyncService, request: ReplayRequest) -> AsyncGenerator[str]:
    """The style sheet shows only the last of the progress bars, and none once a result follows."""
    yield '<section class="progress card padded" role="status">'
    yield render("replay_progress.html", progress=None)
    try:
        async with aclosing(service.replay(request)) as events:
            async for event in events:
                if event.progress:
                    yield render("replay_progress.html", progress=event.progress)
                else:
                    result = await asyncio.to_thread(
                        render, "report.html", report=event.report, linked=True
                    )
    except TurnoutError as error:
        result = render("refusal.html", error=error)
    yield f"</section>{result}"
