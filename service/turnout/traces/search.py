"""Finds runs, and sums each one up without reading its states."""

import re
from collections.abc import Iterable
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from turnout.engine.decision import Outcome
from turnout.errors import InvalidRequest
from turnout.language.model import START
from turnout.traces.database import PATIENT, Database, Row, marks
from turnout.traces.forks import FAILED_STEP, Fork, decode_fork, name_list
from turnout.traces.records import from_microseconds, to_microseconds

LARGEST_PAGE = 1_000
# Up to this many records, a run id's prefix narrows a search faster than time does.
_FEW_RECORDS = 5_000
_LAST_CHARACTER = "\U0010ffff"


class RunFilter(Struct, frozen=True, kw_only=True):
    """Runs with a record that meets every condition. `until` is exclusive."""

    ruleset: str = ""
    node: str = ""  # decided at, chosen, or reported as a step
    rule: str = ""  # anything in `fired`
    outcome: str = ""
    since: datetime | None = None
    until: datetime | None = None
    run_prefix: str = ""


class RunSummary(Struct, kw_only=True):
    run_id: str
    ruleset: str = ""
    version: str = ""
    started_at: datetime
    updated_at: datetime
    path: list[str] = []  # the nodes that it was sent to
    outcome: str = ""  # of its last decision
    decisions: int = 0
    failed: bool = False  # a step reported an error


class RunPage(Struct):
    runs: list[RunSummary]
    next_page_token: str = ""


class Where:
    """Conditions on the records table, and their parameters."""

    def __init__(self) -> None:
        self.sql = "1 = 1"
        self.parameters: list[Any] = []

    def add(self, condition: str, *parameters: Any) -> "Where":
        self.sql += f" AND {condition}"
        self.parameters += parameters
        return self


def matching(wanted: RunFilter, *, by_time: bool = True, kinds: tuple[str, ...] = ()) -> Where:
    """For the index by time, or else by run. A unary plus or IS TRUE hides the other one."""
    forks = Where()
    if kinds:
        forks.add(f"kind IN {marks(len(kinds))}", *kinds)
    for column, value in (("ruleset", wanted.ruleset), ("outcome", wanted.outcome)):
        if value:
            forks.add(f"{column} = ?", value)
    for column, value in (("nodes", wanted.node), ("rules", wanted.rule)):
        if value:
            # "Contains", in the one spelling that both databases know.
            forks.add(f"replace({column}, ?, '') <> {column}", name_list([value]))
    where = Where()
    if forks.parameters:
        ids = f"(SELECT id FROM turnout_forks WHERE {forks.sql})"
        # EXISTS is settled once, which saves work where nothing can match. IS TRUE keeps
        # PostgreSQL from making a join, which it would apply after the dearer conditions.
        where.add(f"EXISTS {ids} AND (fork IN {ids}) IS TRUE", *forks.parameters * 2)
    for comparison, time in ((">=", wanted.since), ("<", wanted.until)):
        if time is not None:
            where.add(f"{'at' if by_time else '+at'} {comparison} ?", to_microseconds(time))
    if prefix := wanted.run_prefix:
        between = "run_id BETWEEN ? AND ?"
        where.add(f"({between}) IS TRUE" if by_time else between, prefix, prefix + _LAST_CHARACTER)
    return where


def find_runs(database: Database, wanted: RunFilter, limit: int, page_token: str) -> RunPage:
    """Runs rank by their first matching record, so later ones never move them between pages."""
    if not 0 < limit <= LARGEST_PAGE:
        raise InvalidRequest(f"a page holds 1 to {LARGEST_PAGE} runs")
    by_time = not (wanted.run_prefix and _has_few_records(database, wanted.run_prefix))
    at = "at" if by_time else "+at"
    where = matching(wanted, by_time=by_time)
    if page_token:
        last_at, last_seq = _read_token(page_token)
        where.add(f"{at} <= ? AND (+at < ? OR seq < ?)", last_at, last_at, last_seq)
    earlier = matching(replace(wanted, run_prefix=""), by_time=False)
    found = database.query(
        f"""SELECT run_id, at, seq FROM turnout_records AS found WHERE {where.sql} AND (
            SELECT 1 FROM turnout_records WHERE run_id = found.run_id AND {earlier.sql}
            AND (+at, +seq) < (found.at, found.seq) LIMIT 1) IS NULL
        ORDER BY {at} DESC, seq DESC LIMIT ?""",
        [*where.parameters, *earlier.parameters, limit + 1],
        PATIENT,
    )
    page = found[:limit]
    token = "{1}.{2}".format(*page[-1]) if len(found) > limit else ""
    return RunPage(_summaries(database, [run_id for run_id, *_ in page]), token)


def _has_few_records(database: Database, prefix: str) -> bool:
    where = matching(RunFilter(run_prefix=prefix), by_time=False)
    sql = f"SELECT 1 FROM turnout_records WHERE {where.sql} LIMIT 1 OFFSET {_FEW_RECORDS}"
    return not database.query(sql, where.parameters, PATIENT)


def _read_token(token: str) -> tuple[int, int]:
    if parts := re.fullmatch(r"(-?[0-9]{1,18})\.([0-9]{1,18})", token):
        return int(parts[1]), int(parts[2])
    raise InvalidRequest("`page_token` is not one that an earlier page gave")


def _summaries(database: Database, run_ids: list[str]) -> list[RunSummary]:
    if not run_ids:
        return []
    rows = database.stream(
        f"""SELECT run_id, at, (SELECT body FROM turnout_forks WHERE id = fork)
        FROM turnout_records WHERE run_id IN {marks(len(run_ids))} ORDER BY run_id, at, seq""",
        run_ids,
    )
    found = {run_id: _summary(run_id, list(run)) for run_id, run in groupby(rows, itemgetter(0))}
    return [found[run_id] for run_id in run_ids if run_id in found]


def _summary(run_id: str, rows: list[Row]) -> RunSummary:
    forks = [decode_fork(body) for *_, body in rows]
    decisions = [fork for fork in forks if fork.kind == "decision"]
    named = (decisions or forks)[0]
    return RunSummary(
        run_id=run_id,
        ruleset=named.ruleset,
        version=named.version,
        started_at=from_microseconds(rows[0][1]),
        updated_at=from_microseconds(rows[-1][1]),
        path=list(_path(decisions)),
        outcome=decisions[-1].outcome if decisions else "",
        decisions=len(decisions),
        failed=any(fork.kind == "step" and fork.outcome == FAILED_STEP for fork in forks),
    )


def _path(decisions: list[Fork]) -> Iterable[str]:
    if decisions and decisions[0].node != START:
        yield decisions[0].node
    for fork in decisions:
        if fork.outcome == Outcome.ROUTED:
            yield fork.next_node
        yield from fork.branches
