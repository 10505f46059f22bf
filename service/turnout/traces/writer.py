"""Adds batches to the store and removes runs, keeping the counts exact in the same transaction."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from operator import itemgetter

from msgspec import json
from msgspec.structs import asdict

from turnout.traces.batch import Batch, RecordRow
from turnout.traces.database import PATIENT, Connection, Database, in_statements, insert, marks
from turnout.traces.forks import fork_id, fork_of, fork_row, hash64
from turnout.traces.records import decode_run_record

_ADD_RECORDS = """INSERT INTO turnout_records (run_id, id, twin, at, fork, body)
    VALUES {rows} ON CONFLICT DO NOTHING"""
_ADD_VERSIONS = """INSERT INTO turnout_versions (ruleset, digest, version, body)
    VALUES {rows} ON CONFLICT DO NOTHING"""
_ADD_FORKS = "INSERT INTO turnout_forks VALUES {rows} ON CONFLICT DO NOTHING"
_ADD_COUNTS = """INSERT INTO turnout_counts VALUES {rows} ON CONFLICT (fork, lane)
    DO UPDATE SET records = turnout_counts.records + excluded.records"""
_STORED = """SELECT run_id, id, twin, body FROM (VALUES {rows}) AS wanted
    CROSS JOIN turnout_records WHERE run_id = column1 AND id = column2 AND twin = column3"""

# Writers count in different rows, so that on PostgreSQL they seldom wait for each other.
_LANES = 16
_KNOWN_FORKS = 100_000
_RUNS_PER_PRUNE = 500

_fork = itemgetter(4)


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known_forks: set[int] = set()

    def append(self, batch: Batch, patience: float) -> int:
        """Commit the batch, and return how many of its run records were new."""
        counts = self._database.transact(partial(self._add, batch), patience)
        if len(self._known_forks) > _KNOWN_FORKS:
            self._known_forks = set()
        self._known_forks.update(counts)
        return sum(counts.values())

    def prune(self, before: int) -> Iterator[int]:
        """Remove the runs whose last record is older, a few a transaction. Yields their number."""
        at, run_id = -(2**63), ""
        while True:
            old = self._database.query(
                """SELECT at, run_id FROM turnout_records
                WHERE at >= ? AND (at > ? OR run_id > ?) AND at < ? ORDER BY at, run_id LIMIT ?""",
                [at, at, run_id, before, _RUNS_PER_PRUNE],
                PATIENT,
            )
            if not old:
                return
            at, run_id = old[-1]
            run_ids = {run_id for _, run_id in old}
            yield self._database.transact(partial(_remove_if_over, run_ids, before), PATIENT)

    def _add(self, batch: Batch, connection: Connection) -> dict[int, int]:
        """Returns how many records each fork has gained."""
        rows = batch.records
        # Ids seldom repeat, so insert first and look only when one did.
        while insert(connection, _ADD_RECORDS, rows) < len(rows):
            connection.execute("ROLLBACK")
            connection.begin()
            rows = _unstored(connection, batch.records)
        if batch.versions:
            insert(connection, _ADD_VERSIONS, batch.versions)
        counts = Counter(map(_fork, rows)) if len(rows) != 1 else {_fork(rows[0]): 1}
        if not self._known_forks.issuperset(counts):
            self._add_forks(connection, rows)
        _count(connection, counts)
        return counts

    def _add_forks(self, connection: Connection, rows: list[RecordRow]) -> None:
        bodies = {_fork(row): row[-1] for row in rows if _fork(row) not in self._known_forks}
        forks = (fork_of(decode_run_record(body)) for body in bodies.values())
        insert(connection, _ADD_FORKS, [fork_row(fork) for fork in sorted(forks, key=fork_id)])


def _remove_if_over(run_ids: set[str], before: int, connection: Connection) -> int:
    removed = connection.execute(
        f"""DELETE FROM turnout_records WHERE run_id IN (
            SELECT run_id FROM turnout_records WHERE run_id IN {marks(len(run_ids))}
            GROUP BY run_id HAVING max(at) < ?)
        RETURNING run_id, fork""",
        [*run_ids, before],
    ).fetchall()
    forks = Counter(fork for _, fork in removed)
    _count(connection, {fork: -records for fork, records in forks.items()})
    return len({run_id for run_id, _ in removed})


def _count(connection: Connection, changes: Mapping[int, int]) -> None:
    lane = os.getpid() % _LANES
    # In one order everywhere, or two writers could each hold a row that the other needs.
    insert(connection, _ADD_COUNTS, [(fork, lane, changes[fork]) for fork in sorted(changes)])


def _unstored(connection: Connection, rows: list[RecordRow]) -> list[RecordRow]:
    """Drop the retries. A different record with a used id becomes a twin, so none is lost."""
    contents = [_content_hash(row[-1]) for row in rows]
    keys = {(*row[:2], twin) for row, own in zip(rows, contents, strict=True) for twin in (0, own)}
    stored = {
        (run_id, own_id, twin): twin or _content_hash(body)
        for statement in in_statements(_STORED, list(keys))
        for run_id, own_id, twin, body in connection.stream(*statement)
    }
    unstored = []
    for (run_id, own_id, _, at, fork, body), content in zip(rows, contents, strict=True):
        first = stored.get((run_id, own_id, 0))
        twin = 0 if first is None else content
        if first != content and (run_id, own_id, twin) not in stored:
            stored[run_id, own_id, twin] = content
            unstored.append((run_id, own_id, twin, at, fork, body))
    return unstored


def _content_hash(body: bytes) -> int:
    """Equal for a record and its retry, whatever their times, spacing and order of keys."""
    content = json.decode(json.encode(asdict(decode_run_record(body))))
    for varying in ("time", "now", "masked"):
        content.pop(varying, None)
    return hash64(json.encode(content, order="sorted")) | 1
