"""What an engine supplies to the decision procedure, and how the interpreter supplies it."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

from msgspec import Struct

from turnout.engine.interpreter import evaluate
from turnout.engine.scope import Evaluator, Scope
from turnout.engine.unknown import Unknown
from turnout.language.tree import Expr

# Marks an item of a list fact that only unknown rules would add.
POSSIBLE = Unknown()


class Candidate(Struct, eq=False):
    """A rule that is ready to be tested."""

    id: str
    rank: int
    condition: Expr
    test: Evaluator
    reads: tuple[str, ...]  # keys of `Scope.causes`


C = TypeVar("C", bound=Candidate)
RANK = attrgetter("rank")

# Gives, by rank, at least every candidate whose condition is not false.
Selector = Callable[[Scope], Sequence[C]]
# Writes facts into the scope.
Settler = Callable[[Scope], None]


class Link(Struct):
    """A rule in a cycle of list facts. Each `item in facts.x` there is a boolean fact."""

    rule: Candidate
    needs: frozenset[str]
    gives: tuple[str, ...]


class Assignment(Struct):
    """A fact that is set by rank: its rules, the value that each gives, and how to settle it."""

    name: str
    start: Any
    rules: Sequence[tuple[Candidate, Expr]]
    settle: Settler


class Engine:
    """The interpreter: it tests every rule in turn, by walking its tree."""

    def evaluator(self, expr: Expr) -> Evaluator:
        return partial(evaluate, expr)

    def selector(self, candidates: Sequence[C], *, first_match: bool) -> Selector[C]:
        """With `first_match`, whatever ranks below a candidate that holds may be left out."""
        return lambda _: candidates

    def sequence(self, assignments: Sequence[Assignment]) -> list[Settler]:
        """What settles these facts, in this order."""
        return [assignment.settle for assignment in assignments]

    def closure(self, links: Sequence[Link]) -> Settler:
        """A function that raises a cycle's boolean facts from false to their least fixpoint."""
        waiting: dict[str, list[Link]] = {}
        for link in links:
            for member in link.needs:
                waiting.setdefault(member, []).append(link)

        def close(scope: Scope) -> None:
            # A member only ever rises (false, possible, true), so each link is retried few times.
            pending = list(links)
            while pending:
                link = pending.pop()
                verdict = link.rule.test(scope)
                if verdict is False:
                    continue
                level = True if verdict is True else POSSIBLE
                for member in link.gives:
                    if scope.facts[member] is not True and scope.facts[member] is not level:
                        scope.facts[member] = level
                        pending.extend(waiting.get(member, ()))

        return close
