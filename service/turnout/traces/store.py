"""The trace store: one implementation over SQLite and PostgreSQL."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Self

from msgspec import Struct

from turnout.errors import NotFound, SetupError
from turnout.traces import partitions, schema
from turnout.traces.batch import Batch
from turnout.traces.database import PATIENT, Database
from turnout.traces.forks import Fork, decode_fork
from turnout.traces.partitions import Partition
from turnout.traces.records import (
    ClassificationRecord,
    DecisionRecord,
    Record,
    RulesRecord,
    RunRecord,
    decode_rules,
    decode_run_record,
    to_microseconds,
)
from turnout.traces.search import RunFilter, RunPage, Where, find_runs, matching
from turnout.traces.sqlite import SQLite
from turnout.traces.writer import Writer


class Traffic(Struct):
    fork: Fork
    count: int


class Store:
    """Every call blocks, may come from any thread, and raises `Unavailable` if it is down."""

    def __init__(self, database: Database) -> None:
        self.name = database.name  # holds no password
        self.database = database
        self.writer = Writer(database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def check(self) -> None:
        self.database.query("SELECT 1")

    def append(self, records: Iterable[Record]) -> int:
        """Commit the records, and return how many of the runs' records were new."""
        return self.writer.append(Batch(records), PATIENT)

    def prune(self, before: datetime) -> int:
        """Remove every run whose last record is older, and return how many there were."""
        return sum(self.writer.prune(to_microseconds(before)))

    def run(self, run_id: str) -> list[RunRecord]:
        if records := list(self._records(Where().add("run_id = ?", run_id))):
            return records
        raise NotFound(f"there is no run `{run_id}` in the store")

    def last_version(self, run_id: str) -> tuple[str, str] | None:
        """The rule set and digest of a run's latest decision."""
        rows = self.database.query(
            """SELECT turnout_forks.body FROM turnout_records JOIN turnout_forks
            ON turnout_forks.id = fork WHERE run_id = ? AND kind = 'decision'
            ORDER BY +at DESC, +seq DESC LIMIT 1""",
            [run_id],
        )
        fork = decode_fork(rows[0][0]) if rows else None
        return (fork.ruleset, fork.digest) if fork else None

    def runs(self, wanted: RunFilter, limit: int = 50, page_token: str = "") -> RunPage:
        """Newest first."""
        return find_runs(self.database, wanted, limit, page_token)

    def records(self, wanted: RunFilter) -> Iterator[RunRecord]:
        """Every record of the matching runs, run by run."""
        where, found = Where(), matching(wanted, by_time=not wanted.run_prefix)
        if found.parameters:
            runs = f"SELECT run_id FROM turnout_records WHERE {found.sql}"
            where.add(f"run_id IN ({runs})", *found.parameters)
        return self._records(where)

    def traffic(self, ruleset: str) -> list[Traffic]:
        rows = self.database.query(
            """SELECT body, sum(records) FROM turnout_forks JOIN turnout_counts ON fork = id
            WHERE ruleset = ? GROUP BY id HAVING sum(records) > 0 ORDER BY id""",
            [ruleset],
        )
        return [Traffic(decode_fork(body), int(count)) for body, count in rows]

    def partitions(
        self,
        ruleset: str,
        since: datetime | None = None,
        until: datetime | None = None,
        size: int = 50_000,
    ) -> list[Partition]:
        """Parts of about `size` decisions. No run is in two of them."""
        return partitions.split(self.database, ruleset, since, until, size)

    def scan(self, partition: Partition) -> Iterator[DecisionRecord | ClassificationRecord]:
        """Run by run, and each run in order."""
        return partitions.scan(self.database, partition)

    def archived(self, ruleset: str, digest: str) -> RulesRecord | None:
        sql = """SELECT body FROM turnout_versions WHERE ruleset = ? AND digest = ?
            ORDER BY seq LIMIT 1"""
        rows = self.database.query(sql, [ruleset, digest])
        return decode_rules(rows[0][0]) if rows else None

    def archived_versions(self, ruleset: str) -> list[tuple[str, str]]:
        """Each version's label and digest, oldest first."""
        sql = "SELECT version, digest FROM turnout_versions WHERE ruleset = ? ORDER BY seq"
        return self.database.query(sql, [ruleset])

    def archive(self) -> Iterator[RulesRecord]:
        """Every archived version, oldest first."""
        rows = self.database.stream("SELECT body FROM turnout_versions ORDER BY seq")
        return (decode_rules(body) for (body,) in rows)

    def last_good(self, ruleset: str) -> str | None:
        return self._text("SELECT release FROM turnout_last_good WHERE ruleset = ?", ruleset)

    def set_last_good(self, ruleset: str, release: str) -> None:
        sql = """INSERT INTO turnout_last_good VALUES (?, ?)
            ON CONFLICT (ruleset) DO UPDATE SET release = excluded.release"""
        self.database.change(sql, [ruleset, release])

    def cached_answer(self, key: str) -> str | None:
        return self._text("SELECT answer FROM turnout_answers WHERE key = ?", key)

    def cache_answer(self, key: str, answer: str) -> str:
        """Keep the answer unless the key has one, and return the one that is kept."""
        sql = "INSERT INTO turnout_answers VALUES (?, ?) ON CONFLICT DO NOTHING"
        kept = self.database.change(sql, [key, answer])
        return answer if kept else self.cached_answer(key) or answer

    def _text(self, sql: str, key: str) -> str | None:
        rows = self.database.query(sql, [key])
        return rows[0][0] if rows else None

    def _records(self, where: Where) -> Iterator[RunRecord]:
        sql = f"SELECT body FROM turnout_records WHERE {where.sql} ORDER BY run_id, at, seq"
        return (decode_run_record(body) for (body,) in self.database.stream(sql, where.parameters))


def open_store(url: str, *, create: bool = True) -> Store:
    """Without `create` the store must exist, and is never migrated.

    With it, a PostgreSQL server is not called until first use: a `Recorder` can start without it.
    """
    tables = schema.migrate if create else schema.require_current
    if url.startswith(("postgresql://", "postgres://")):
        from turnout.traces.postgres import PostgreSQL

        store = Store(PostgreSQL(url, tables))
        if create:
            return store
    elif (file := url.removeprefix("sqlite:///")) not in (url, "", ":memory:"):
        store = Store(SQLite(Path(file).expanduser(), tables, create=create))
    else:
        # The URL is not quoted, as it may hold a password.
        raise SetupError("the store must be `sqlite:///FILE` or `postgresql://...`")
    store.check()
    return store
