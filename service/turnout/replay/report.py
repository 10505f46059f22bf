"""What a replay tells its caller. The JSON of these Structs is the command line's JSON."""

from typing import Any, Literal

from msgspec import UNSET, Struct

# `route`: the run goes elsewhere, or stops. `effects`: it goes the same way with other data.
ChangeKind = Literal["route", "effects"]
Cause = Literal["masked_value", "unrecorded_label"]


class Progress(Struct, frozen=True):
    """Counts of decisions so far."""

    done: int
    total: int
    changed: int


class Difference(Struct, frozen=True):
    """One field of the answer, such as `output.queue`, on each side. Unset where absent."""

    field: str
    old: Any = UNSET
    new: Any = UNSET


class Change(Struct, frozen=True):
    """A recorded decision that the candidate makes differently.

    `old` and `new` are the next node or, where there is none, the outcome. `new` is
    `invalid_request` where the candidate would refuse the request. An empty rule is a default.
    """

    run_id: str
    decision_id: str
    time: str
    version: str  # the one that made the recorded decision
    node: str
    kind: ChangeKind
    old: str
    new: str
    old_rule: str
    new_rule: str
    hypothetical: bool  # the run had already diverged, so it might never have come here
    differences: list[Difference]


class Transition(Struct):
    """All the changes at one fork that have the same targets and the same rules."""

    node: str
    kind: ChangeKind
    old: str
    new: str
    old_rule: str
    new_rule: str
    count: int
    hypothetical: int  # how many of `count` follow their run's first divergence
    examples: list[Change]


class Fork(Struct):
    """The decisions that were made after one node."""

    node: str
    total: int
    changed: int
    undecidable: int
    unchanged: dict[str, int]  # by target


class Unknown(Struct):
    """Decisions that cannot be judged for want of one masked path or one classifier's label."""

    node: str
    cause: Cause
    name: str
    count: int


class Report(Struct, kw_only=True):
    ruleset: str
    version: str  # the candidate's
    digest: str
    total: int
    changed: int
    undecidable: int
    hypothetical: int  # how many of `changed` follow their run's first divergence
    reattributed: int  # unchanged, but decided by a rule of another id
    total_runs: int
    changed_runs: int
    recorded_versions: dict[str, int]
    forks: list[Fork]
    transitions: list[Transition]
    unknowns: list[Unknown]
    runs: list[Change]  # the first divergence of each changed run, as far as the list is kept
    damaged_lines: list[int] = []  # of a traces file
