"""SQLite in WAL mode. A commit reaches the operating system; a checkpoint reaches the disk."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread
from time import monotonic, sleep
from types import MappingProxyType
from typing import Any

from turnout.errors import NotFound, SetupError, TurnoutError, Unavailable
from turnout.limits import MIB
from turnout.traces.database import PROMPT, Connection, Database, Row, Schema, T

LOG_BYTES = 16 * MIB
# In seconds.
_LOOK_INTERVAL = 0.002
_CHECKPOINT_PATIENCE = 0.25


class _Connection(sqlite3.Connection):
    _patience = PROMPT

    def stream(self, sql: str, parameters: Sequence[Any] = (), /) -> Iterator[Row]:
        return self.execute(sql, parameters)

    def begin(self) -> None:
        self.execute("BEGIN IMMEDIATE")

    def wait_at_most(self, seconds: float) -> None:
        if seconds != self._patience:
            self.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
            self._patience = seconds

    def has_table(self, name: str) -> bool:
        return bool(self.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchall())

    def is_reusable(self) -> bool:
        return not self.in_transaction


class SQLite(Database):
    dialect = MappingProxyType(
        {
            "serial": "INTEGER PRIMARY KEY",
            "text": "TEXT",
            "bytes": "BLOB",
            "compact": "WITHOUT ROWID",
            "lock": "SELECT 1",
        }
    )
    driver_error = sqlite3.Error

    def __init__(self, path: Path, schema: Schema, *, create: bool) -> None:
        super().__init__(str(path), schema)
        self.path = path.resolve()
        self._create = create
        self._log = Path(f"{self.path}-wal")
        self._next_look = 0.0
        self._checkpoint_past = LOG_BYTES
        self._checkpointer: Thread | None = None
        # SQLite's own wait for a lock sleeps by the millisecond.
        self._writing = Lock()

    def transact(self, work: Callable[[Connection], T], patience: float = PROMPT) -> T:
        if not self._writing.acquire(timeout=patience):
            raise Unavailable(f"the store `{self.name}` is busy")
        try:
            result = super().transact(work, patience)
        finally:
            self._writing.release()
        if (now := monotonic()) > self._next_look:
            self._next_look = now + _LOOK_INTERVAL
            self._keep_log_short()
        return result

    def commits_at_once(self) -> bool:
        return bool(self._idle)

    def close(self) -> None:
        if self._checkpointer is not None:
            self._checkpointer.join(PROMPT)
        super().close()

    def _connect(self) -> Connection:
        if self._create:
            self._create_private_file()
        elif not self.path.exists():
            raise NotFound(f"there is no store at `{self.name}`: nothing was recorded there yet")
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode=rw",
            uri=True,
            factory=_Connection,
            timeout=PROMPT,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=256,
        )
        try:
            if self._create:
                _use_log(connection)
            connection.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0;"
                f"PRAGMA journal_size_limit = {LOG_BYTES}"
            )
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _create_private_file(self) -> None:
        """SQLite gives the log the database's permissions."""
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Never open a file that exists: closing it would drop this process's locks on it.
            with suppress(FileExistsError):
                self.path.touch(mode=0o600, exist_ok=False)
            if self.path.is_file() and self.path.stat().st_size == 0:
                self.path.chmod(0o600)
        except OSError as error:
            raise SetupError(f"cannot create `{self.name}`: {error.strerror}") from None

    def _explain(self, error: Exception) -> TurnoutError:
        name = getattr(error, "sqlite_errorname", "")
        lasting = name.startswith(("SQLITE_NOTADB", "SQLITE_CANTOPEN", "SQLITE_READONLY"))
        return (SetupError if lasting else Unavailable)(f"cannot use `{self.name}`: {error}")

    def _keep_log_short(self) -> None:
        """Checkpoint in the background, so that no commit waits for the disk."""
        with suppress(OSError):
            size = self._log.stat().st_size
            if size <= LOG_BYTES:
                self._checkpoint_past = LOG_BYTES
            elif size > self._checkpoint_past:
                if self._checkpointer is not None and self._checkpointer.is_alive():
                    return
                # A long reader holds the log back. Do not try again at every commit.
                self._checkpoint_past = size + LOG_BYTES
                self._checkpointer = Thread(target=self._checkpoint, name="turnout-checkpoint")
                self._checkpointer.start()

    def _checkpoint(self) -> None:
        with suppress(TurnoutError), self.connection(_CHECKPOINT_PATIENCE) as connection:
            # Most of the log is copied beside the writers. They wait only for the rest.
            [(busy, logged, copied)] = connection.execute("PRAGMA wal_checkpoint").fetchall()
            if not busy and copied == logged:
                with self._writing:
                    connection.execute("PRAGMA wal_checkpoint(RESTART)").fetchall()
                    # The first write to a restarted log waits for the disk, so make it here.
                    connection.execute("PRAGMA user_version = 0")


def _use_log(connection: sqlite3.Connection) -> None:
    """Processes that switch a new file to WAL together are refused without the usual wait."""
    deadline = monotonic() + PROMPT
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or monotonic() > deadline:
                raise
            sleep(0.01)
