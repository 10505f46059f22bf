"""Splits a rule set's runs into parts that separate processes or machines read for themselves."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

from msgspec import Struct, json

from turnout.traces.database import PATIENT, Database
from turnout.traces.records import (
    ClassificationRecord,
    DecisionRecord,
    from_microseconds,
)
from turnout.traces.search import RunFilter, matching

_decode = json.Decoder(DecisionRecord | ClassificationRecord).decode


class Partition(Struct, frozen=True):
    """The runs from `first_run` up to, but not including, `end_run`."""

    wanted: RunFilter
    count: int  # of decisions: an even share of the exact total
    first_run: str = ""
    end_run: str | None = None


def split(
    database: Database, ruleset: str, since: datetime | None, until: datetime | None, size: int
) -> list[Partition]:
    [(latest, stored)] = database.query(
        """SELECT (SELECT max(at) FROM turnout_records), sum(records) FROM turnout_counts"""
    )
    if latest is None:
        return []
    # What is recorded from now on is left out.
    end = from_microseconds(latest + 1)
    wanted = RunFilter(ruleset=ruleset, since=since, until=min(until or end, end))
    where = matching(wanted, kinds=("decision",))
    [(total,)] = database.query(
        f"SELECT count(*) FROM turnout_records WHERE {where.sql}", where.parameters, PATIENT
    )
    if total <= size:
        return [Partition(wanted, total)] if total else []
    edges = ["", *_every_nth_run(database, max(1, int(stored) * size // total))]
    shares = pairwise(total * index // len(edges) for index in range(len(edges) + 1))
    return [
        Partition(wanted, after - before, first, end_run)
        for (before, after), first, end_run in zip(shares, edges, [*edges[1:], None], strict=True)
    ]


def scan(database: Database, part: Partition) -> Iterator[DecisionRecord | ClassificationRecord]:
    where = matching(part.wanted, by_time=False, kinds=("decision", "classification"))
    if part.first_run:
        where.add("run_id >= ?", part.first_run)
    if part.end_run is not None:
        where.add("run_id < ?", part.end_run)
    elif not part.first_run:
        # The only partition may be a small part of a large store.
        found = matching(part.wanted)
        runs = f"SELECT run_id FROM turnout_records WHERE {found.sql}"
        where.add(f"run_id IN ({runs})", *found.parameters)
    rows = database.stream(
        f"SELECT body FROM turnout_records WHERE {where.sql} ORDER BY run_id, at, seq",
        where.parameters,
    )
    return (_decode(body) for (body,) in rows)


def _every_nth_run(database: Database, records: int) -> Iterator[str]:
    """Reads the index alone, whatever the states weigh."""
    sql = "SELECT run_id FROM turnout_records WHERE run_id > ? ORDER BY run_id LIMIT 1 OFFSET ?"
    run_id = ""
    while found := database.query(sql, [run_id, records], PATIENT):
        [(run_id,)] = found
        yield run_id
