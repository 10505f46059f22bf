"""Makes Python functions of expressions and of runs of facts. Rules of one shape share their code.

On anything unusual (an absent value, a wrong type, an overflow) the generated code raises, and the
general code answers instead. Unknowns and their messages therefore have a single definition.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NoReturn

from turnout.engine.base import Assignment, Settler
from turnout.engine.interpreter import evaluate
from turnout.engine.scope import Evaluator, Scope
from turnout.engine.unknown import Unknown
from turnout.engine.values import LARGEST_NUMBER, conform, lookup
from turnout.engine.work import Work
from turnout.engine.writer import Kept, Writer
from turnout.language.tree import Expr

_MODULE = """\
def link(in_general{constants}):
{helpers}    def run(scope):
        try:
            state = scope.state
            {body}
        except Exception:
            return in_general(scope)
    return run
"""
_NEXT_LINE = "\n" + " " * 12


def _bail() -> NoReturn:
    raise LookupError


_BUILTINS = (Exception, bool, dict, enumerate, float, int, len, list, map, str, type)
_GLOBALS: dict[str, Any] = {
    "__builtins__": {},
    **{used.__name__: used for used in (*_BUILTINS, Unknown, Work, conform, lookup)},
    "ALWAYS_VALID": frozenset({bool, dict, int, list, str}),
    "LARGEST": LARGEST_NUMBER,
    "bail": _bail,
    "get": dict.get,
    "lower": str.lower,
}


def compile_expression(expr: Expr) -> Evaluator:
    writer = Writer()
    return _link(writer, [f"return {writer.write(expr)}"], partial(evaluate, expr))


def compile_assignments(facts: Sequence[Assignment], in_general: list[Settler]) -> list[Settler]:
    """One function that settles the facts in turn, with no call for each."""
    writer = Writer(kept := Kept())
    starts = writer.constant({fact.name: fact.start for fact in facts})
    lines = ["facts, causes = scope.facts, scope.causes", f"facts |= {starts}"]
    for fact in facts:
        name = writer.constant(fact.name)
        for number, (rule, value) in enumerate(fact.rules):
            test = f"{'elif' if number else 'if'} {writer.write(rule.condition)}"
            cause = writer.constant([rule])
            lines.append(f"{test}: facts[{name}] = {writer.write(value)}; causes[{name}] = {cause}")
        kept.facts.add(fact.name)
    lines.insert(0, " = ".join([*kept.reads.values(), "None"]))

    def settle_each(scope: Scope) -> None:
        for settle in in_general:
            settle(scope)

    return [_link(writer, lines, settle_each)]


def source_of(expr: Expr) -> str:
    """The code that an expression compiles to."""
    writer = Writer()
    return _module(writer, [f"return {writer.write(expr)}"])


def _link(writer: Writer, lines: list[str], in_general: Evaluator) -> Evaluator:
    try:
        return _linker(_module(writer, lines))(in_general, *writer.constants)
    except SyntaxError:  # Python allows only so many nested loops and brackets.
        return in_general


def _module(writer: Writer, lines: list[str]) -> str:
    helpers, body = "".join(writer.helpers), _NEXT_LINE.join(lines)
    code = helpers + body
    if "work" in code:
        body = (
            f"work = {'Work()' if 'work.' in code or '(work' in code else None}{_NEXT_LINE}{body}"
        )
    constants = "".join([f", c{number}" for number in range(len(writer.constants))])
    return _MODULE.format(constants=constants, helpers=helpers, body=body)


@lru_cache(maxsize=4096)
def _linker(source: str) -> Callable[..., Evaluator]:
    namespace: dict[str, Callable[..., Evaluator]] = {}
    exec(compile(source, "<turnout rule>", "exec"), _GLOBALS, namespace)
    return namespace["link"]
