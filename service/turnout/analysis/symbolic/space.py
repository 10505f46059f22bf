"""Every request that can come to one fork, as the solver's variables.

The space is never too small: each real request is a model of it. Where a part is opaque it also has
models that no request matches, which is why a model counts only once the engine has confirmed it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from functools import cached_property
from typing import Any, TypeVar

import z3
from msgspec import Struct

from turnout.analysis.symbolic.logic import (
    CODE_BITS,
    Context,
    Formula,
    Logic,
    Term,
    all_of,
    any_of,
    implies,
    key_of,
)
from turnout.analysis.symbolic.values import FALSE, NULL, TRUE, Form, Known, Symbol, Value
from turnout.language.model import START, RuleSet
from turnout.language.tree import Expr, Kind

T = TypeVar("T")

# Times are microseconds from here, so that a time which nothing constrains looks ordinary.
EPOCH = datetime(2030, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
EARLIEST = (datetime.min.replace(tzinfo=UTC) - EPOCH) // MICROSECOND
LATEST = (datetime.max.replace(tzinfo=UTC) - EPOCH) // MICROSECOND
HOUR = timedelta(hours=1) // MICROSECOND

MEASURED = (Kind.NUMBER, Kind.DATETIME, Kind.DURATION)

_LOW_BITS = 5
NO_LABEL = 2**CODE_BITS - 1
ANYWHERE = ""  # in place of a node, for what is the same at all of them


class Wish(IntEnum):
    """The lightest wish is the first to be given up."""

    PLAIN = 0
    SHORT = 1
    FAITHFUL = 2  # an opaque part behaves as it would for real


class Tag(IntEnum):
    ABSENT = 0
    NULL = 1
    STRING = 2
    NUMBER = 3
    FALSE = 4
    TRUE = 5
    LIST = 6
    OBJECT = 7
    # JSON has neither of these, so they are never in the state.
    DATETIME = 8
    DURATION = 9


class Cell:
    """A place in the state, or the result of an operation. A variable appears when first used."""

    def __init__(self, space: Space, *, in_state: bool = False) -> None:
        self._space, self._logic = space, space.logic
        self.in_state = in_state
        self.children: dict[Form, Cell] = {}
        self.compared_with: dict[str, None] = {}  # the constants that its text may be
        self.probes: list[Probe] = []  # those that take its text
        self.linked = False  # whether its text is compared with another cell's

    def has(self, variable: str) -> bool:
        return variable in vars(self)

    def child(self, key: Form) -> Cell:
        if key not in self.children:
            self.children[key] = Cell(self._space, in_state=self.in_state)
        return self.children[key]

    @cached_property
    def tag(self) -> Term:
        tag = self._logic.variable(z3.BitVecSort(3 if self.in_state else 4, self._logic.context))
        self._logic.require(self.in_state or z3.ULE(tag, int(Tag.DURATION)))
        return tag

    @cached_property
    def value(self) -> Value:
        """What it holds, of whatever kind. Absent reads as null."""
        plain = {Tag.ABSENT: NULL, Tag.NULL: NULL, Tag.FALSE: FALSE, Tag.TRUE: TRUE}
        tags = [tag for tag in Tag if tag <= Tag.OBJECT or not self.in_state]
        return Value(
            (plain.get(tag) or Symbol(Kind[tag.name], self), self.tag == int(tag)) for tag in tags
        )

    @cached_property
    def number(self) -> Term:
        return self._logic.real()

    @cached_property
    def text(self) -> Term:
        """A string is a number here: equal for equal strings, and nothing more."""
        return self._logic.code()

    @cached_property
    def length(self) -> Term:
        length = self._logic.integer()
        self._logic.require(length >= 0)
        self._logic.wish(length <= 1_000, Wish.SHORT)
        return length

    @cached_property
    def is_datetime(self) -> Formula:
        """Whether its text is RFC 3339."""
        return self._logic.boolean()

    @cached_property
    def microseconds(self) -> Term:
        count = self._logic.integer()
        if self.in_state:
            # An offset can put a moment up to a day outside the years 1 to 9999.
            self._logic.require(all_of(count > EARLIEST - 24 * HOUR, count < LATEST + 24 * HOUR))
            self._logic.wish(all_of(count >= EARLIEST, count <= LATEST), Wish.FAITHFUL)
            self._logic.wish(count == HOUR * self._logic.integer(), Wish.PLAIN)
        return z3.ToReal(count)


class Clue(Struct, frozen=True):
    """A way to make a test on a string or a list true: put one of the samples at this place."""

    place: str  # start, end, within, whole or member
    samples: tuple[Form, ...]


class Probe(Struct, frozen=True):
    """An operation that the solver does not follow, with the means to run it for real."""

    source: Expr
    name: Hashable
    run: Callable[..., Any]
    arguments: tuple[Form, ...]
    result: Value
    clue: Clue | None = None  # about the first argument


class Search(Struct, frozen=True):
    """An `any` over one list, which may be too long to follow."""

    is_followed: Formula
    test: Value  # of an arbitrary element
    result: Value


class Rounding(Struct, frozen=True):
    """A result of float arithmetic: the float nearest to `exact`, whenever `applies`."""

    result: Term
    exact: Term
    applies: Formula


class Caveat(Struct, frozen=True):
    """Kept from the solver, which it would slow down, until a model that breaks it is refuted."""

    truth: Formula
    wish: Formula


class Space:
    def __init__(
        self, context: Context, versions: Sequence[RuleSet], node: str, unroll: int
    ) -> None:
        self.logic = Logic(context)
        self.node = node
        self.unroll = unroll  # lists up to this length are followed element by element
        self.state = Cell(self, in_state=True)
        self.clock = Cell(self, in_state=True)
        self.texts: dict[str, int] = {"": 0}
        self.labels: dict[str, Term] = {}
        self.visited: dict[str, Term] = {}
        self.probes: list[Probe] = []
        self.searches: dict[Hashable, dict[Value, Search]] = {}  # by their list, then their test
        self.caveats: list[Caveat] = []
        self.roundings: list[Rounding] = []
        self.twins: list[tuple[Cell, Cell, Formula]] = []  # lists or objects compared as a whole
        # For a list, whether each item that a rule looks for is among the elements not followed.
        self.members: dict[Cell, dict[tuple[Form, str], Formula]] = {}
        self.opaque: list[Expr] = []
        self.reads_path = False
        self.follows_lists = False
        self._versions = versions
        self._made: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """The same thing for the same key, in every rule and every version."""
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    def cell(self, *key: Hashable) -> Cell:
        return self.once(("cell", *key), lambda: Cell(self))

    def flag(self, *key: Hashable) -> Formula:
        return self.once(("flag", *key), self.logic.boolean)

    def defined(self, kind: Kind, term: Term) -> Symbol:
        """The number, datetime or duration that the term spells out."""
        cell = self.cell(kind, term.get_id())
        vars(cell)["number" if kind is Kind.NUMBER else "microseconds"] = term
        return Symbol(kind, cell)

    def text_id(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))

    def is_text(self, code: Term, text: str) -> Formula:
        """In two halves, so that thousands of constants share a few comparisons."""
        high, low = divmod(self.text_id(text), 2**_LOW_BITS)
        return all_of(
            self._bits(code, CODE_BITS - 1, _LOW_BITS, high),
            self._bits(code, _LOW_BITS - 1, 0, low),
        )

    def _bits(self, code: Term, first: int, last: int, value: int) -> Formula:
        key = ("bits", key_of(code), first, value)
        return self.once(key, lambda: z3.Extract(first, last, code) == value)

    def magnitude(self, form: Form) -> Term:
        """A number, datetime or duration, as a real."""
        if isinstance(form, Symbol):
            return form.cell.number if form.kind is Kind.NUMBER else form.cell.microseconds
        assert isinstance(form, Known)
        value = form.value - EPOCH if form.kind is Kind.DATETIME else form.value
        return self.logic.constant(value if form.kind is Kind.NUMBER else value // MICROSECOND)

    def is_short(self, cell: Cell) -> Formula:
        self.follows_lists = True
        short = self.once(("short", cell), lambda: cell.length <= self.unroll)
        self.logic.wish(short, Wish.SHORT)
        return short

    def label(self, classifier: str) -> Term:
        """The text of the request's label, or NO_LABEL."""
        if classifier not in self.labels:
            label = self.labels[classifier] = self.logic.code()
            ids = [NO_LABEL, *map(self.text_id, ["", *self.label_names(classifier)])]
            self.logic.require(any_of(*(label == each for each in ids)))
        return self.labels[classifier]

    def label_names(self, classifier: str) -> list[str]:
        """Its labels in any of the versions."""
        definitions = [version.classifiers.get(classifier) for version in self._versions]
        return list({each.name: None for found in definitions if found for each in found.labels})

    @cached_property
    def steps(self) -> Term:
        """The length of the path. Past `max_steps` no rule is read, so that is left out."""
        steps, self.reads_path = self.logic.integer(), True
        longest = min(version.max_steps for version in self._versions) - 1
        shortest = int(self.node not in (START, ANYWHERE))
        self.logic.require(
            all_of(steps >= shortest, steps <= (longest if self.node != START else 0))
        )
        self.logic.wish(steps <= 20, Wish.PLAIN)
        return steps

    def visits(self, node: str) -> Term:
        if node not in self.visited:
            self.visited[node] = self.logic.integer()
            self.logic.require(self.visited[node] >= int(node == self.node != START))
            self.logic.require(implies(node == START, self.visited[node] == 0))
            counted = z3.Sum(*self.visited.values()) + int(self.node in self.uncounted())
            self.logic.require(counted <= self.steps if self.uncounted() else counted == self.steps)
        return self.visited[node]

    def uncounted(self) -> list[str]:
        """The nodes that a path may hold as often as it likes, without any rule noticing."""
        nodes = {node: None for version in reversed(self._versions) for node in version.nodes}
        return [node for node in nodes if node != START and node not in self.visited]
