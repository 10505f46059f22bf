"""Spreads the partitions of a replay over processes or a Dask cluster, and adds up the tallies."""

import math
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from functools import partial
from importlib import import_module

from turnout.errors import InvalidRequest, Unavailable
from turnout.extras import needs_extra
from turnout.replay.partition import Job, replay_partition, router_for
from turnout.replay.report import Change, Progress, Report
from turnout.replay.tally import LISTED_RUNS, Tally
from turnout.traces import open_store

PARTITION_SIZE = 25_000
SCHEDULER_TIMEOUT_SECONDS = 10

Task = Callable[[], Tally]


def replay(
    job: Job,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    on_divergence: Callable[[Change], object] | None = None,
    partition_size: int = PARTITION_SIZE,
) -> Generator[Progress | Report]:
    """Yield progress, then the report. By default every core works.

    The report lists only the first changed runs. `on_divergence` is called for every one.
    """
    if job.since and job.until and job.since > job.until:
        raise InvalidRequest("the time range ends before it starts")
    with open_store(job.store, create=False) as store:
        partitions = store.partitions(job.ruleset, job.since, job.until, partition_size)
    total = sum(partition.count for partition in partitions)
    yield Progress(0, total, 0)

    tally = Tally()
    listed = math.inf if on_divergence else LISTED_RUNS
    # Made as they are needed, so that no more divergences are described once the list is full.
    tasks = (
        partial(replay_partition, job, listed - len(tally.divergences), each) for each in partitions
    )
    workers = min(workers or cores(), len(partitions))
    with closing(_tallies(tasks, workers, scheduler)) as parts:
        for part in parts:
            if on_divergence:
                for divergence in part.divergences:
                    on_divergence(divergence)
            tally.add(part)
            yield Progress(sum(tally.decisions.values()), total, tally.changes.total())
    yield tally.report(router_for(job).ruleset)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _tallies(tasks: Iterable[Task], workers: int, scheduler: str | None) -> Generator[Tally]:
    """The tally of each partition, in order."""
    if workers <= 1 and not scheduler:
        yield from (task() for task in tasks)
        return
    with _cluster(scheduler) if scheduler else _pool(workers) as (executor, width):
        # Few enough at a time that finished tallies cannot pile up behind a slow partition.
        pending: deque[Future[Tally]] = deque()
        for task in tasks:
            pending.append(executor.submit(task))
            if len(pending) >= 2 * width:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def _pool(workers: int) -> Iterator[tuple[Executor, int]]:
    # Not forked: the caller may have threads, and open connections to the store.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield pool, workers
    except BrokenProcessPool as error:
        raise Unavailable("a replay process was killed; try again with fewer workers") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


@contextmanager
def _cluster(scheduler: str) -> Iterator[tuple[Executor, int]]:
    with needs_extra("dask", "Replay on a cluster"):
        distributed = import_module("distributed")

    try:
        client = distributed.Client(
            scheduler, timeout=SCHEDULER_TIMEOUT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise Unavailable(f"cannot reach a Dask scheduler at `{scheduler}`") from error
    with client:
        threads = sum(client.nthreads().values())
        try:
            yield client.get_executor(pure=False), max(threads, cores())
        except (distributed.KilledWorker, CancelledError) as error:
            raise Unavailable("the Dask cluster lost a part of the replay") from error
