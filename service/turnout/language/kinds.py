"""Type checking and inference over the tree: each operand is made to fit, or is refused."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from turnout.language.diagnostics import quote, suggest
from turnout.language.inputs import Inputs, Keys
from turnout.language.mistakes import Mistake, a
from turnout.language.model import Input
from turnout.language.render import EACH, render, render_value
from turnout.language.scope import Scope, constant
from turnout.language.signatures import ORDERINGS, SIGNATURES, common_kind, resolve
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
    Loop,
    Options,
    Path,
    State,
)
from turnout.language.values import kind_of, parse_datetime

ANY = Kind.ANY
_EVERY = frozenset(Kind)
_JSON = _EVERY - {Kind.DURATION}
_ONLY = {kind: frozenset((kind, ANY)) for kind in Kind}
_TEXT_OR_DATETIME = _ONLY[Kind.STRING] | {Kind.DATETIME}
STATE_HINT = "`state` is the whole state; a key of that name is `state.state`"
_DATETIME_HINT = 'a datetime is written like "2030-01-31T09:00:00Z"'
_CONDITION_HINTS = {
    Kind.STRING: 'compare it, as in `x != ""` or `x is not None`',
    Kind.NUMBER: "compare it, as in `x > 0`; for a fallback value, write `get(x, 0)`",
}


def is_null(expr: Expr) -> bool:
    return type(expr) is Const and expr.value is None


def possible_kinds(expr: Expr) -> frozenset[Kind]:
    """The kinds that an expression can stand for. Each can stand for ANY."""
    if type(expr) is Const:
        is_moment = type(expr.value) is str and parse_datetime(expr.value) is not None
        return _TEXT_OR_DATETIME if is_moment else _ONLY[expr.kind]
    if expr.kind is not ANY:
        return _ONLY[expr.kind]
    return _JSON if type(expr) in (Path, Get) else _EVERY


def fits(expr: Expr, kind: Kind) -> bool:
    return kind in possible_kinds(expr)


def unfolded(items: list[Any]) -> Call:
    """A constant list, as the display that it came from."""
    return Call(Kind.LIST, "list", tuple(map(constant, items)))


def described(expr: Expr) -> str:
    return f"{quote(render(expr))} ({'null' if is_null(expr) else a(expr.kind)})"


class Kinds:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._inputs: Inputs = scope.inputs
        # These are keyed by identity, and hold the object so that its id stays its own.
        self.unsettled: dict[int, tuple[Path, Keys]] = {}  # reads of inputs, of no known kind yet
        self._loops: dict[int, tuple[Local, Keys | None]] = {}
        self._member_kinds: dict[int, tuple[Any, Kind]] = {}

    def path(self, base: Expr, steps: tuple[Expr, ...]) -> Path:
        """A read, with whatever its declaration or its other uses say about it."""
        keys = self._keys(base, steps)
        if keys is None:
            return Path(ANY, base, steps)
        kind = self._inputs.read(keys)
        if (beneath := self._inputs.steps_beneath_default(keys)) and beneath < len(steps):
            base, steps = self.path(base, steps[:-beneath]), steps[-beneath:]
        if declared := self._inputs.declared.get(keys):
            return Path(kind, base, steps, declared.options, declared.default)
        path = Path(kind, base, steps)
        if kind is ANY:
            self.unsettled[id(path)] = (path, keys)
        return path

    def loop_variable(self, name: str, source: Expr) -> Local:
        variable = Local(self.element_kind(source), name)
        self._loops[id(variable)] = (variable, self._element_keys(source))
        return variable

    def variable(self, variable: Local) -> Path:
        path = self.path(variable, ())
        return path if variable.kind in (path.kind, ANY) else Path(variable.kind, variable, ())

    def each_of(self, source: Expr) -> Comprehension:
        """`[each for each in source]`."""
        variable = self.loop_variable(EACH, source)
        return Comprehension(Kind.LIST, self.variable(variable), (Loop(EACH, source, None),))

    def element_kind(self, source: Expr) -> Kind:
        match source:
            case Const(value=list() | dict() as whole):
                if id(whole) not in self._member_kinds:
                    members = whole.values() if isinstance(whole, dict) else whole
                    self._member_kinds[id(whole)] = (whole, common_kind(map(kind_of, members)))
                return self._member_kinds[id(whole)][1]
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

    def settle(self, expr: Expr, kind: Kind) -> Expr:
        """Give a fitting expression the kind that its use implies, as far as its form allows."""
        if kind is ANY or expr.kind is kind:
            return expr
        match expr:
            case Path():
                if unsettled := self.unsettled.pop(id(expr), None):
                    self._inputs.use(unsettled[1], kind)
                return replace(expr, kind=kind)
            case Const(value=str(text)):
                return Const(kind, parse_datetime(text), expr.name)
            case Get(path=path, default=default) if fits(path, kind):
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
                return self.settle_elements(unfolded(items), kind)
            case Expr(kind=Kind.LIST) if kind is Kind.DATETIME:
                # In a list they are still text: only a read of each makes it a datetime.
                return self.settle_elements(self.each_of(source), kind)
        return source

    def expect(self, expr: Expr, kind: Kind) -> Expr:
        """Settle an operand. If it stays ANY, its operation checks it when it runs."""
        if not fits(expr, kind):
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
        _refuse_idle_list(expr)
        if expr.kind in (Kind.LIST, ANY) and not is_null(expr):
            return Call(Kind.BOOLEAN, "truth", (expr,))
        predicate = f"uses {described(expr)} as a condition, which takes a boolean or a list"
        raise Mistake("not-a-condition", predicate, _CONDITION_HINTS.get(expr.kind, ""))

    def call(self, function: str, args: Sequence[Expr], wanted: Kind = ANY) -> Call:
        resolved = resolve(function, tuple(map(possible_kinds, args)), wanted)
        if resolved is None:
            raise _misfit(function, args, wanted)
        return Call(resolved[1], function, tuple(map(self.settle, args, resolved[0])))

    def check_options(self, subject: Expr, values: Iterable[Any], *, blind: bool = False) -> None:
        """Refuse a comparison with a constant that the subject can never equal."""
        match subject:
            case Path(options=Options() as options):
                _check_among(subject, options, values, blind=blind)
            case Get(path=path, default=Const(value=default)):
                self.check_options(path, (each for each in values if each != default), blind=blind)
            case Label(classifier=name) if self.scope.labels[name]:
                _check_among(subject, self.scope.labels[name], values, blind=blind)

    def check_element_options(
        self, source: Expr, values: Iterable[Any], *, blind: bool = False
    ) -> None:
        if (each := self.declared_element(source)) and each.options:
            _check_among(source, each.options, values, blind=blind)

    def _settle_if_fits(self, expr: Expr, kind: Kind) -> Expr:
        return self.settle(expr, kind) if fits(expr, kind) else expr

    def _keys(self, base: Expr, steps: tuple[Expr, ...]) -> Keys | None:
        """Which input a read is of. None if it is not of the state, or a key is computed."""
        keys: Keys | None = None
        if type(base) is State:
            keys = ()
        elif id(base) in self._loops:
            keys = self._loops[id(base)][1]
        elif isinstance(base, Path | Get):
            inner = base.path if isinstance(base, Get) else base
            keys = self._keys(inner.base, inner.steps)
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
            case Path() | Get():
                keys = self._keys(source, ())
                return None if keys is None else (*keys, None)
            case Call(function="slice", args=(inner, _, _)):
                return self._element_keys(inner)
            case Comprehension(element=Path(base=base, steps=steps)):
                return self._keys(base, steps)
        return None


def _refuse_idle_list(condition: Expr) -> None:
    """A list holds unless it is empty, so one that is built of tests would ignore them all."""
    match condition:
        case Call(function="list") | Const(value=[_, *_], name=""):
            hint = "join tests with `and` or `or`, and write numbers without commas"
        case Comprehension(loops=loops) if all(loop.condition is None for loop in loops):
            hint = "put it inside `any(...)` or `all(...)`"
        case _:
            return
    predicate = f"uses {described(condition)} as a condition, which holds whatever its items are"
    raise Mistake("not-a-condition", predicate, hint)


def _folded(value: Any) -> Any:
    return value.lower() if type(value) is str else value


def _check_among(subject: Expr, options: Options, values: Iterable[Any], *, blind: bool) -> None:
    for value in values:
        if not isinstance(value, list | dict) and value in options.members:
            continue
        if not blind or _folded(value) not in map(_folded, options):
            what = "label" if type(subject) is Label else "option"
            predicate = f"compares {quote(render(subject))} with {quote(render_value(value))}"
            hint = suggest(str(value), [*map(str, options)])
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
    elif any(type(arg) is Path and render(arg) == "state" for arg in args):
        hint = STATE_HINT
    elif NULL in args:
        hint = "test for null with `is None`"
    return Mistake("type-mismatch", predicate, hint)
