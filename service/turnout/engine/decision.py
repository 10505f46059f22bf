"""What an engine answers."""

from enum import StrEnum
from typing import Any

from msgspec import Struct


class Outcome(StrEnum):
    """In order of precedence: where several apply, the first wins."""

    STEP_LIMIT = "step_limit"
    INVALID_STATE = "invalid_state"
    NEEDS_INPUT = "needs_input"
    NEEDS_CLASSIFICATION = "needs_classification"
    FAN_OUT = "fan_out"
    ROUTED = "routed"


class Problem(Struct, frozen=True, order=True):
    """A value that the rules cannot use. It names types, and never holds the value itself."""

    path: str
    expected: str
    got: str


class Branch(Struct):
    node: str
    payload: dict[str, Any]


class Action(Struct, gc=False):
    name: str
    params: dict[str, Any]


class Decision(Struct, gc=False):
    """Every value in it is plain JSON. The service fills in `decision_id` and `run_id`."""

    outcome: Outcome
    version: str
    digest: str
    node: str = ""  # for a fan-out, the join
    rule: str = ""
    fired: list[str] = []
    output: dict[str, Any] = {}
    actions: list[Action] = []
    branches: list[Branch] = []
    missing: list[str] = []
    problems: list[Problem] = []
    classifier: str = ""
    text: str = ""
    decision_id: str = ""
    run_id: str = ""
    explanation: str = ""
