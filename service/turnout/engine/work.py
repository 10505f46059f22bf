"""The budget that keeps one expression from running or allocating without bound.

It counts operations, not time, so the same request meets it in the same way on every run. Work
that grows only in step with the state is free; work that multiplies is charged.
"""

from collections.abc import Sequence
from math import prod
from typing import Any

from turnout import limits
from turnout.language.tree import (
    Call,
    Const,
    Expr,
    Kind,
    Local,
    Loop,
    Matches,
    Operator,
    Path,
    State,
    walk,
)

CHARACTERS_PER_UNIT = 256
ELEMENTS_PER_UNIT = 32

_FIXED_SIZE = {Kind.NUMBER, Kind.BOOLEAN, Kind.DATETIME, Kind.DURATION}
_CONSTANT_TIME = {"len", "truth", "list", "object"}
# These pass over their first argument once for each element of their second.
_PAIRWISE = {
    "has_word",
    "startswith",
    "endswith",
    "contains_all",
    "is_contained_by",
    "shares_at_least_one_element_with",
    "shares_exactly_one_element_with",
    "shares_no_elements_with",
}

Operation = Call | Matches | Operator


class OutOfWork(Exception):
    pass


class Work:
    __slots__ = ("left", "lengths")

    def __init__(self) -> None:
        self.left = limits.EXPRESSION_WORK
        self.lengths: list[int] = []  # of the loops that are running, outermost first

    def spend(self, units: int) -> None:
        self.left -= units
        if self.left < 0:
            raise OutOfWork

    def loop(self, items: list[Any], depth: int, repeats: bool) -> list[Any]:
        self.lengths[depth:] = [len(items)]
        if depth:
            self.spend(len(items))
            # Every pair of two lists: the total is known now, so there is no need to get there.
            if repeats and prod(self.lengths) > limits.EXPRESSION_WORK:
                raise OutOfWork
        return items

    def use(self, value: Any) -> Any:
        self.spend(size(value))
        return value

    def pair(self, left: Any, right: Any) -> tuple[Any, Any]:
        self.spend((1 + size(left)) * (len(right) if type(right) in (list, str, dict) else 1))
        return left, right


def size(value: Any) -> int:
    if type(value) is str:
        return len(value) // CHARACTERS_PER_UNIT
    return len(value) // ELEMENTS_PER_UNIT if type(value) in (list, dict) else 0


def repeats(loop: Loop) -> bool:
    """Whether the loop goes over the same list on every turn of the loops around it."""
    return not any(isinstance(part, Local) for part in walk(loop.source))


def is_pairwise(operation: Operation) -> bool:
    """Whether the operation's cost is the product of two sizes that both come from the state."""
    return _name(operation) in _PAIRWISE and not isinstance(operation.children()[1], Const)


def is_charged(operation: Operation, operand: Expr, loops: Sequence[Loop]) -> bool:
    """Whether the enclosing loops could make the operation pass over one large operand often."""
    if not loops or operand.kind in _FIXED_SIZE or _name(operation) in _CONSTANT_TIME:
        return False
    if isinstance(operand, Const):
        return size(operand.value) > 0
    # One loop over an input sees each element once, and together they are no larger than it.
    return not (len(loops) == 1 and _reads(loops[0].source, State) and _reads(operand, Local))


def _reads(expr: Expr, base: type[Expr]) -> bool:
    return isinstance(expr, Path) and isinstance(expr.base, base)


def _name(operation: Operation) -> str:
    if isinstance(operation, Matches):
        return "matches"
    return operation.function if isinstance(operation, Call) else operation.name
