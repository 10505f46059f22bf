"""What the trace store costs: writing, reading for replay, and the console's queries.

    python -m benchmarks.store [--decisions 1000000] [--store postgresql://...]

Times are this process's CPU, background threads included, but a PostgreSQL server's left out.
Queries also show the time on the clock. A store that is given must be empty.
"""

import asyncio
import random
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec
import uvloop

from turnout.engine import Router
from turnout.language import parse
from turnout.traces import (
    DecisionRecord,
    Masker,
    Recorder,
    RunFilter,
    Store,
    new_id,
    open_store,
    state_of,
    timeline,
)

TIERS = ("free", "silver", "gold", "platinum")
SENTENCE = "The author of this key passage counts every token, and keeps no secret. "


class Workload:
    """Decided requests. Only what the store adds to them is timed."""

    def __init__(self, rules: int, messages: int = 0, **extra: str) -> None:
        table = [
            {
                "id": f"rule-{n}",
                "at": "START",
                "when": f"intent == 'intent-{n // 4}' and tier == '{TIERS[n % 4]}' and amount > 50",
                "route": f"team-{n % 5}",
            }
            for n in range(rules)
        ]
        nodes = {"START": "team-0"} | {f"team-{n}": "END" for n in range(5)}
        source = msgspec.json.encode({"nodes": nodes, "rules": table})
        router = Router(parse(source, name="table", version="1.0.0", file="table.json"))
        self._masker = Masker(router.ruleset)
        self._random = random.Random(0)
        history = {"messages": [{"role": "user", "content": SENTENCE * 8}] * messages}
        states = [
            {
                "intent": f"intent-{self._random.randrange(rules // 4 + 1)}",
                "tier": self._random.choice(TIERS),
                "amount": self._random.randrange(1000),
            }
            | (history if messages else {})
            | extra
            for _ in range(100 if messages else 5_000)
        ]
        self._cases = [(router.decide(state), msgspec.json.encode(state)) for state in states]

    def records(self, count: int, run_id: Callable[[], str] | None = None) -> list[DecisionRecord]:
        now, records = datetime.now(UTC), []
        first = self._random.randrange(len(self._cases) - count + 1)
        for decision, state in self._cases[first : first + count]:
            decision.decision_id = new_id()
            decision.run_id = run_id() if run_id else decision.decision_id
            records.append(self._masker.decision(decision, state, "START", None, {}, "", None, now))
        return records


@contextmanager
def per_decision(what: str, decisions: int) -> Iterator[None]:
    started = time.process_time()
    yield
    print(f"{what:58}{(time.process_time() - started) / decisions * 1e6:9.1f} µs", flush=True)


def time_writes(recorder: Recorder) -> None:
    small, wide = Workload(10), Workload(1_000)
    cases: list[tuple[str, int, Callable[[], list[DecisionRecord]]]] = [
        ("100 a commit, 10 rules", 1_000, partial(small.records, 100)),
        ("100 a commit, 1,000 rules", 1_000, partial(wide.records, 100)),
        (
            "100 a commit, random run ids",
            500,
            partial(small.records, 100, lambda: uuid.uuid4().hex),
        ),
        ("100 a commit, a secret in each", 100, partial(Workload(10, token="s3" * 9).records, 100)),
        ("one a commit, on the calling thread", 5_000, partial(small.records, 1)),
        ("one a commit, 200 KB state", 200, partial(Workload(10, 330).records, 1)),
        ("the same with a secret", 200, partial(Workload(10, 330, token="s3" * 9).records, 1)),
    ]
    for what, commits, records in cases:
        with per_decision(what, commits * len(records())):
            for _ in range(commits):
                recorder.write(records())

    async def callers(count: int, commit: Callable[[list[DecisionRecord]], Any]) -> None:
        async def call() -> None:
            for _ in range(5_000 // count):
                await commit(small.records(1))

        await asyncio.gather(*(call() for _ in range(count)))

    for what, count, commit in (
        ("event loop, one caller", 1, recorder.commit),
        ("the same, were each handed to a thread", 1, partial(asyncio.to_thread, recorder.write)),
        ("event loop, 50 callers", 50, recorder.commit),
    ):
        with per_decision(what, 5_000):
            uvloop.run(callers(count, commit))


def fill(store: Store, decisions: int) -> None:
    """Runs of five decisions, up to this many in all."""
    workload = Workload(100)
    stored = sum(traffic.count for traffic in store.traffic("table"))
    for _ in range(stored, decisions, 1_000):
        run_ids = iter([run_id for run_id in (new_id() for _ in range(200)) for _ in range(5)])
        store.append(workload.records(1_000, run_ids.__next__))


def time_reads(store: Store) -> None:
    total = sum(traffic.count for traffic in store.traffic("table"))
    with per_decision(f"replay: split, read and parse {total:,}", total):
        for partition in store.partitions("table"):
            for record in store.scan(partition):
                assert isinstance(record, DecisionRecord)
                state_of(record)
    first = store.runs(RunFilter())
    run_id, hour_ago = first.runs[0].run_id, datetime.now(UTC) - timedelta(hours=1)
    queries: dict[str, Callable[[], object]] = {
        "traffic of a rule set": lambda: store.traffic("table"),
        "one run": lambda: timeline(store, run_id),
        "runs": lambda: store.runs(RunFilter()),
        "runs, second page": lambda: store.runs(RunFilter(), page_token=first.next_page_token),
        "runs by node and time": lambda: store.runs(RunFilter(node="team-3", since=hour_ago)),
        "runs by a rule that last fired long ago": lambda: store.runs(RunFilter(rule="rule-999")),
        "runs by an outcome that never came": lambda: store.runs(RunFilter(outcome="step_limit")),
        "runs by a long id prefix": lambda: store.runs(RunFilter(run_prefix=run_id[:-1])),
        "runs by a short id prefix": lambda: store.runs(RunFilter(run_prefix=run_id[:1])),
    }
    for what, query in queries.items():
        cpu, clock = time.process_time(), time.perf_counter()
        query()
        cpu, clock = time.process_time() - cpu, time.perf_counter() - clock
        print(f"{what:58}{cpu * 1e3:9.1f} ms ({clock * 1e3:.1f} on the clock)", flush=True)


@click.command(help=__doc__)
@click.option("--decisions", default=1_000_000, help="How large a store to read.")
@click.option("--store", "url", help="A temporary SQLite file if left out.")
def main(decisions: int, url: str | None) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        open_store(url or f"sqlite:///{folder}/traces.db") as store,
    ):
        recorder = Recorder(store, Path(folder))
        time_writes(recorder)
        recorder.close()
        fill(store, decisions)
        time_reads(store)


if __name__ == "__main__":
    main()
