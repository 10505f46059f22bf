"""What a store holds. A record is the same JSON in a store, a spool and an export."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, json

from turnout import limits
from turnout.engine.decision import Action, Branch, Outcome, Problem

FORMAT = 1
MASK = "[masked]"
NULL = Raw(b"null")

Identifier = Annotated[str, Meta(min_length=1, max_length=limits.IDENTIFIER_CHARACTERS)]
Time = Annotated[datetime, Meta(tz=True)]
# A field of the record, then keys and indexes: ("state", "users", 0, "email").
Place = tuple[str | int, ...]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class _Record(
    Struct, tag_field="kind", kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False
):
    format: Annotated[int, Meta(ge=1, le=FORMAT)] = FORMAT


class _RunRecord(_Record, kw_only=True):
    # The places that hold `MASK`. A caller's own "[masked]" stays text.
    masked: tuple[Place, ...] = ()


class DecisionRecord(_RunRecord, tag="decision"):
    """A request and its response, flat."""

    run_id: Identifier
    decision_id: Identifier
    time: Time
    ruleset: str
    version: str
    digest: str
    node: str  # the request's: the node that had just finished
    state: Raw
    outcome: Outcome
    next_node: str = ""  # the response's `node`
    rule: str = ""
    fired: list[str] = []
    output: dict[str, Any] = {}
    actions: list[Action] = []
    branches: list[Branch] = []
    missing: list[str] = []
    problems: list[Problem] = []
    classifier: str = ""
    text: str = ""
    requested_version: str = ""  # the request's `version`
    path: list[str] | None = None
    labels: dict[str, str] = {}
    now: Time | None = None  # left out where it is `time`


class ClassificationRecord(_RunRecord, tag="classification"):
    run_id: Identifier
    classification_id: Identifier
    time: Time
    ruleset: str
    version: str
    digest: str
    classifier: str
    text: str
    status: str
    label: str = ""
    confidence: float | None = None
    cached: bool = False
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    duration_ms: float = 0.0


class StepRecord(_RunRecord, tag="step"):
    """A node's work, as the caller reports it."""

    run_id: Identifier
    step_id: Identifier
    time: Time  # when it was reported
    node: str
    ruleset: str = ""
    started_at: Time | None = None
    finished_at: Time | None = None
    input: Raw = NULL
    output: Raw = NULL
    error: str = ""


class RulesRecord(_Record, tag="rules"):
    """An archived version. A rule file is UTF-8, so `source.encode()` is its exact bytes."""

    ruleset: Identifier
    version: Identifier
    digest: Identifier
    source: str


RunRecord = DecisionRecord | ClassificationRecord | StepRecord
Record = RunRecord | RulesRecord

encode = json.Encoder().encode
decode = json.Decoder(Record).decode
decode_run_record = json.Decoder(RunRecord).decode
decode_rules = json.Decoder(RulesRecord).decode


def to_microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_microseconds(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND
