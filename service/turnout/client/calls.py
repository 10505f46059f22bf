"""Each call of the service, with its deadline and its retries."""

import random
from collections.abc import Callable, Iterable
from contextlib import aclosing
from datetime import datetime
from time import monotonic
from typing import Any, Self, Unpack

from msgspec import Raw

from turnout.app import messages
from turnout.app.messages import checked
from turnout.client.options import BatchItem, Deadlines, DecideOptions, RunFilter
from turnout.client.pace import Pace
from turnout.client.run import AsyncRun, Position
from turnout.client.transport import Transport
from turnout.engine import Decision, encode_state
from turnout.errors import InvalidRequest, Overloaded, TurnoutError, Unavailable
from turnout.language.model import START
from turnout.replay.report import Progress, Report
from turnout.traces.ids import new_id

TIMEOUT = 10.0
CLASSIFY_TIMEOUT = 30.0
FIRST_PAUSE = 0.05
LONGEST_PAUSE = 1.0


class AsyncClient:
    """Made by `connect_async` or `embed_async`. Share one within an event loop."""

    def __init__(self, transport: Transport, pace: Pace, deadlines: Deadlines) -> None:
        self.pace = pace
        self._transport = transport
        self._closed = False
        self._timeout = deadlines.get("timeout", TIMEOUT)
        self._classify_timeout = deadlines.get("classify_timeout", CLASSIFY_TIMEOUT)

    def start(self, ruleset: str, *, version: str = "", run_id: str = "") -> AsyncRun:
        """A new run, at START. Nothing is sent until its first decision."""
        run_id = run_id or new_id()
        return self.resume(
            Position(
                ruleset=ruleset, run_id=run_id, version=version, path=[], node=START, branches=[]
            )
        )

    def resume(self, position: Position) -> AsyncRun:
        """The run whose `position` was saved, here or in another process."""
        return AsyncRun(self, position)

    async def decide(self, ruleset: str, state: Any, **options: Unpack[DecideOptions]) -> Decision:
        """One decision, just as the router gives it. A run does the rest of the work."""
        decision: Decision = await self._call("decide", _request(ruleset, state, **options))
        return decision

    async def decide_batch(self, items: Iterable[BatchItem]) -> list[Decision | TurnoutError]:
        """Many decisions in one commit. An item that the service refuses is its error."""
        requests = [_request(**item) for item in items]
        answers: list[Decision | TurnoutError] = await self._call("decide_batch", requests)
        return answers

    async def classify(
        self, ruleset: str, classifier: str, text: str, *, version: str = "", run_id: str = ""
    ) -> messages.ClassifyResponse:
        """One label for a text. If the model fails, the label is empty and `status` says why."""
        request = checked(
            messages.ClassifyRequest,
            ruleset=ruleset,
            version=version,
            classifier=classifier,
            text=text,
            run_id=run_id,
        )
        response: messages.ClassifyResponse = await self._call(
            "classify", request, self._classify_timeout
        )
        return response

    async def record_step(self, request: messages.RecordStepRequest) -> None:
        await self._call("record_step", request)

    async def get_run(self, run_id: str, *, explain: bool = False) -> messages.GetRunResponse:
        """A run's decisions, classifications and steps, in order."""
        request = checked(messages.GetRunRequest, run_id=run_id, explain=explain)
        response: messages.GetRunResponse = await self._call("get_run", request)
        return response

    async def list_runs(self, **filters: Unpack[RunFilter]) -> messages.ListRunsResponse:
        """One page of runs, newest first."""
        request = checked(messages.ListRunsRequest, **filters)
        response: messages.ListRunsResponse = await self._call("list_runs", request)
        return response

    async def replay(
        self,
        ruleset: str,
        *,
        against: str = "",
        source: str = "",
        since: datetime | None = None,
        until: datetime | None = None,
        on_progress: Callable[[Progress], object] | None = None,
    ) -> Report:
        """Decide the recorded runs again, under a version or a rule file's text. No deadline."""
        request = checked(
            messages.ReplayRequest,
            ruleset=ruleset,
            against=against,
            source=source,
            since=since,
            until=until,
        )
        report = None
        async with aclosing(self._transport.replay(request)) as events:
            async for event in events:
                report = event.report
                if event.progress and on_progress:
                    on_progress(event.progress)
        if report is None:
            raise Unavailable("the replay ended without a report")
        return report

    async def list_rule_sets(self) -> list[messages.RuleSetInfo]:
        """Every rule set, with its versions and load errors."""
        response: messages.ListRuleSetsResponse = await self._call("list_rule_sets", None)
        return response.rulesets

    async def describe_rule_set(
        self, ruleset: str, *, version: str = ""
    ) -> messages.DescribeRuleSetResponse:
        """One version's inputs, nodes, classifiers and rules."""
        request = checked(messages.DescribeRuleSetRequest, ruleset=ruleset, version=version)
        response: messages.DescribeRuleSetResponse = await self._call("describe_rule_set", request)
        return response

    async def check_rule_set(self, source: str) -> messages.CheckRuleSetResponse:
        """Whether a rule file with this text would go live."""
        request = checked(messages.CheckRuleSetRequest, source=source)
        response: messages.CheckRuleSetResponse = await self._call("check_rule_set", request)
        return response

    async def close(self) -> None:
        self._closed = True
        await self._transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(self, method: str, request: Any, timeout: float | None = None) -> Any:
        """Each attempt sends the same ids, so a retry never stores a second trace."""
        if self._closed:
            raise InvalidRequest("the client is closed")
        remaining = timeout or self._timeout
        deadline = monotonic() + remaining
        pause = FIRST_PAUSE
        while True:
            try:
                return await self._transport.call(method, request, remaining)
            except (Unavailable, Overloaded):
                # The next attempt needs time of its own, or a timeout would hide this error.
                if deadline - monotonic() < 2 * pause:
                    raise
            await self.pace.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, LONGEST_PAUSE)
            remaining = deadline - monotonic()


def _request(ruleset: str, state: Any, **options: Any) -> messages.DecideRequest:
    if isinstance(now := options.get("now"), datetime):
        options["now"] = now.isoformat()
    request = checked(messages.DecideRequest, ruleset=ruleset, **options)
    request.state = Raw(encode_state(state))
    request.decision_id = request.decision_id or new_id()
    return request
