"""The default engine: generated functions for the expressions, and an index over the rules."""

from collections.abc import Sequence

from turnout.engine.base import C, Engine, Selector
from turnout.engine.codegen import compile_expression
from turnout.engine.index import build_index
from turnout.engine.scope import Evaluator
from turnout.language.tree import Const, Expr


class CompiledEngine(Engine):
    def evaluator(self, expr: Expr) -> Evaluator:
        if isinstance(expr, Const):
            value = expr.value
            return lambda _: value
        return compile_expression(expr)

    def selector(self, candidates: Sequence[C], *, first_match: bool) -> Selector[C]:
        return build_index(candidates, self.evaluator, first_match=first_match)
