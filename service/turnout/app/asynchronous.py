"""The service for an event loop: commits are shared, and whatever may block goes to a thread."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from time import monotonic
from typing import Any, TypeVar

from turnout.app import messages
from turnout.app.checks import check_batch
from turnout.app.deciding import Round, or_raise
from turnout.app.service import Service, replay_response
from turnout.catalog.catalog import WouldBlock
from turnout.classify import Classifiers
from turnout.engine import Decision
from turnout.errors import TurnoutError

T = TypeVar("T")

# How long a batch keeps the loop before other callers get a turn.
TURN_SECONDS = 0.002


class AsyncService:
    """Each method is that of `Service`. Use it from one event loop."""

    def __init__(self, service: Service) -> None:
        self.blocking = service
        # Three queues, so that slow queries or large drafts never stand before a run's next step.
        self._for_runs = ThreadPoolExecutor(4, "turnout-runs")
        self._for_queries = ThreadPoolExecutor(4, "turnout-queries")
        self._for_drafts = ThreadPoolExecutor(1, "turnout-drafts")

    @property
    def classifiers(self) -> Classifiers:
        return self.blocking.classifying.classifiers

    async def close(self) -> None:
        await asyncio.to_thread(self._close)

    async def decide(self, request: messages.DecideRequest) -> Decision:
        decisions = self.blocking.new_round()
        try:
            answer = decisions.answer(request, False)
        except WouldBlock:
            answer = await _run(self._for_runs, decisions.answer, request, True)
        decision = or_raise(answer)
        await self._commit(decisions)
        return decision

    async def decide_batch(
        self, requests: Sequence[messages.DecideRequest]
    ) -> list[Decision | TurnoutError]:
        check_batch(requests)
        decisions = self.blocking.new_round()
        answers = []
        turn_ends = monotonic() + TURN_SECONDS
        for request in requests:
            if monotonic() > turn_ends:
                await asyncio.sleep(0)
                turn_ends = monotonic() + TURN_SECONDS
            try:
                answers.append(decisions.answer(request, False))
            except WouldBlock:
                answers.append(await _run(self._for_runs, decisions.answer, request, True))
        await self._commit(decisions)
        return answers

    async def try_decide(self, request: messages.DecideRequest) -> Decision:
        return await _run(self._for_queries, self.blocking.try_decide, request)

    async def classify(
        self, request: messages.ClassifyRequest, timeout: float | None = None
    ) -> messages.ClassifyResponse:
        return await asyncio.wrap_future(self.blocking.submit_classification(request, timeout))

    async def record_step(self, request: messages.RecordStepRequest) -> messages.RecordStepResponse:
        record_of = self.blocking.steps.record_of
        try:
            record = record_of(request, False)
        except WouldBlock:
            record = await _run(self._for_runs, record_of, request, True)
        await self.blocking.recorder.commit([record])
        return messages.RecordStepResponse(record.step_id)

    async def get_run(self, request: messages.GetRunRequest) -> messages.GetRunResponse:
        return await _run(self._for_queries, self.blocking.get_run, request)

    async def list_runs(self, request: messages.ListRunsRequest) -> messages.ListRunsResponse:
        return await _run(self._for_queries, self.blocking.list_runs, request)

    async def replay(
        self, request: messages.ReplayRequest
    ) -> AsyncGenerator[messages.ReplayResponse]:
        arguments = await _run(self._for_drafts, self.blocking.replay_arguments, request)
        async with aclosing(self.blocking.replays.run(*arguments)) as events:
            async for event in events:
                yield replay_response(event)

    async def list_rule_sets(self) -> messages.ListRuleSetsResponse:
        return self.blocking.list_rule_sets()

    async def describe_rule_set(
        self, request: messages.DescribeRuleSetRequest
    ) -> messages.DescribeRuleSetResponse:
        return await _run(self._for_queries, self.blocking.describe_rule_set, request)

    async def check_rule_set(
        self, request: messages.CheckRuleSetRequest
    ) -> messages.CheckRuleSetResponse:
        return await _run(self._for_drafts, self.blocking.check_rule_set, request)

    async def _commit(self, decisions: Round) -> None:
        if decisions.records:
            await self.blocking.recorder.commit(decisions.records)
            self.blocking.observer.decided(decisions.records)

    def _close(self) -> None:
        for pool in (self._for_runs, self._for_queries, self._for_drafts):
            pool.shutdown(cancel_futures=True)
        self.blocking.close()


def _run(pool: ThreadPoolExecutor, work: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
    return asyncio.get_running_loop().run_in_executor(pool, work, *arguments)
