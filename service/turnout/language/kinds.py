"""Type checking and inference over the tree: each operand is made to fit, or is refused."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from turnout.language.diagnostics import quote, suggest
from turnout.language.inputs import Inputs, Keys
from turnout.language.mistakes import Mistake, a
from turnout.language.model import Input
from turnout.language.render import render, render_value
from turnout.language.scope import Scope, constant
from turnout.language.signatures import ORDERINGS, SIGNATURES
from turnout.language.tree import (
    NULL,
    Call,
    Comprehension,
    Const,
    Expr,
    Get,
    IfElse,
    Kind,
    Label,
    Local,
    Path,
    State,
)
from turnout.language.values import kind_of, parse_datetime

ANY = Kind.ANY
_DATETIME_HINT = 'a datetime is written like "2030-01-31T09:00:00Z"'
_CONDITION_HINTS = {
    Kind.STRING: 'compare it, as in `x != ""` or `x is not None`',
    Kind.NUMBER: "compare it, as in `x > 0`",
}


def is_null(expr: Expr) -> bool:
    return type(expr) is Const and expr.value is None


def common_kind(kinds: Iterable[Kind | None]) -> Kind:
    distinct = set(kinds)
    return (distinct.pop() or ANY) if len(distinct) == 1 else ANY


def described(expr: Expr) -> str:
    return f"{quote(render(expr))} ({'null' if is_null(expr) else a(expr.kind)})"


class Kinds:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._inputs: Inputs = scope.inputs
        # Both are keyed by identity, and hold the object so that its id stays its own.
        self._loops: dict[int, tuple[Local, Keys | None]] = {}
        self._list_kinds: dict[int, tuple[list[Any], Kind]] = {}

    def path(self, base: Expr, steps: tuple[Expr, ...]) -> Path:
        """A read, with whatever its declaration or its other uses say about it."""
        keys = self._keys(base, steps)
        if keys is None:
            return Path(ANY, base, steps)
        kind = self._inputs.read(keys)
        if declared := self._inputs.declared.get(keys):
            return Path(kind, base, steps, declared.options, declared.default)
        return Path(kind, base, steps)

    def loop_variable(self, name: str, source: Expr) -> Local:
        variable = Local(self.element_kind(source), name)
        self._loops[id(variable)] = (variable, self._element_keys(source))
        return variable

    def element_kind(self, source: Expr) -> Kind:
        match source:
            case Const(value=list(items)):
                if id(items) not in self._list_kinds:
                    self._list_kinds[id(items)] = (items, common_kind(map(kind_of, items)))
                return self._list_kinds[id(items)][1]
            case Comprehension(element=element):
                return element.kind
            case Call(function="list", args=elements):
                return common_kind(element.kind for element in elements)
            case Call(function="slice"):
                return self.element_kind(source.args[0])
        declared = self.declared_element(source)
        return declared.kind if declared else ANY

    def declared_element(self, source: Expr) -> Input | None:
        keys = self._element_keys(source)
        return self._inputs.element(keys[:-1]) if keys and keys[-1] is None else None

    def fits(self, expr: Expr, kind: Kind) -> bool:
        if kind is ANY or expr.kind is kind:
            return True
        if type(expr) is Const:
            is_text = kind is Kind.DATETIME and expr.kind is Kind.STRING
            return is_text and parse_datetime(expr.value) is not None
        # State is JSON, which has no durations.
        return expr.kind is ANY and not (kind is Kind.DURATION and type(expr) in (Path, Get))

    def settle(self, expr: Expr, kind: Kind) -> Expr:
        """Give a fitting expression the kind that its use implies, as far as its form allows."""
        if kind is ANY or expr.kind is kind:
            return expr
        match expr:
            case Const(value=str(text)):
                return Const(kind, parse_datetime(text), expr.name)
            case Path(base=base, steps=steps):
                if (keys := self._keys(base, steps)) is not None:
                    self._inputs.use(keys, kind)
                return replace(expr, kind=kind)
            case Get(path=path, default=default) if self.fits(path, kind):
                path_, default = self.settle(path, kind), self._settle_if_fits(default, kind)
                assert isinstance(path_, Path)
                return Get(common_kind((kind, default.kind)), path_, default)
            case IfElse(test=test, then=then, otherwise=otherwise):
                then, otherwise = (self._settle_if_fits(each, kind) for each in (then, otherwise))
                return IfElse(common_kind((then.kind, otherwise.kind)), test, then, otherwise)
            case Call(function="min" | "max", args=(source,)):
                source = self.settle_elements(source, kind)
                return Call(self.element_kind(source), expr.function, (source,))
            case Call(function="slice", args=(whole, *bounds)) if kind in (Kind.STRING, Kind.LIST):
                whole = self._settle_if_fits(whole, kind)
                return Call(whole.kind, "slice", (whole, *bounds))
            case Call(function=function, args=args) if function in SIGNATURES:
                return self.call(function, args, kind)
        return expr

    def settle_elements(self, source: Expr, kind: Kind) -> Expr:
        match source:
            case Comprehension(element=element):
                return replace(source, element=self._settle_if_fits(element, kind))
            case Call(function="list", args=elements):
                return replace(source, args=tuple(self._settle_if_fits(e, kind) for e in elements))
            case Const(value=list(items)) if kind is Kind.DATETIME:
                return self.settle_elements(Call(Kind.LIST, "list", (*map(constant, items),)), kind)
        return source

    def expect(self, expr: Expr, kind: Kind) -> Expr:
        """Settle an operand. If it stays ANY, its operation checks it when it runs."""
        if not self.fits(expr, kind):
            predicate = f"has {described(expr)} where {a(kind)} is needed"
            raise Mistake("type-mismatch", predicate, _DATETIME_HINT * (kind is Kind.DATETIME))
        return self.settle(expr, kind)

    def require(self, expr: Expr, kind: Kind) -> Expr:
        """Like `expect`, where no operation follows to check the value: a Path does it instead."""
        expr = self.expect(expr, kind)
        return expr if kind is ANY or expr.kind is kind else Path(kind, expr, ())

    def condition(self, expr: Expr) -> Expr:
        if expr.kind is Kind.BOOLEAN:
            return expr
        if expr.kind in (Kind.LIST, ANY) and not is_null(expr):
            return Call(Kind.BOOLEAN, "truth", (expr,))
        predicate = f"uses {described(expr)} as a condition, which takes a boolean or a list"
        raise Mistake("not-a-condition", predicate, _CONDITION_HINTS.get(expr.kind, ""))

    def call(self, function: str, args: Sequence[Expr], wanted: Kind = ANY) -> Call:
        signatures = SIGNATURES[function]
        if result := signatures.get(tuple([arg.kind for arg in args])):
            return Call(result, function, tuple(args))
        possible = [each for each in signatures if wanted in (ANY, signatures[each])]
        fitting = self.fitting(possible, args)
        if not fitting:
            raise _misfit(function, args, wanted)
        if len(fitting) > 1 and all(
            Kind.DATETIME in each or Kind.STRING in each for each in fitting
        ):
            # Text that reads as a datetime is ordered as one, and is otherwise just text.
            unlikely = Kind.STRING if function in ORDERINGS else Kind.DATETIME
            fitting = [each for each in fitting if unlikely not in each] or fitting
        result = common_kind(signatures[each] for each in fitting)
        return Call(result, function, self.settle_all(fitting, args))

    def fitting(
        self, signatures: Iterable[tuple[Kind, ...]], args: Sequence[Expr]
    ) -> list[tuple[Kind, ...]]:
        return [
            each
            for each in signatures
            if len(each) == len(args) and all(map(self.fits, args, each))
        ]

    def settle_all(self, fitting: list[tuple[Kind, ...]], args: Sequence[Expr]) -> tuple[Expr, ...]:
        """Settle each argument on whose kind all the fitting signatures agree."""
        return tuple(map(self.settle, args, map(common_kind, zip(*fitting, strict=True))))

    def options(self, subject: Expr) -> Collection[Any] | None:
        """The only values that an expression can have, where the file lists them."""
        match subject:
            case Path(options=options):
                return options
            case Get(path=Path(options=tuple(options)), default=Const(value=default)):
                return (*options, default)
            case Label(classifier=name):
                return self.scope.labels[name]
        return None

    def check_options(self, subject: Expr, values: Iterable[Any]) -> None:
        if allowed := self.options(subject):
            check_among(subject, allowed, values)

    def _settle_if_fits(self, expr: Expr, kind: Kind) -> Expr:
        return self.settle(expr, kind) if self.fits(expr, kind) else expr

    def _keys(self, base: Expr, steps: tuple[Expr, ...]) -> Keys | None:
        """Which input a read is of. None if it is not of the state, or a key is computed."""
        keys: Keys | None = None
        if type(base) is State:
            keys = ()
        elif id(base) in self._loops:
            keys = self._loops[id(base)][1]
        elif steps and steps[0].kind is Kind.NUMBER:
            keys, steps = self._element_keys(base), steps[1:]
        if keys is None:
            return None
        for step in steps:
            if step.kind is Kind.NUMBER:
                keys += (None,)
            elif type(step) is Const:
                keys += (step.value,)
            else:
                return None
        return keys

    def _element_keys(self, source: Expr) -> Keys | None:
        match source:
            case Path(base=base, steps=steps):
                keys = self._keys(base, steps)
                return None if keys is None else (*keys, None)
            case Get(path=inner) | Call(function="slice", args=(inner, _, _)):
                return self._element_keys(inner)
            case Comprehension(element=Path(base=base, steps=steps)):
                return self._keys(base, steps)
        return None


def check_among(subject: Expr, allowed: Collection[Any], values: Iterable[Any]) -> None:
    """Refuse a comparison with a constant that the subject can never equal."""
    what = "label" if type(subject) is Label else "option"
    for value in values:
        if value not in allowed:
            predicate = f"compares {quote(render(subject))} with {quote(render_value(value))}"
            hint = suggest(str(value), [str(each) for each in allowed])
            raise Mistake(f"unknown-{what}", f"{predicate}, which is not one of its {what}s", hint)


def _misfit(function: str, args: Sequence[Expr], wanted: Kind) -> Mistake:
    kinds = {arg.kind for arg in args}
    operands = " and ".join(map(described, args)) or "nothing"
    name = "-" if function == "neg" else function
    predicate = f"applies `{name}` to {operands}"
    hint = ""
    if wanted is not ANY:
        predicate += f", which cannot give {a(wanted)}"
    elif function in ("==", "!=", *ORDERINGS):
        predicate = f"compares {' with '.join(map(described, args))}"
    else:
        forms = (" and ".join(map(a, each)) for each in SIGNATURES[function])
        hint = f"`{name}` takes {', or '.join(forms)}"
    if function == "in":
        hint = "`in` looks for an item in a list, or for a string in a string or an object's keys"
    elif kinds == {Kind.DATETIME, Kind.STRING}:
        hint = _DATETIME_HINT
    elif kinds == {Kind.DURATION, Kind.NUMBER}:
        hint = "give the number a unit: `days(n)`, `hours(n)` or `minutes(n)`"
    elif NULL in args:
        hint = "test for null with `is None`"
    return Mistake("type-mismatch", predicate, hint)
