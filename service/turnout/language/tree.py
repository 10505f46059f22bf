"""Checked expressions: the one form that both spellings of a rule become.

Every node has a `kind`. Where it is not ANY, a known value of the node is of that kind. Types
that cannot be settled at load are ANY, and each operation checks them when it runs.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct

if TYPE_CHECKING:
    from turnout.language.patterns import Pattern


class Kind(StrEnum):
    STRING = "string"
    NUMBER = "number"
    BOOLEAN = "boolean"
    DATETIME = "datetime"
    DURATION = "duration"
    LIST = "list"
    OBJECT = "object"
    ANY = "any"


class Options(tuple[Any, ...]):
    """The only values that an input may have. Every read of it shares one, however long."""

    @cached_property
    def members(self) -> frozenset[Any]:
        return frozenset(self)

    def __hash__(self) -> int:
        return hash(self.members)  # which a frozenset works out only once


class Expr(Struct, frozen=True):
    kind: Kind

    def children(self) -> tuple[Expr, ...]:
        return ()


class Const(Expr, frozen=True):
    """A literal, or a param (then `name` is `params.NAME`). Displays of literals fold into one.

    The value is JSON, or an aware datetime where the kind is DATETIME. Null has the kind ANY.
    """

    value: Any
    name: str = ""


class State(Expr, frozen=True):
    """The caller's state. Only ever the base of a Path."""


class Local(Expr, frozen=True):
    """A comprehension's variable, `item` or `index`. Only ever the base of a Path."""

    name: str


class Path(Expr, frozen=True):
    """A read of `base[step][step]...`, checked against `kind` and `options` when it runs.

    A step is a string key or an integer index; `a.b` and `a["b"]` both give `Const("b")`. With
    no steps it reads the base itself. An absent or null value reads as `default`, if there is one.
    """

    base: Expr
    steps: tuple[Expr, ...]
    options: Options | None = None
    default: Const | None = None

    def children(self) -> tuple[Expr, ...]:
        return (self.base, *self.steps)


class FactRef(Expr, frozen=True):
    name: str


class Label(Expr, frozen=True):
    """The label that the request gives for a classifier."""

    classifier: str


class Get(Expr, frozen=True):
    """`get(path, default)`."""

    path: Path
    default: Expr

    def children(self) -> tuple[Expr, ...]:
        return (self.path, self.default)


class IsNull(Expr, frozen=True):
    """`x is None`, and `x == null`."""

    operand: Expr

    def children(self) -> tuple[Expr, ...]:
        return (self.operand,)


class Not(Expr, frozen=True):
    operand: Expr

    def children(self) -> tuple[Expr, ...]:
        return (self.operand,)


class And(Expr, frozen=True):
    """Also `all` in a conditions tree, and a chained comparison. Operands are BOOLEAN."""

    operands: tuple[Expr, ...]

    def children(self) -> tuple[Expr, ...]:
        return self.operands


class Or(Expr, frozen=True):
    operands: tuple[Expr, ...]

    def children(self) -> tuple[Expr, ...]:
        return self.operands


class IfElse(Expr, frozen=True):
    test: Expr
    then: Expr
    otherwise: Expr

    def children(self) -> tuple[Expr, ...]:
        return (self.test, self.then, self.otherwise)


class Call(Expr, frozen=True):
    """An operation that is unknown as soon as one of its arguments is.

    | function                         | arguments                                             |
    | -------------------------------- | ----------------------------------------------------- |
    | == != < <= > >=                  | two of one kind; only == and != take any kind         |
    | in                               | item, then a list, string or object (`not in` is Not) |
    | + - * / // %                     | numbers; + also strings and lists; datetimes and      |
    |                                  | durations add and subtract; durations scale, divide   |
    | neg abs                          | a number or a duration                                |
    | round                            | a number, and optionally digits                       |
    | len                              | a string, list or object                              |
    | sum min max                      | one list (`min(a, b)` passes a `list` call)           |
    | lower upper strip                | a string                                              |
    | startswith endswith has_word     | a string, then a string or a list of strings          |
    | days hours minutes               | a number                                              |
    | slice                            | a list or string, lower, upper (null where left out)  |
    | list                             | the elements                                          |
    | object                           | key, value, key, value, ... with constant string keys |
    | truth                            | a bare LIST or ANY value used as a condition          |
    """

    function: str
    args: tuple[Expr, ...]

    def children(self) -> tuple[Expr, ...]:
        return self.args


class Matches(Expr, frozen=True):
    """`matches(text, pattern)`."""

    text: Expr
    pattern: Pattern

    def children(self) -> tuple[Expr, ...]:
        return (self.text,)


class Operator(Expr, frozen=True):
    """A `conditions` leaf, with the meaning that business-rules gives it. A negation is Not.

    `value` is None for the operators that take none, and `pattern` is set for `matches_regex`.
    In a plain business-rules file the subject is a one-key Path of kind ANY, and `coerces` is set.
    """

    name: str
    subject: Expr
    value: Expr | None
    pattern: Pattern | None = None
    coerces: bool = False

    def children(self) -> tuple[Expr, ...]:
        return (self.subject,) if self.value is None else (self.subject, self.value)


class Loop(Struct, frozen=True):
    """`for name in source if condition`. The source is a LIST; several `if`s are one And."""

    name: str
    source: Expr
    condition: Expr | None


class Comprehension(Expr, frozen=True):
    """A list comprehension or a generator: both are a LIST."""

    element: Expr
    loops: tuple[Loop, ...]

    def children(self) -> tuple[Expr, ...]:
        parts = (part for loop in self.loops for part in (loop.source, loop.condition))
        return (*(part for part in parts if part is not None), self.element)


class Quantifier(Expr, frozen=True):
    """`any(...)`, or `all(...)` if `every`. The elements are BOOLEAN.

    Over a display it is an And or an Or instead; over any other list, `x for x in list`.
    """

    every: bool
    over: Comprehension

    def children(self) -> tuple[Expr, ...]:
        return (self.over,)


class Now(Expr, frozen=True):
    pass


class Steps(Expr, frozen=True):
    """`steps()`: the length of the request's path."""


class Visits(Expr, frozen=True):
    """`visits("node")`: how often the request's path holds the node."""

    node: str


NULL = Const(Kind.ANY, None)
TRUE = Const(Kind.BOOLEAN, True)


def walk(expr: Expr) -> Iterator[Expr]:
    """The expression and everything inside it, in reading order."""
    pending = [expr]
    while pending:
        current = pending.pop()
        yield current
        pending.extend(reversed(current.children()))
