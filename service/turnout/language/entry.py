"""One entry of a file (a rule, a classifier, a test) while it is checked."""

from collections.abc import Callable, Collection, Mapping
from types import MappingProxyType
from typing import Any

from turnout.language.diagnostics import quote
from turnout.language.document import Document, Where
from turnout.language.expressions import ExpressionChecker
from turnout.language.mistakes import Mistake
from turnout.language.model import END, START, Location
from turnout.language.operations import Operations, list_of, object_of
from turnout.language.scope import constant, unknown
from turnout.language.tree import Const, Expr, Kind, Local

NO_VARIABLES: Mapping[str, Local] = MappingProxyType({})
# Stands in for an expression whose mistake is reported, so that checking can go on.
BROKEN = Const(Kind.ANY, None, "?")


class Entry:
    """Places given to its methods are relative to the entry, and messages name the entry."""

    def __init__(
        self, document: Document, operations: Operations, where: Where, what: str, name: str
    ) -> None:
        self.document = document
        self.operations = operations
        self.scope = operations.scope
        self.where = where
        self.what = what
        self.name = name

    def locate(self, at: Where = (), *, key: bool = False) -> Location:
        return self.document.locate(self.where + at, key=key)

    def error(
        self, at: Where | Location, code: str, predicate: str, hint: str = "", *, key: bool = False
    ) -> None:
        location = at if isinstance(at, Location) else self.locate(at, key=key)
        self.document.error(location, code, f"{self.what} {quote(self.name)} {predicate}", hint)

    def report(self, at: Where | Location, mistake: Mistake, *, key: bool = False) -> None:
        self.error(at, mistake.code, mistake.predicate, mistake.hint, key=key)

    def expression(
        self,
        at: Where,
        text: str,
        then: Callable[[Expr], Expr] | None = None,
        variables: Mapping[str, Local] = NO_VARIABLES,
    ) -> Expr:
        """Check an expression, `then` whatever its use requires of it."""
        mistakes: list[Mistake] = []
        try:
            checker = ExpressionChecker(self.operations, text, variables)
            mistakes = checker.mistakes
            expr = checker.check()
            if not mistakes:
                return expr if then is None else then(expr)
        except Mistake as mistake:
            mistakes.append(mistake)
        for each in mistakes:
            inside = each.span and self.document.locate_inside(self.where + at, text, *each.span)
            self.report(inside or at, each)
        return BROKEN

    def condition(self, at: Where, when: str | bool) -> Expr:
        if isinstance(when, bool):
            return constant(when)
        return self.expression(at, when, self.operations.condition)

    def value(self, at: Where, value: Any, variables: Mapping[str, Local] = NO_VARIABLES) -> Expr:
        """A value in which text that starts with `=` is an expression, and `==` escapes that."""
        if type(value) is str and value.startswith("="):
            if value.startswith("=="):
                return constant(value[1:])
            return self.expression(at, value[1:], None, variables)
        if type(value) is list:
            return list_of([self.value((*at, i), each, variables) for i, each in enumerate(value)])
        if type(value) is dict:
            return object_of(
                {k: self.value((*at, k), each, variables) for k, each in value.items()}
            )
        return constant(value)

    def typed(self, at: Where, expr: Expr, kind: Kind) -> Expr:
        try:
            return expr if expr is BROKEN else self.operations.require(expr, kind)
        except Mistake as mistake:
            self.report(at, mistake)
            return BROKEN

    def nodes(
        self, at: Where, names: str | list[str], verb: str, *, as_target: bool = False
    ) -> tuple[str, ...]:
        """Those of the names that are nodes. START is never a target, and END is nothing else."""
        if isinstance(names, str):
            return (names,) if self.is_node(at, names, verb, as_target=as_target) else ()
        return tuple(
            name
            for index, name in enumerate(names)
            if self.is_node((*at, index), name, verb, as_target=as_target)
        )

    def is_node(self, at: Where, name: str, verb: str, *, as_target: bool = False) -> bool:
        if name == START and as_target:
            hint = "to loop, name the first node after START"
            self.error(at, "bad-node", f"{verb} `START`, to which a run never returns", hint)
        elif name == END and not as_target:
            self.error(at, "bad-node", f"{verb} `END`, where a run is already over")
        elif name == END or name in self.scope.nodes:
            return True
        else:
            known = [*self.scope.nodes, END]
            self.report(at, unknown("node", verb, name, known, "add it under `nodes`"))
        return False

    def is_known(self, at: Where, what: str, verb: str, name: str, known: Collection[str]) -> bool:
        if name not in known:
            self.report(at, unknown(what, verb, name, known), key=at[-1] == name)
        return name in known
