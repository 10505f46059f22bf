"""Records that wait on local disk for the store. Every process on the machine shares one file."""

import os
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from turnout.limits import MIB
from turnout.traces.batch import Batch
from turnout.traces.database import Connection, Database, Row, insert
from turnout.traces.records import RulesRecord, decode, decode_rules
from turnout.traces.sqlite import SQLite

_TAKEN_RECORDS = 1_000
_TAKEN_BYTES = 4 * MIB


def spool_file(store: Database, folder: Path | None) -> Path:
    """Named after the store, so that it is never emptied into another."""
    if isinstance(store, SQLite) and folder is None:
        return Path(f"{store.path}-spool")
    store_name = str(store.path) if isinstance(store, SQLite) else store.name
    name = sha256(os.fsencode(store_name)).hexdigest()[:16]
    return (folder or Path(".turnout")) / f"spool-{name}.db"


def _create_table(_: Database, connection: Connection) -> None:
    # AUTOINCREMENT never gives a number twice, so a slow drainer cannot delete a newer record.
    connection.execute(
        """CREATE TABLE IF NOT EXISTS spool (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT, body BLOB NOT NULL)"""
    )
    connection.execute(
        "CREATE INDEX IF NOT EXISTS versions ON spool (digest) WHERE digest IS NOT NULL"
    )


class Spool:
    def __init__(self, file: Path) -> None:
        self._database = SQLite(file, _create_table, create=True)
        self.depth()

    def put(self, batch: Batch) -> None:
        rows: list[Row] = [(digest, body) for _, digest, _, body in batch.versions]
        rows += [(None, row[-1]) for row in batch.records]
        sql = "INSERT INTO spool (digest, body) VALUES {rows}"
        self._database.transact(lambda connection: insert(connection, sql, rows))

    def oldest(self) -> tuple[Batch, int]:
        """The next batch, and what to `discard` once the store has it: 0 if there is none."""
        batch, last = Batch(), 0
        sql = f"SELECT seq, body FROM spool ORDER BY seq LIMIT {_TAKEN_RECORDS}"
        with closing(self._database.stream(sql)) as rows:
            for seq, body in rows:
                batch.extend(Batch([decode(body)]))
                last = seq
                if batch.size >= _TAKEN_BYTES:
                    break
        return batch, last

    def discard(self, through: int) -> None:
        self._database.change("DELETE FROM spool WHERE seq <= ?", [through])

    def depth(self) -> int:
        # Records leave only from the front, so the numbers have no gaps.
        sql = "SELECT (SELECT max(seq) FROM spool) - (SELECT min(seq) FROM spool) + 1"
        return self._database.query(sql)[0][0] or 0

    def archived(self, ruleset: str, digest: str) -> RulesRecord | None:
        rows = self._database.query("SELECT body FROM spool WHERE digest = ?", [digest])
        versions = (decode_rules(body) for (body,) in rows)
        return next((version for version in versions if version.ruleset == ruleset), None)

    def close(self) -> None:
        self._database.close()
