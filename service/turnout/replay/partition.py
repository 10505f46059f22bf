"""The unit of work, the same in this process, in a pool and on a Dask worker."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from itertools import groupby, islice
from operator import attrgetter

from msgspec import Struct

from turnout.engine import Router
from turnout.language import parse
from turnout.language.model import RuleSet
from turnout.replay.answers import ASKS, target
from turnout.replay.history import History
from turnout.replay.judge import Changed, Judge, Reattributed, Undecidable
from turnout.replay.labels import RunLabels, Scanned, was_answered
from turnout.replay.tally import Tally
from turnout.traces import DecisionRecord, Partition, open_store

# Records of one run that are held at a time, so that an endless run cannot fill the memory.
WINDOW = 1_000


class Job(Struct, frozen=True):
    """A replay, in a form that can be sent to another process."""

    store: str
    ruleset: str
    version: str
    source: bytes
    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def of(
        cls,
        candidate: RuleSet,
        store: str,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> "Job":
        return cls(store, candidate.name, candidate.version, candidate.source, since, until)


@lru_cache(maxsize=1)
def router_for(job: Job) -> Router:
    return Router(parse(job.source, name=job.ruleset, version=job.version, file=job.version))


def replay_partition(job: Job, listed_runs: float, partition: Partition) -> Tally:
    router, tally = router_for(job), Tally(listed_runs)
    with open_store(job.store, create=False) as store:
        history = History(store, router.ruleset)
        judge, labels = Judge(router, history), RunLabels(router.ruleset, history)
        for _, records in groupby(store.scan(partition), attrgetter("run_id")):
            _replay_run(records, judge, labels, tally)
    return tally


def _replay_run(records: Iterable[Scanned], judge: Judge, labels: RunLabels, tally: Tally) -> None:
    decided = diverged = ended = False
    while not ended:
        window = list(islice(records, WINDOW))
        ended = len(window) < WINDOW
        labels.start(window)
        for index, record in enumerate(window):
            if type(record) is not DecisionRecord:
                continue
            decided = True
            tally.decisions[record.node, record.version] += 1
            # A question and its labelled repeat are one choice, which the repeat stands for.
            if record.outcome is ASKS and was_answered(window, index, record):
                continue
            verdict = judge.verdict(record, labels)
            if verdict is None or type(verdict) is Reattributed:
                tally.unchanged[record.node, target(record, record.next_node)] += 1
                tally.reattributed += verdict is not None
            elif type(verdict) is Changed:
                tally.count_change(verdict, diverged, judge.describe)
                diverged = True
            elif type(verdict) is Undecidable:
                tally.unknowns[record.node, verdict.cause, verdict.name] += 1
    tally.runs += decided
