"""The meaning of an expression, stated plainly. The other engines are tested against this."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from turnout import limits
from turnout.engine.decision import Problem
from turnout.engine.operations import DEEP_FUNCTIONS, FUNCTIONS
from turnout.engine.operators import apply_operator, reads_null_as_text
from turnout.engine.scope import Scope
from turnout.engine.unknown import (
    Missing,
    Unclassifiable,
    Unknown,
    Unlabelled,
    Verdict,
    fold,
    joined,
    negate,
    passed_on,
)
from turnout.engine.values import Unusable, conform, kind, lookup
from turnout.engine.work import Operation, OutOfWork, Work, is_charged, is_pairwise, repeats
from turnout.language import tree
from turnout.language.render import render, render_key
from turnout.language.tree import Expr, Kind


def evaluate(expr: Expr, scope: Scope) -> Any:
    """The expression's value, or an Unknown.

    Each leaf of a condition has a budget of its own, so that its verdict does not depend on which
    other leaves an engine chose to evaluate.
    """
    match expr:
        case tree.And() | tree.Or():
            verdicts = (evaluate(operand, scope) for operand in expr.operands)
            return fold(verdicts, settled_by=isinstance(expr, tree.Or))
        case tree.Not():
            return negate(evaluate(expr.operand, scope))
    try:
        return Frame(scope, Work()).value(expr)
    except OutOfWork:
        return too_much_work(expr)


def too_much_work(expr: Expr) -> Unknown:
    budget = f"at most {limits.EXPRESSION_WORK:,} units of work"
    return Unknown(Problem(render(expr), budget, "more"))


class CountedLoop(tree.Loop, frozen=True):
    """The loop of a `for_each`, which binds `index` as well."""


class Element(Struct):
    """A loop variable's value, and where it came from, so that a fault in it can be named."""

    value: Any
    index: int
    source: Expr
    frame: Frame


class Frame(Struct):
    scope: Scope
    work: Work
    bound: Mapping[str, Element] = {}
    loops: tuple[tree.Loop, ...] = ()

    def value(self, expr: Expr) -> Any:
        return _MEANINGS[type(expr)](self, expr)

    # Paths

    def read(self, path: tree.Path) -> Any:
        value = self.read_optional(path)
        if value is not None:
            return value
        if self.comes_from_state(path):
            return Unknown(Missing(self.locate(path)))
        return Unknown(Problem(self.locate(path), "a value", "nothing"))

    def read_optional(self, path: tree.Path) -> Any:
        """As `read`, but an absent value is None."""
        base, *keys = parts = [self.value(part) for part in path.children()]
        if unknown := _unknown_among(parts):
            return unknown
        value = base
        for taken, key in enumerate(keys):
            try:
                value = lookup(value, key)
            except Unusable as error:
                blamed = path.steps[taken] if type(key) not in (str, int) else _prefix(path, taken)
                return self.problem(blamed, error)
        if value is None:
            return None if path.default is None else path.default.value
        try:
            return conform(value, path.kind, path.options)
        except Unusable as error:
            return self.problem(path, error)

    def get(self, get: tree.Get) -> Any:
        value = self.read_optional(get.path)
        return self.value(get.default) if value is None else value

    def is_null(self, test: tree.IsNull) -> Verdict:
        operand = test.operand
        value = self.read_optional(operand) if type(operand) is tree.Path else self.value(operand)
        return value if isinstance(value, Unknown) else value is None

    def label(self, label: tree.Label) -> Any:
        name = label.classifier
        if name in self.scope.labels:
            return self.scope.labels[name] or Unknown(Unclassifiable(name))
        text = evaluate(self.scope.classifiers[name].text, self.scope)
        return text if isinstance(text, Unknown) else Unknown(Unlabelled(name, text))

    # Operations

    def connective(self, expr: tree.And | tree.Or) -> Verdict:
        return fold(map(self.value, expr.operands), settled_by=isinstance(expr, tree.Or))

    def choose(self, choice: tree.IfElse) -> Any:
        test = self.value(choice.test)
        if isinstance(test, Unknown):
            return test
        return self.value(choice.then if test else choice.otherwise)

    def operate(self, operation: Operation) -> Any:
        operands = operation.children()
        arguments = [self.value(operand) for operand in operands]
        if isinstance(operation, tree.Operator) and self._is_null_text(operation):
            arguments[0] = ""
        elif isinstance(operation, tree.Call) and operation.function == "object":
            arguments = list(map(passed_on, arguments))
        if unknown := _unknown_among(arguments):
            return unknown
        for operand, argument in zip(operands, arguments, strict=True):
            if is_charged(operation, operand, self.loops):
                self.work.use(argument)
        if is_pairwise(operation):
            self.work.pair(*arguments)
        try:
            return self._apply(operation, arguments)
        except Unusable as error:
            pairs = zip(operands, arguments, strict=True)
            culprits = (operand for operand, value in pairs if value is error.culprit)
            blamed = next(culprits, operation)
            return self.problem(operation if type(blamed) is tree.Const else blamed, error)

    def _apply(self, operation: Operation, arguments: list[Any]) -> Any:
        if isinstance(operation, tree.Operator):
            return apply_operator(operation, *arguments)
        if isinstance(operation, tree.Matches):
            kind(arguments[0], Kind.STRING)
            return operation.pattern.search(arguments[0])
        if operation.function in DEEP_FUNCTIONS:
            return DEEP_FUNCTIONS[operation.function](self.work, *arguments)
        return FUNCTIONS[operation.function](*arguments)

    def _is_null_text(self, leaf: tree.Operator) -> bool:
        match leaf.subject:
            case tree.Path(steps=(tree.Const(value=name),)) if reads_null_as_text(leaf):
                return self.scope.state.get(name, "absent") is None
        return False

    # Loops

    def turns(self, loops: tuple[tree.Loop, ...]) -> Iterator[tuple[Frame | None, Verdict]]:
        """A frame for each turn that is not filtered out, and whether it surely counts.

        A list that is itself unknown gives one turn with no frame.
        """
        if not loops:
            yield self, True
            return
        loop = loops[0]
        items = self.value(loop.source)
        if isinstance(items, Unknown):
            yield None, items
            return
        for index, item in enumerate(self.work.loop(items, len(self.loops), repeats(loop))):
            bound = {**self.bound, loop.name: Element(item, index, loop.source, self)}
            if isinstance(loop, CountedLoop):
                bound["index"] = Element(index, index, loop.source, self)
            inner = Frame(self.scope, self.work, bound, (*self.loops, loop))
            kept = True if loop.condition is None else inner.value(loop.condition)
            if kept is not False:
                for frame, counts in inner.turns(loops[1:]):
                    yield frame, fold((kept, counts), settled_by=False)

    def collect(self, comprehension: tree.Comprehension) -> Any:
        elements = [
            frame.value(comprehension.element) if frame and counts is True else counts
            for frame, counts in self.turns(comprehension.loops)
        ]
        return _unknown_among(elements) or elements

    def quantify(self, quantifier: tree.Quantifier) -> Verdict:
        verdicts = (verdict for _, verdict in self.verdicts(quantifier))
        return fold(verdicts, settled_by=not quantifier.every)

    def verdicts(self, quantifier: tree.Quantifier) -> Iterator[tuple[Frame | None, Verdict]]:
        """What each turn says: `counts and element` for any, `not counts or element` for all."""
        for frame, counts in self.turns(quantifier.over.loops):
            element = frame.value(quantifier.over.element) if frame else counts
            premise = negate(counts) if quantifier.every else counts
            yield frame, fold((premise, element), settled_by=quantifier.every)

    # Naming what went wrong

    def problem(self, expr: Expr, error: Unusable) -> Unknown:
        return Unknown(Problem(self.locate(expr), error.expected, error.got))

    def locate(self, expr: Expr) -> str:
        """The expression as the caller knows it: `order.items[2].sku` rather than `item.sku`."""
        match expr:
            case tree.State():
                return "state"
            case tree.Local(name=name):
                element = self.bound[name]
                return f"{element.frame.locate(element.source)}[{element.index}]"
            case tree.Get(path=path):
                return self.locate(path)
            case tree.Path(base=base, steps=steps):
                place = self.locate(base) + "".join(_spell_key(self.value(s)) for s in steps)
                return place.removeprefix("state.") if type(base) is tree.State else place
        return render(expr)

    def comes_from_state(self, expr: Expr) -> bool:
        """Whether the caller could supply the value, which is not so for a key of a param."""
        match expr:
            case tree.Local(name=name):
                return self.bound[name].frame.comes_from_state(self.bound[name].source)
            case tree.Path(base=base):
                return self.comes_from_state(base)
        return any(isinstance(part, tree.State | tree.Local) for part in tree.walk(expr))


def _unknown_among(values: list[Any]) -> Unknown | None:
    unknowns = [value for value in values if type(value) is Unknown]
    return joined(unknowns) if unknowns else None


def _prefix(path: tree.Path, length: int) -> tree.Path:
    return tree.Path(Kind.ANY, path.base, path.steps[:length])


def _spell_key(key: str | int) -> str:
    return render_key(key) if isinstance(key, str) else f"[{key}]"


_MEANINGS: dict[type[Expr], Any] = {
    tree.Const: lambda frame, const: const.value,
    tree.State: lambda frame, _: frame.scope.state,
    tree.Local: lambda frame, local: frame.bound[local.name].value,
    tree.FactRef: lambda frame, fact: frame.scope.facts[fact.name],
    tree.Now: lambda frame, _: frame.scope.now,
    tree.Steps: lambda frame, _: len(frame.scope.path),
    tree.Visits: lambda frame, visits: frame.scope.path.count(visits.node),
    tree.Not: lambda frame, negation: negate(frame.value(negation.operand)),
    tree.Path: Frame.read,
    tree.Get: Frame.get,
    tree.IsNull: Frame.is_null,
    tree.Label: Frame.label,
    tree.And: Frame.connective,
    tree.Or: Frame.connective,
    tree.IfElse: Frame.choose,
    tree.Call: Frame.operate,
    tree.Matches: Frame.operate,
    tree.Operator: Frame.operate,
    tree.Comprehension: Frame.collect,
    tree.Quantifier: Frame.quantify,
}
