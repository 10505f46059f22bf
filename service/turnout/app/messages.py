"""What the service is asked and what it answers. As JSON, these are the HTTP API.

The answer to a `DecideRequest` is the engine's `Decision`.
"""

from datetime import datetime
from typing import Any, TypeVar

from msgspec import Raw, Struct, ValidationError, convert, field

from turnout.errors import InvalidRequest
from turnout.language import Diagnostic
from turnout.replay.report import Progress, Report
from turnout.traces.search import RunSummary


class Request(Struct, kw_only=True, forbid_unknown_fields=True):
    """A misspelled field is refused: ignoring `lables` would change the answer silently."""


R = TypeVar("R", bound=Request)


def checked(kind: type[R], /, **fields: Any) -> R:
    """A request from a Python caller's arguments, held to the types that JSON would be."""
    try:
        return convert(fields, kind)
    except ValidationError as error:
        raise InvalidRequest(f"cannot read the request: {error}") from None


class DecideRequest(Request, kw_only=True, gc=False):
    """Give the state once: as JSON bytes in `state`, or as JSON text in `state_json`."""

    ruleset: str
    version: str = ""  # a label or a digest; empty means the live version, or the canary
    node: str = ""  # empty means START
    state: Raw = field(default_factory=Raw)
    state_json: str = ""
    labels: dict[str, str] = {}
    path: list[str] = []  # empty away from START means that it was left out
    run_id: str = ""
    decision_id: str = ""
    now: str | None = None  # RFC 3339; empty means the server's clock
    explain: bool = False


class DecideBatchRequest(Request, kw_only=True):
    requests: list[DecideRequest]


class ClassifyRequest(Request, kw_only=True):
    ruleset: str
    version: str = ""
    classifier: str
    text: str
    run_id: str = ""


class ClassifyResponse(Struct, kw_only=True):
    label: str  # empty unless a label was chosen; then `status` says why
    status: str
    confidence: float | None = None
    cached: bool = False
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0


class RecordStepRequest(Request, kw_only=True):
    run_id: str
    node: str
    ruleset: str = ""  # with `version`, says whose `sensitive` inputs to mask
    version: str = ""
    step_id: str = ""  # a retry with the same id stores one step
    started_at: datetime | None = None
    finished_at: datetime | None = None
    input: Raw = field(default_factory=Raw)
    output: Raw = field(default_factory=Raw)
    error: str = ""


class RecordStepResponse(Struct):
    step_id: str


class GetRunRequest(Request, kw_only=True):
    run_id: str
    explain: bool = False  # explain each decision from its archived version


class GetRunResponse(Struct, kw_only=True):
    run_id: str
    records: list[dict[str, Any]]  # in order, as `turnout traces export` writes them


class ListRunsRequest(Request, kw_only=True):
    """Runs that hold a decision that meets every filter, newest first."""

    ruleset: str = ""
    node: str = ""
    rule: str = ""
    outcome: str = ""
    since: datetime | None = None
    until: datetime | None = None
    page_size: int = 0  # 0 means the default
    page_token: str = ""


class ListRunsResponse(Struct, kw_only=True):
    runs: list[RunSummary]
    next_page_token: str = ""


class ReplayRequest(Request, kw_only=True):
    """Replay against a known version (`against`), or against a rule file's text (`source`)."""

    ruleset: str
    against: str = ""  # a label or a digest, never a file
    source: str = ""
    since: datetime | None = None
    until: datetime | None = None


class ReplayResponse(Struct, kw_only=True, omit_defaults=True):
    """Progress, any number of times, and then the report."""

    progress: Progress | None = None
    report: Report | None = None


class VersionInfo(Struct, kw_only=True):
    version: str
    digest: str
    revoked: bool = False


class CanaryInfo(Struct, kw_only=True):
    version: str
    digest: str
    percent: float


class RuleSetInfo(Struct, kw_only=True):
    name: str
    live: str = ""  # the live version's label; empty if nothing could be served
    digest: str = ""
    description: str = ""
    canary: CanaryInfo | None = None
    versions: list[VersionInfo] = []  # lowest first
    errors: list[Diagnostic] = []


class ListRuleSetsResponse(Struct):
    rulesets: list[RuleSetInfo]


class DescribeRuleSetRequest(Request, kw_only=True):
    ruleset: str
    version: str = ""


class DescribeRuleSetResponse(Struct, kw_only=True):
    name: str
    version: str
    digest: str
    description: dict[str, Any]


class CheckRuleSetRequest(Request, kw_only=True):
    source: str  # the text of a rule file, YAML or JSON
    ruleset: str = ""  # these two only name the file in findings
    version: str = ""


class CheckRuleSetResponse(Struct, kw_only=True):
    ok: bool  # it would go live: it loads, its tests pass and its invariants hold
    digest: str
    findings: list[Diagnostic]
