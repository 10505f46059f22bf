"""Commits records to the store, or to the spool while the store cannot take them."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event, Thread
from time import monotonic

from turnout.errors import TurnoutError, Unavailable
from turnout.limits import MIB
from turnout.logs import log
from turnout.traces.batch import Batch
from turnout.traces.database import PROMPT
from turnout.traces.group_commit import GroupCommit
from turnout.traces.records import Record, RulesRecord, to_microseconds
from turnout.traces.spool import Spool, spool_file
from turnout.traces.store import Store

# All in seconds.
DRAIN_INTERVAL = 0.5
DRAIN_PATIENCE = 10.0
PRUNE_INTERVAL = 600.0
SLOW_COMMIT = 0.1
WARY_OF_SLOW_DISK = 10.0

_LARGEST_AT_ONCE = MIB


class Recorder:
    """Once `write` or `commit` returns, the records survive the death of the process."""

    def __init__(
        self, store: Store, spool_dir: Path | None = None, retention: timedelta | None = None
    ) -> None:
        self._store = store
        self._spooling = False
        self._slow_until = 0.0
        self._closed = Event()
        file = spool_file(store.database, spool_dir)
        try:
            store.check()
        except Unavailable as error:
            # A store that was never reached is more likely a typo than an outage.
            if not file.exists():
                raise
            self._start_spooling(error)
        self._spool = Spool(file)
        self._groups = GroupCommit(self._write_at_once, self._write)
        self._drainer = _start(self._drain_until_closed)
        self._pruner = _start(self._prune_until_closed, retention) if retention else None

    def write(self, records: Iterable[Record]) -> None:
        """Commit on the calling thread."""
        self._write(Batch(records))

    def commit(self, records: Iterable[Record]) -> Awaitable[None]:
        """Commit together with the event loop's other callers."""
        return self._groups.add(Batch(records))

    def archived(self, ruleset: str, digest: str) -> RulesRecord | None:
        return self._spool.archived(ruleset, digest) or self._store.archived(ruleset, digest)

    def spool_depth(self) -> int:
        """How many records wait for the store, from every process that shares the spool."""
        return self._spool.depth()

    def close(self) -> None:
        """What is still spooled stays on disk for the next start."""
        self._closed.set()
        self._groups.close()
        for thread in filter(None, (self._drainer, self._pruner)):
            thread.join(PROMPT)
        self._spool.close()

    def _write_at_once(self, batch: Batch) -> bool:
        """Commit only if that takes no wait. It costs less than handing over to a thread."""
        started = monotonic()
        if self._spooling or started < self._slow_until or batch.size > _LARGEST_AT_ONCE:
            return False
        if not self._store.database.commits_at_once():
            return False
        try:
            self._store.writer.append(batch, patience=0)
        except TurnoutError:
            return False
        finally:
            if monotonic() - started > SLOW_COMMIT:
                self._slow_until = monotonic() + WARY_OF_SLOW_DISK
        return True

    def _write(self, batch: Batch) -> None:
        if not self._spooling:
            try:
                self._store.writer.append(batch, PROMPT)
                return
            except TurnoutError as error:
                self._start_spooling(error)
        if not self._drainer.is_alive():  # threads do not survive a fork
            self._drainer = _start(self._drain_until_closed)
        try:
            self._spool.put(batch)
        except TurnoutError as error:
            log.error("no trace can be committed", reason=str(error))
            raise Unavailable("the trace cannot be committed to the store or the spool") from None

    def _start_spooling(self, error: TurnoutError) -> None:
        self._spooling = True
        log.warning("spooling traces until the store is back", reason=str(error))

    def _drain_until_closed(self) -> None:
        while True:
            with suppress(TurnoutError):
                while self._drain_some() and not self._closed.is_set():
                    pass
            if self._closed.wait(DRAIN_INTERVAL):
                return

    def _drain_some(self) -> bool:
        """The store ignores what it already has, so a crash or a second drainer does no harm."""
        batch, last = self._spool.oldest()
        if last or self._spooling:
            self._store.writer.append(batch, DRAIN_PATIENCE)
        if self._spooling:
            self._spooling = False
            log.info("the store is back")
        if last:
            self._spool.discard(last)
        return bool(last)

    def _prune_until_closed(self, retention: timedelta) -> None:
        while not self._closed.is_set():
            try:
                for _ in self._store.writer.prune(to_microseconds(datetime.now(UTC) - retention)):
                    if self._closed.is_set():
                        return
            except TurnoutError as error:
                log.warning("old runs were not pruned", reason=str(error))
            self._closed.wait(min(PRUNE_INTERVAL, retention.total_seconds()))


def _start(work: Callable[..., None], *arguments: object) -> Thread:
    thread = Thread(target=work, args=arguments, name="turnout-recorder", daemon=True)
    thread.start()
    return thread
