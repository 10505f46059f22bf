"""The durable engine: the interpreter evaluates the leaves, and a Rete network chains them.

With negations pushed down to the leaves, `and` and `or` are Horn clauses. Closing them over the
leaves that are true gives what is certain; closing them over the leaves that are not false gives
what is possible. A rule that is possible but not certain is unknown.
"""

import sys
from collections.abc import Callable, Collection, Sequence
from itertools import count

from msgspec.structs import replace

from turnout.engine.base import POSSIBLE, C, Engine, Link, Selector, Settler
from turnout.engine.interpreter import evaluate
from turnout.engine.scope import Scope
from turnout.errors import LimitExceeded, SetupError
from turnout.extras import needs_extra
from turnout.language.tree import And, Expr, FactRef, Kind, Not, Or
from turnout.limits import DURABLE_CLAUSES


class DurableEngine(Engine):
    def __init__(self) -> None:
        if sys.version_info >= (3, 13):
            raise SetupError(
                "the durable engine needs Python 3.11 or 3.12, as durable-rules does not load on "
                "later ones: use the compiled engine"
            )
        with needs_extra("durable", "the durable engine"):
            from turnout.engine.rete import Rete
        self._rete = Rete
        self._clauses = 0

    def selector(self, candidates: Sequence[C], *, first_match: bool) -> Selector[C]:
        network = _Network()
        atoms = [network.atom(candidate.condition) for candidate in candidates]
        close = self._closer(network)
        # Rete gives the verdict. For an unknown rule, the interpreter then names the causes.
        holding = [replace(candidate, test=lambda _: True) for candidate in candidates]

        def select(scope: Scope) -> list[C]:
            certain, possible = close(scope)
            return [
                holds if atom in certain else candidate
                for atom, candidate, holds in zip(atoms, candidates, holding, strict=True)
                if atom in possible
            ]

        return select

    def closure(self, links: Sequence[Link]) -> Settler:
        network = _Network(derived={member for link in links for member in link.needs})
        for link in links:
            premise = network.atom(link.rule.condition)
            for member in link.gives:
                if member in network.members:
                    network.clauses.append(((premise,), network.members[member]))
        close = self._closer(network)

        def settle(scope: Scope) -> None:
            certain, possible = close(scope)
            for member, atom in network.members.items():
                scope.facts[member] = atom in certain or (atom in possible and POSSIBLE)

        return settle

    def _closer(self, network: "_Network") -> Callable[[Scope], tuple[set[int], set[int]]]:
        self._clauses += len(network.clauses)
        if self._clauses > DURABLE_CLAUSES:
            raise LimitExceeded(
                f"the durable engine takes at most {DURABLE_CLAUSES:,} clauses and these rules "
                "make more: use the compiled engine"
            )
        rete = self._rete(network.clauses)

        def close(scope: Scope) -> tuple[set[int], set[int]]:
            verdicts = {atom: evaluate(leaf, scope) for atom, leaf in network.leaves.items()}
            true = [atom for atom, verdict in verdicts.items() if verdict is True]
            not_false = [atom for atom, verdict in verdicts.items() if verdict is not False]
            certain = rete.close(true)
            return certain, certain if true == not_false else rete.close(not_false)

        return close


class _Network:
    """Conditions as integer atoms, and the clauses that join them."""

    def __init__(self, derived: Collection[str] = ()) -> None:
        self._numbers = count(1)
        self.clauses: list[tuple[tuple[int, ...], int]] = []
        self.members = {member: next(self._numbers) for member in sorted(derived)}
        self.leaves: dict[int, Expr] = {
            atom: FactRef(Kind.BOOLEAN, member) for member, atom in self.members.items()
        }

    def atom(self, condition: Expr, *, negated: bool = False) -> int:
        match condition:
            case Not(operand=operand):
                return self.atom(operand, negated=not negated)
            case FactRef(name=name) if name in self.members:
                return self.members[name]
            case And(operands=operands) | Or(operands=operands):
                parts = [self.atom(operand, negated=negated) for operand in operands]
                needs_all = isinstance(condition, And) != negated
                return self._all_of(parts) if needs_all else self._any_of(parts)
        leaf = next(self._numbers)
        self.leaves[leaf] = Not(Kind.BOOLEAN, condition) if negated else condition
        return leaf

    def _all_of(self, parts: list[int]) -> int:
        so_far, *others = parts
        for part in others:
            both = next(self._numbers)
            self.clauses.append(((so_far, part), both))
            so_far = both
        return so_far

    def _any_of(self, parts: list[int]) -> int:
        either = next(self._numbers)
        self.clauses += [((part,), either) for part in parts]
        return either
