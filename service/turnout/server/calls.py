"""The table of calls that gRPC, HTTP and the OpenAPI document are all built from."""

import re
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from turnout.app import messages
from turnout.engine.decision import Decision
from turnout.errors import TurnoutError
from turnout.server.access import Scope
from turnout.wire import kind_of


class Error(Struct):
    code: str
    message: str


class Failure(Struct):
    """Stands in for an answer."""

    error: Error

    @classmethod
    def of(cls, error: TurnoutError) -> "Failure":
        return cls(Error(kind_of(error).code, str(error)))


class DecideBatchResponse(Struct):
    """One decision or failure for each request, in order."""

    responses: list[Decision | Failure]


class ListRuleSetsRequest(messages.Request):
    """There is nothing to choose."""


@dataclass(frozen=True, eq=False)
class Access:
    """Anything that is asked for by name. A token needs any one of the scopes."""

    name: str
    scopes: tuple[Scope, ...]


@dataclass(frozen=True, eq=False)
class Call(Access):
    request: type[Any]
    response: type[Struct]
    summary: str

    @property
    def method(self) -> str:
        """Its name on the service: `record_step`."""
        return re.sub("(?<=.)(?=[A-Z])", "_", self.name).lower()

    @property
    def path(self) -> str:
        return "/v1/" + self.method.replace("_", "-")


_DECIDE, _TRACES, _REPLAY = (Scope.DECIDE,), (Scope.TRACES,), (Scope.REPLAY,)
_READ_RULES = _DECIDE + _TRACES + _REPLAY

DECIDE = Call("Decide", _DECIDE, messages.DecideRequest, Decision, "Make one decision")
DECIDE_BATCH = Call(
    "DecideBatch", _DECIDE, messages.DecideBatchRequest, DecideBatchResponse, "Make many decisions"
)
DECIDE_STREAM = Access("DecideStream", _DECIDE)
METRICS = Access("Metrics", (Scope.METRICS,))
CLASSIFY = Call(
    "Classify", _DECIDE, messages.ClassifyRequest, messages.ClassifyResponse, "Classify a text"
)
REPLAY = Call(
    "Replay",
    _REPLAY,
    messages.ReplayRequest,
    messages.ReplayResponse,
    "Replay recorded decisions against other rules",
)
LIST_RULE_SETS = Call(
    "ListRuleSets",
    _READ_RULES,
    ListRuleSetsRequest,
    messages.ListRuleSetsResponse,
    "List the rule sets and their load errors",
)

CALLS = (
    DECIDE,
    DECIDE_BATCH,
    CLASSIFY,
    Call(
        "RecordStep",
        _DECIDE,
        messages.RecordStepRequest,
        messages.RecordStepResponse,
        "Add a node's work to a run's trace",
    ),
    Call("GetRun", _TRACES, messages.GetRunRequest, messages.GetRunResponse, "Read a run's trace"),
    Call("ListRuns", _TRACES, messages.ListRunsRequest, messages.ListRunsResponse, "Find runs"),
    REPLAY,
    LIST_RULE_SETS,
    Call(
        "DescribeRuleSet",
        _READ_RULES,
        messages.DescribeRuleSetRequest,
        messages.DescribeRuleSetResponse,
        "Describe one version of a rule set",
    ),
    Call(
        "CheckRuleSet",
        _REPLAY,  # like a replay, it runs rules of the caller's making
        messages.CheckRuleSetRequest,
        messages.CheckRuleSetResponse,
        "Say whether a rule file would go live",
    ),
)
