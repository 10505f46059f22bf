"""Records encoded for one commit. A record that cannot be stored fails here, and alone."""

from collections.abc import Iterable
from datetime import UTC, datetime

from turnout.errors import InvalidRequest
from turnout.limits import IDENTIFIER_CHARACTERS as LONGEST_ID
from turnout.traces.forks import fork_id, fork_of
from turnout.traces.records import (
    DecisionRecord,
    Record,
    RulesRecord,
    StepRecord,
    encode,
    to_microseconds,
)

# The run, the record's id, its twin, its time, its fork and its body. Plain tuples are fastest.
RecordRow = tuple[str, str, int, int, int, bytes]
# The rule set, the digest, the label and the body.
VersionRow = tuple[str, str, str, bytes]

_TIMES = range(to_microseconds(datetime(3000, 1, 1, tzinfo=UTC)))


class Batch:
    __slots__ = ("records", "size", "versions")

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.records: list[RecordRow] = []
        self.versions: list[VersionRow] = []
        self.size = 0
        try:
            self._add(records)
        except InvalidRequest:
            raise
        except ValueError:
            raise InvalidRequest(
                "a trace cannot hold a lone surrogate, or a number too long for JSON"
            ) from None

    def extend(self, other: "Batch") -> None:
        self.records += other.records
        self.versions += other.versions
        self.size += other.size

    def _add(self, records: Iterable[Record]) -> None:
        time, at = None, 0
        for record in records:
            body = encode(record)
            self.size += len(body)
            if isinstance(record, DecisionRecord):
                own_id = record.decision_id
            elif isinstance(record, StepRecord):
                own_id = record.step_id
            elif isinstance(record, RulesRecord):
                self.versions.append((record.ruleset, record.digest, record.version, body))
                continue
            else:
                own_id = record.classification_id
            run_id = record.run_id
            if not (0 < len(run_id) <= LONGEST_ID and 0 < len(own_id) <= LONGEST_ID):
                raise InvalidRequest(f"an id must have 1 to {LONGEST_ID} characters")
            if record.time is not time:
                time, at = record.time, to_microseconds(record.time)
                if at not in _TIMES:
                    raise InvalidRequest("`time` must be in the years 1970 to 2999")
            self.records.append((run_id, own_id, 0, at, fork_id(fork_of(record)), body))
