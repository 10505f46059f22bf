"""From a request Struct to its answer, in the ways that both transports share."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

from turnout.app import AsyncService
from turnout.app.messages import DecideRequest
from turnout.engine.decision import Decision
from turnout.errors import TurnoutError
from turnout.server.calls import CLASSIFY, LIST_RULE_SETS, Call
from turnout.server.gate import Visit

T = TypeVar("T")

Item = DecideRequest | TurnoutError
Answer = Decision | TurnoutError


def answer(
    service: AsyncService, call: Call, request: Any, deadline: float | None = None
) -> Awaitable[Any]:
    if call is CLASSIFY:
        return service.classify(request, deadline)
    if call is LIST_RULE_SETS:
        return service.list_rule_sets()
    answering: Awaitable[Any] = getattr(service, call.method)(request)
    return answering


async def decide(service: AsyncService, visit: Visit, request: DecideRequest) -> Decision:
    decision = await service.decide(request)
    if visit.span:
        visit.span.describe(request.ruleset, decision)
    return decision


def read_each(read: Callable[[T], DecideRequest], sources: Iterable[T]) -> list[Item]:
    """An item that cannot be read fails alone."""
    items: list[Item] = []
    for source in sources:
        try:
            items.append(read(source))
        except TurnoutError as error:
            items.append(error)
    return items


async def decide_each(service: AsyncService, visit: Visit, items: list[Item]) -> list[Answer]:
    requests = [item for item in items if type(item) is DecideRequest]
    answers = await service.decide_batch(requests)
    if len(requests) < len(items):
        decided = iter(answers)
        answers = [item if isinstance(item, TurnoutError) else next(decided) for item in items]
    for each in answers:
        if not isinstance(each, Decision):
            visit.count(each)
    return answers
