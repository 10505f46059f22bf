"""Values on their way to the caller: plain JSON, and never shared with the rules or the state."""

from collections.abc import Mapping
from typing import Any

import msgspec

from turnout import limits
from turnout.engine.base import Engine
from turnout.engine.decision import Problem
from turnout.engine.interpreter import too_much_work
from turnout.engine.scope import Evaluator, Scope
from turnout.engine.unknown import MASKED, Unknown, passed_on
from turnout.engine.values import Unusable, kind
from turnout.engine.work import OutOfWork, Work
from turnout.language.render import render
from turnout.language.tree import Call, Const, Expr, Kind

_DEEPEST = 2 * limits.STATE_DEPTH


def as_object(fields: Mapping[str, Expr]) -> Expr:
    constants = {key: expr.value for key, expr in fields.items() if isinstance(expr, Const)}
    if len(constants) == len(fields):
        return Const(Kind.OBJECT, constants)
    parts = (part for key, expr in fields.items() for part in (Const(Kind.STRING, key), expr))
    return Call(Kind.OBJECT, "object", tuple(parts))


def returning(expr: Expr, engine: Engine) -> Evaluator:
    if isinstance(expr, Const):
        constant = msgspec.to_builtins(expr.value)
        if type(constant) is dict and {list, dict}.isdisjoint(map(type, constant.values())):
            return lambda _: constant.copy()
        return lambda _: msgspec.to_builtins(constant)
    evaluator = engine.evaluator(expr)
    if expr.kind in (Kind.STRING, Kind.NUMBER, Kind.BOOLEAN):
        return lambda scope: passed_on(evaluator(scope))

    def copied(scope: Scope) -> Any:
        value = passed_on(evaluator(scope))
        try:
            return value if isinstance(value, Unknown) else plain_copy(value, Work())
        except Unusable as error:
            return Unknown(Problem(render(expr), error.expected, error.got))
        except OutOfWork:
            return too_much_work(expr)

    return copied


def plain_copy(value: Any, work: Work, depth: int = 0) -> Any:
    """Metered, since a few lists that hold each other twice can spell out an enormous one."""
    if type(value) is str:
        return work.use(value)
    if value is None or value is MASKED:
        return value
    if depth > _DEEPEST:
        raise Unusable(f"at most {_DEEPEST} levels of nesting", "more")
    match kind(value):
        case Kind.LIST:
            work.spend(len(value))
            return [plain_copy(item, work, depth + 1) for item in value]
        case Kind.OBJECT:
            work.spend(len(value))
            return {key: plain_copy(item, work, depth + 1) for key, item in value.items()}
    return msgspec.to_builtins(value)
