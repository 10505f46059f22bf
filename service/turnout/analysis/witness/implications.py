"""What one opaque test says of another on the same text or list, where a model has it wrong."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations
from typing import NamedTuple

from turnout.analysis.symbolic.logic import Formula, Model, but_not, implies, not_
from turnout.analysis.symbolic.space import Cell, Probe, Search, Space
from turnout.analysis.symbolic.values import FALSE, TRUE, Known, Symbol
from turnout.engine.operations import FUNCTIONS
from turnout.language.values import parse_datetime

_MOST_SEARCHES = 30  # of one list; each pair of them is a question for the solver
_SUBSTRINGS = ("startswith", "endswith", "in")


class _Test(NamedTuple):
    """A test of a text against a constant."""

    name: str  # `>` is a `<` that has the constant first
    constant: str
    true: Formula


def implications(space: Space, model: Model) -> Iterator[Formula]:
    by_text: dict[Cell, list[_Test]] = {}
    for cell, test in filter(None, map(_as_test, space.probes)):
        by_text.setdefault(cell, []).append(test)
    for tests in by_text.values():
        verdicts = [(test, model.holds(test.true)) for test in tests]
        for one in (test for test, holds in verdicts if holds):
            for other, holds in verdicts:
                if _settles(one, other) is (not holds):
                    yield implies(one.true, not_(other.true) if holds else other.true)
    for searches in space.searches.values():
        if len(searches) <= _MOST_SEARCHES:
            unfollowed = (each for each in searches.values() if not model.holds(each.is_followed))
            for pair in permutations(unfollowed, 2):
                yield from _between_searches(space, model, *pair)


def _as_test(probe: Probe) -> tuple[Cell, _Test] | None:
    match probe.name, probe.arguments:
        case "<", (Known(value=str(constant)), Symbol(_, cell)):
            return cell, _Test(">", constant, probe.result.true)
        case str(name), (Symbol(_, cell), Known(value=str(constant))):
            return cell, _Test(name, constant, probe.result.true)
    return None


def _settles(one: _Test, other: _Test) -> bool | None:
    """The other's verdict on every text that passes the one, if there is just one."""
    have, want = one.constant, other.constant
    match one.name, other.name:
        case (("<" | ">"), ("<" | ">")):
            if _in_order(have, want) if one.name == "<" else _in_order(want, have):
                return one.name == other.name
        case ("has_word", "has_word") | ("startswith", "startswith") | ("endswith", "endswith"):
            passes = FUNCTIONS[one.name]
            if passes(have, want):
                return True
            if one.name != "has_word" and not passes(want, have):
                return False
        case name, "in" if name in _SUBSTRINGS and want in have:
            return True
    return None


def _in_order(low: str, high: str) -> bool:
    """Whether every text finds them so. A time meets a time as a moment, and all else as text."""
    start, end = parse_datetime(low), parse_datetime(high)
    return low <= high and (start <= end if start and end else start is end)


def _between_searches(space: Space, model: Model, one: Search, other: Search) -> Iterator[Formula]:
    """If each element that passes or fails one test does so with the other, the lists do too."""
    for verdict in (TRUE, FALSE):
        follows = implies(*(each.result.cases.get(verdict, False) for each in (one, other)))
        if not model.holds(follows):
            exception = but_not(*(each.test.cases.get(verdict, False) for each in (one, other)))
            key = ("implies", one.test, other.test, verdict)
            if space.once(key, partial(space.logic.is_absurd, exception)):
                yield follows
