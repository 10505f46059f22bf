"""A run's records in order, each decision explained by the version that made it."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from typing import Any

from msgspec import Struct

from turnout import language
from turnout.engine import Decision, Line, Router
from turnout.errors import TurnoutError
from turnout.traces.jsonl import as_json
from turnout.traces.masking import state_of
from turnout.traces.records import DecisionRecord, RunRecord
from turnout.traces.store import Store


class Event(Struct):
    record: RunRecord
    explanation: str = ""  # the whole of it, as text
    lines: list[Line] = []  # empty where the rules could not be followed again

    def as_json(self) -> dict[str, Any]:
        """The record as it is exported, and its explanation if it has one."""
        return as_json(self.record) | (
            {"explanation": self.explanation} if self.explanation else {}
        )


def timeline(store: Store, run_id: str, *, explain: bool = True) -> list[Event]:
    records = store.run(run_id)
    return explained(store, records) if explain else [Event(record) for record in records]


def explained(store: Store, records: Iterable[RunRecord]) -> list[Event]:
    router_for = cache(partial(_archived_router, store))
    return [
        _explained(record, router_for) if isinstance(record, DecisionRecord) else Event(record)
        for record in records
    ]


def _explained(record: DecisionRecord, router_for: Callable[..., Router | None]) -> Event:
    router = router_for(record.ruleset, record.version, record.digest)
    if router is None:
        return _as_recorded(record, "the store has no copy of this version that loads")
    try:
        again = router.explain(
            state_of(record), record.node, record.path, record.labels, record.now or record.time
        )
    except TurnoutError as error:
        return _as_recorded(record, str(error))
    if _agrees(again.decision, record):
        return Event(record, str(again), again.lines)
    needed = [problem.path for problem in again.decision.problems if problem.got == "masked"]
    if needed:
        return _as_recorded(record, f"it rests on masked values: {', '.join(needed)}")
    return _as_recorded(record, "the recorded request does not lead to the recorded answer")


def _agrees(decision: Decision, record: DecisionRecord) -> bool:
    answer = (decision.outcome, decision.node, decision.rule)
    return answer == (record.outcome, record.next_node, record.rule)


def _as_recorded(record: DecisionRecord, why: str) -> Event:
    way = f"{record.node} -> {record.next_node or record.outcome}"
    fired = [f"  fired: {', '.join(record.fired)}"] if record.fired else []
    lines = [f"{record.ruleset} {record.version}   {way}", *fired, f"  not explained, as {why}"]
    return Event(record, "\n".join(lines))


def _archived_router(store: Store, name: str, version: str, digest: str) -> Router | None:
    archived = store.archived(name, digest)
    return _router(name, version, archived.source) if archived else None


@lru_cache(maxsize=8)
def _router(name: str, version: str, source: str) -> Router | None:
    try:
        ruleset = language.parse(source.encode(), name=name, version=version, file=version)
    except language.RuleError:
        return None
    return Router(ruleset, "interpreter")
