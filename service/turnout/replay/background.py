"""Replays for a running service: in other processes, at the lowest priority, easy to cancel."""

import asyncio
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from subprocess import PIPE
from typing import IO

from turnout.errors import Overloaded, TurnoutError, Unavailable
from turnout.language.model import RuleSet
from turnout.replay.partition import Job
from turnout.replay.report import Progress, Report
from turnout.replay.runner import cores, replay

CONCURRENT_REPLAYS = 2
# A container sees every core of its host, and each worker costs it memory.
MOST_WORKERS = 4
LOWEST_PRIORITY = 19
# Warnings are off, or a cancelled pool would write one into the service's log.
CHILD = (sys.executable, "-P", "-Wignore", "-c", f"from {__name__} import main; main()")


class Replays:
    """Each way to run one yields progress, then the report. Closing it ends the processes."""

    def __init__(self, store_url: str) -> None:
        self._store_url = store_url
        self._slots = threading.Semaphore(CONCURRENT_REPLAYS)

    async def run(
        self, candidate: RuleSet, since: datetime | None = None, until: datetime | None = None
    ) -> AsyncGenerator[Progress | Report]:
        with self._child(Job.of(candidate, self._store_url, since, until)) as events:
            while event := await asyncio.to_thread(next, events, None):
                yield event

    def run_blocking(
        self, candidate: RuleSet, since: datetime | None = None, until: datetime | None = None
    ) -> Generator[Progress | Report]:
        with self._child(Job.of(candidate, self._store_url, since, until)) as events:
            yield from events

    @contextmanager
    def _child(self, job: Job) -> Iterator[Iterator[Progress | Report]]:
        if not self._slots.acquire(blocking=False):
            raise Overloaded(f"{CONCURRENT_REPLAYS} replays are running already")
        with ExitStack() as cleanup:
            cleanup.callback(self._slots.release)
            # A group, not a session: Linux shares the CPU among sessions whatever their priority.
            child = subprocess.Popen(CHILD, stdin=PIPE, stdout=PIPE, process_group=0)
            cleanup.callback(_end, child)
            os.setpriority(os.PRIO_PROCESS, child.pid, LOWEST_PRIORITY)
            assert child.stdin and child.stdout
            yield _converse(job, child.stdin, child.stdout)


def _end(child: "subprocess.Popen[bytes]") -> None:
    def reap() -> None:
        with suppress(BrokenPipeError), child:
            child.wait()

    with suppress(OSError):
        os.killpg(child.pid, signal.SIGTERM)
    # On a busy machine, a process of the lowest priority is slow even to die.
    threading.Thread(target=reap, daemon=True).start()


def _converse(job: Job, requests: IO[bytes], replies: IO[bytes]) -> Iterator[Progress | Report]:
    try:
        # By pipe, since a store's URL may hold a password and arguments are public.
        pickle.dump(job, requests)
        requests.flush()
        event = None
        while not isinstance(event, Report):
            event = pickle.load(replies)
            if isinstance(event, TurnoutError):
                raise event
            yield event
    except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
        raise Unavailable("the replay's process ended early") from error


def main() -> None:
    """The child. If the service dies, the next write fails and ends the replay."""

    def send(event: Progress | Report | TurnoutError) -> None:
        pickle.dump(event, sys.stdout.buffer)
        sys.stdout.flush()

    try:
        for event in replay(pickle.load(sys.stdin.buffer), workers=min(cores(), MOST_WORKERS)):
            send(event)
    except TurnoutError as error:
        send(error)
