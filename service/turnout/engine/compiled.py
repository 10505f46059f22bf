"""The default engine: generated functions for the expressions, and an index over the rules."""

from collections.abc import Sequence
from itertools import groupby

from turnout.engine.base import Assignment, C, Engine, Selector, Settler
from turnout.engine.codegen import compile_assignments, compile_expression
from turnout.engine.index import build_index
from turnout.engine.scope import Evaluator
from turnout.language.tree import Const, Expr

# A fact with more rules than this is better served by an index than by inline tests.
_FEW_RULES = 4


class CompiledEngine(Engine):
    def evaluator(self, expr: Expr) -> Evaluator:
        if isinstance(expr, Const):
            value = expr.value
            return lambda _: value
        return compile_expression(expr)

    def selector(self, candidates: Sequence[C], *, first_match: bool) -> Selector[C]:
        return build_index(candidates, self.evaluator, first_match=first_match)

    def sequence(self, assignments: Sequence[Assignment]) -> list[Settler]:
        settlers = []
        for is_short, run in groupby(assignments, lambda fact: len(fact.rules) <= _FEW_RULES):
            facts = list(run)
            in_general = super().sequence(facts)
            settlers += compile_assignments(facts, in_general) if is_short else in_general
        return settlers
