"""Gathers an event loop's callers into one commit at a time."""

from asyncio import AbstractEventLoop, Future, get_running_loop
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from turnout.traces.batch import Batch

Waiters = list[Future[None]]


class GroupCommit:
    def __init__(
        self, write_at_once: Callable[[Batch], bool], write: Callable[[Batch], None]
    ) -> None:
        self._write_at_once = write_at_once
        self._write = write
        # Its own thread, so that commits never queue behind replays or classifications.
        self._thread = ThreadPoolExecutor(1, "turnout-commit")
        # A loop is listed while it has a commit due or under way.
        self._waiting: dict[AbstractEventLoop, list[tuple[Batch, Future[None]]]] = {}

    def add(self, batch: Batch) -> Future[None]:
        loop = get_running_loop()
        if loop not in self._waiting:
            self._waiting[loop] = []
            loop.call_soon(self._commit, loop)
        committed = loop.create_future()
        self._waiting[loop].append((batch, committed))
        return committed

    def close(self) -> None:
        self._thread.shutdown()

    def _commit(self, loop: AbstractEventLoop) -> None:
        waiting, self._waiting[loop] = self._waiting[loop], []
        group = waiting[0][0]
        for batch, _ in waiting[1:]:
            group.extend(batch)
        answer = partial(self._answer, loop, [committed for _, committed in waiting])
        try:
            if self._write_at_once(group):
                answer(None)
            else:
                writing = loop.run_in_executor(self._thread, self._write, group)
                writing.add_done_callback(lambda done: answer(done.exception()))
        except Exception as error:
            answer(error)

    def _answer(
        self, loop: AbstractEventLoop, waiters: Waiters, error: BaseException | None
    ) -> None:
        for committed in waiters:
            if committed.cancelled():
                continue
            if error is None:
                committed.set_result(None)
            else:
                committed.set_exception(error)
        if self._waiting[loop]:
            loop.call_soon(self._commit, loop)
        else:
            del self._waiting[loop]
