"""A checked rule set: what the engines, the proofs and the console all read."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from turnout.language.tree import Const, Expr, Kind, Options

START = "START"
END = "END"


class Location(Struct, frozen=True):
    """A place in a rule file. Lines and columns count from 1."""

    line: int
    column: int
    length: int = 1


class Input(Struct, frozen=True):
    """A part of the caller's state that rules may read, declared or inferred from use."""

    name: str  # as written: `order.items[].sku`
    keys: tuple[str | None, ...]  # None stands for each element of a list
    kind: Kind
    options: Options | None = None
    default: Const | None = None
    sensitive: bool = False
    description: str = ""


class LabelDefinition(Struct, frozen=True):
    name: str
    description: str = ""
    examples: tuple[str, ...] = ()


class Classifier(Struct, frozen=True):
    name: str
    text: Expr  # a STRING that reads inputs and params, never facts or labels
    labels: tuple[LabelDefinition, ...]
    fallback: str
    location: Location
    description: str = ""


class Node(Struct, frozen=True):
    name: str
    default: str
    next: tuple[str, ...] | None
    location: Location


class ActionCall(Struct, frozen=True):
    """One of the caller's own actions, as a rule asks for it."""

    name: str
    params: dict[str, Expr]


class Rule(Struct, frozen=True):
    """A fact rule (`sets`, `adds`), or a rule at some nodes (`route`, `output`, `actions`)."""

    id: str
    rank: int  # its index in `RuleSet.rules`: by priority, then file order
    priority: int
    condition: Expr  # BOOLEAN; Const(True) where the file gives none
    location: Location
    at: tuple[str, ...] = ()
    route: tuple[str, ...] = ()
    fans_out: bool = False  # `route` was a list, or there is a `for_each`
    for_each: Expr | None = None  # a LIST; then `output` may read the Locals `item` and `index`
    output: dict[str, Expr] = {}
    actions: tuple[ActionCall, ...] = ()
    sets: dict[str, Expr] = {}
    adds: dict[str, tuple[Expr, ...]] = {}  # each expression is one item
    description: str = ""

    def expressions(self) -> Iterator[Expr]:
        """Everything that the rule evaluates, its condition first."""
        yield self.condition
        if self.for_each is not None:
            yield self.for_each
        yield from self.output.values()
        for action in self.actions:
            yield from action.params.values()
        yield from self.sets.values()
        for items in self.adds.values():
            yield from items


class Fact(Struct, frozen=True):
    """A derived value. Its rules either all `set` it or all `add` to it."""

    name: str
    start: Const  # its kind is the fact's kind
    rules: tuple[Rule, ...]  # by rank
    location: Location


class Stratum(Struct, frozen=True):
    """Facts that are settled together: one fact, or the list facts of one cycle."""

    facts: tuple[Fact, ...]
    reads: frozenset[str]  # the facts of earlier strata that their rules read
    cyclic: bool


class ForkInvariant(Struct, frozen=True):
    """At these nodes, while the condition holds, the run never goes to any of `never`."""

    id: str
    at: tuple[str, ...]
    condition: Expr
    never: tuple[str, ...]
    location: Location


class PathInvariant(Struct, frozen=True):
    """Every way from START to `reaching` passes at least one of `passes`."""

    id: str
    reaching: str
    passes: tuple[str, ...]
    location: Location


class RuleTest(Struct, frozen=True):
    """A test of one decision, or of a whole run where `expect` has a `path`."""

    name: str
    node: str
    state: dict[str, Any]
    expect: dict[str, Any]  # only the fields that the file gives
    location: Location
    path: tuple[str, ...] | None = None
    labels: dict[str, str] = {}
    now: datetime | None = None
    # For a whole run: what each node merges into the state, visit by visit. The last repeats.
    updates: dict[str, tuple[dict[str, Any], ...]] = {}


class Unread(Struct, frozen=True):
    """A declaration that no rule reads."""

    what: str  # input, param, fact, classifier or action
    name: str
    location: Location


class RuleSet(Struct, frozen=True, eq=False):
    name: str  # the folder
    version: str  # the file's stem
    digest: str  # `sha256:` and the hash of `source`
    file: str  # for messages
    source: bytes
    plain: bool  # a plain business-rules file
    inputs: dict[str, Input]
    params: dict[str, Any]
    facts: dict[str, Fact]
    strata: tuple[Stratum, ...]  # each reads only itself and earlier ones
    classifiers: dict[str, Classifier]
    actions: dict[str, dict[str, Kind]]  # the caller's actions, and their params
    nodes: dict[str, Node]  # START is here, END is not
    rules: tuple[Rule, ...]  # by rank
    rules_at: dict[str, tuple[Rule, ...]]  # for every node, by rank
    max_steps: int
    records_inputs_only: bool
    invariants: tuple[ForkInvariant | PathInvariant, ...]
    tests: tuple[RuleTest, ...]
    description: str = ""
    unread: tuple[Unread, ...] = ()
