"""The language's operations on symbolic values: exact where that is possible, else opaque."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import product
from math import prod
from typing import Any

from turnout.analysis.symbolic import arithmetic
from turnout.analysis.symbolic.containers import (
    elements,
    exists,
    for_real,
    is_empty,
    length,
    sliced,
    total,
)
from turnout.analysis.symbolic.equality import identical, same
from turnout.analysis.symbolic.guidance import guide
from turnout.analysis.symbolic.logic import Formula, all_of, any_of, either, not_
from turnout.analysis.symbolic.samples import samples
from turnout.analysis.symbolic.space import EPOCH, MEASURED, Clue, Probe, Space, Tag, Wish
from turnout.analysis.symbolic.values import (
    FALSE,
    INVALID,
    Fields,
    Form,
    Items,
    Known,
    Symbol,
    Value,
    boolean,
    choose,
    disjoin,
    just,
    listing,
    merge,
    negate,
    unknown,
)
from turnout.engine.operations import DEEP_FUNCTIONS, FUNCTIONS
from turnout.engine.values import Unusable
from turnout.engine.work import Work
from turnout.language.patterns import Pattern
from turnout.language.tree import Expr, Kind
from turnout.language.values import KINDS, parse_datetime

_ORDERINGS = ("<", "<=", ">", ">=")
_PLACES = {"startswith": "start", "endswith": "end", "has_word": "within"}
_MOST_COMBINATIONS = 2_000

# Stand-ins that no operation refuses for anything but their kind.
_TYPICAL: dict[Kind | None, Any] = {
    Kind.STRING: "a",
    Kind.NUMBER: 1,
    Kind.LIST: [],
    Kind.OBJECT: {},
    Kind.DATETIME: EPOCH,
    Kind.DURATION: timedelta(seconds=1),
}


class Operations:
    """Applies operations on behalf of one expression, which is blamed for whatever stays opaque."""

    def __init__(self, space: Space, source: Expr) -> None:
        self.space = space
        self.source = source

    def call(self, function: str, *arguments: Value) -> Value:
        return self.space.once((function, *arguments), partial(self._call, function, arguments))

    def matches(self, pattern: Pattern, text: Value) -> Value:
        def search(form: Form) -> Value:
            if form.kind is not Kind.STRING:
                return unknown(INVALID)
            if isinstance(form, Known):
                return just(Known(pattern.search(form.value)))
            clue = Clue("within", tuple(map(Known, samples(pattern.source))))
            return self.probe(pattern, pattern.search, [form], Kind.BOOLEAN, clue=clue)

        return self.space.once((pattern, text), lambda: self.by_cases(pattern, search, [text]))

    def by_cases(self, name: Any, apply: Callable[..., Value], arguments: Sequence[Value]) -> Value:
        """Applies a strict operation to each combination of the forms of its arguments."""
        if _combinations(arguments) > _MOST_COMBINATIONS:
            arguments = [self._with_one_number(argument) for argument in arguments]
        if _combinations(arguments) > _MOST_COMBINATIONS:
            self.space.opaque.append(self.source)
            result = self._anything(self.source.kind, (name, *arguments), may_fail=True)
            return merge([(all_of(*(each.known for each in arguments)), result)], *arguments)
        branches = (
            (all_of(*(when for _, when in chosen)), apply(*(form for form, _ in chosen)))
            for chosen in product(*(argument.cases.items() for argument in arguments))
        )
        return merge(branches, *arguments)

    def probe(
        self,
        name: Any,
        run: Callable[..., Any],
        forms: Sequence[Form],
        kind: Kind,
        *,
        may_fail: bool = False,
        clue: Clue | None = None,
    ) -> Value:
        """An opaque result. The same operation on the same arguments gives the same one."""
        key = ("probe", name, *forms)

        def make() -> Value:
            result = self._anything(kind, key, may_fail=may_fail)
            probe = Probe(self.source, name, run, tuple(forms), result, clue)
            self.space.probes.append(probe)
            for form in dict.fromkeys(forms):
                if isinstance(form, Symbol) and form.kind is Kind.STRING:
                    form.cell.probes.append(probe)
            self.space.opaque.append(self.source)
            return result

        return self.space.once(key, make)

    def has_member(
        self, items: Form, test: Callable[[Value], Formula], item: Form, how: str
    ) -> Formula:
        """Whether an element passes the test, as the item itself would."""
        found = exists(self.space, items, test, how, item)
        if isinstance(items, Symbol):
            self.space.members.setdefault(items.cell, {})[item, how] = self.space.flag(
                items, how, item
            )
        return found

    def _call(self, function: str, arguments: Sequence[Value]) -> Value:
        if function in ("list", "object"):
            known = all_of(*(argument.known for argument in arguments))
            return merge([(known, just(_display(function, arguments)))], *arguments)
        if function == "!=":
            return negate(self.call("==", *arguments))
        return self.by_cases(function, partial(self._apply, function), arguments)

    def _apply(self, function: str, *forms: Form) -> Value:
        run = _real(function)
        if all(isinstance(form, Known) for form in forms):
            return for_real(run, *map(typical, forms))
        try:
            result_kind = KINDS.get(type(run(*map(typical, forms))), Kind.ANY)
        except Unusable as error:
            if error.culprit is not ... or error.got == "zero":
                return unknown(INVALID)
            result_kind = Kind.ANY
        if function == "sum":
            result_kind = self.source.kind
        return self._exactly(function, forms, result_kind) or self._opaquely(
            function, forms, result_kind
        )

    def _exactly(self, function: str, forms: Sequence[Form], kind: Kind) -> Value | None:
        space, first, last = self.space, forms[0], forms[-1]
        if function in _ORDERINGS:
            # Always as `<`, so that `not x > 1` and `x <= 1` are built alike.
            low, high = (first, last) if function in ("<", ">=") else (last, first)
            is_less = boolean(self._is_less(low, high))
            return negate(is_less) if "=" in function else is_less
        match function, first, last:
            case "==", _, _:
                return self._equal(first, last)
            case "in", _, _:
                return self._contains(first, last)
            case "truth", _, _:
                return boolean(not_(is_empty(space, first)))
            case "len", Symbol(Kind.LIST) | Items(), _:
                return just(space.defined(Kind.NUMBER, length(space, first)))
            case "startswith" | "endswith" | "has_word", _, Known() if last.kind is Kind.LIST:
                each = (self.call(function, just(first), just(Known(text))) for text in last.value)
                return disjoin(each)
            case "min" | "max", Items(), _:
                return self._extreme("<" if function == "min" else ">", first)
            case "sum", Items(), _ if all(map(_is_count, (form for _, form in first.entries))):
                return just(space.defined(Kind.NUMBER, total(space, first)))
            case "slice", Symbol(Kind.LIST, cell), Known() if isinstance(forms[1], Known):
                short = just(sliced(space, cell, slice(forms[1].value, last.value)))
                return choose(space.is_short(cell), short, self._opaquely(function, forms, kind))
            case "+", Known() | Items(), Known() | Items() if kind is Kind.LIST:
                return just(listing(elements(space, first)[0] + elements(space, last)[0]))
        return arithmetic.linear(space, function, forms, kind)

    def _is_less(self, low: Form, high: Form) -> Formula:
        space = self.space
        if low.kind in MEASURED:
            return space.magnitude(low) < space.magnitude(high)
        less, greater = (
            self.probe("<", _real("<"), pair, Kind.BOOLEAN).true
            for pair in ((low, high), (high, low))
        )
        equal = identical(space, low, high)
        space.logic.require(
            not_(any_of(all_of(less, greater), all_of(equal, any_of(less, greater))))
        )
        # Two texts that spell one moment are neither in order nor equal.
        if any(isinstance(form, Known) and not parse_datetime(form.value) for form in (low, high)):
            space.logic.require(any_of(less, greater, equal))
        else:
            space.logic.wish(any_of(less, greater, equal), Wish.FAITHFUL)
        return less

    def _equal(self, one: Form, other: Form) -> Value | None:
        if one.kind is not other.kind:
            return just(FALSE)  # One of them is null.
        if one.kind in MEASURED:
            return boolean(self.space.magnitude(one) == self.space.magnitude(other))
        if one.kind is Kind.STRING or (_is_json(one) and _is_json(other)):
            return boolean(identical(self.space, one, other))
        return None

    def _contains(self, item: Form, container: Form) -> Value | None:
        if container.kind is Kind.LIST:
            test = partial(self._is_equal, item)
            return boolean(self.has_member(container, test, item, "exactly"))
        match container, item:
            case Symbol(Kind.OBJECT, cell), _:
                return boolean(cell.child(item).tag != int(Tag.ABSENT))
            case Fields(), _:
                return self._contains(item, Known(list(container.fields)))
            case Known(), _ if container.kind is Kind.OBJECT:
                return self._contains(item, Known(list(container.value)))
        return None

    def _is_equal(self, item: Form, element: Value) -> Formula:
        if _is_json(item) and all(map(_is_json, element.cases)):
            return same(self.space, just(item), element)
        return self.call("==", just(item), element).true

    def _extreme(self, beats: str, items: Items) -> Value:
        best, seen = unknown(INVALID), False
        for present, form in items.entries:
            rival = choose(seen, best, just(form))
            better = self.call(beats, just(form), rival)
            winner = merge([(better.true, just(form)), (better.false, rival)], better)
            best, seen = choose(present, winner, best), any_of(seen, present)
        return best

    def _opaquely(self, function: str, forms: Sequence[Form], kind: Kind) -> Value:
        run, clue = _real(function), None
        if function == "in":
            # A clue is about the first argument.
            forms, run = forms[::-1], partial(_flipped, run)
        if function == "*":
            forms = self.space.once(("factors", frozenset(forms)), lambda: forms)
        if function in (*_PLACES, "in"):
            clue = Clue(_PLACES.get(function, "within"), (forms[1],))
        never_fails = function in ("in", "==", "len", "lower", "upper", "strip") or (
            function in (*_PLACES, "slice") and all(_is_plain_argument(each) for each in forms[1:])
        )
        result = self.probe(function, run, forms, kind, may_fail=not never_fails, clue=clue)
        guided = partial(guide, self.space, function, forms, result, self.call)
        self.space.once(("guided", result), guided)
        return result

    def _anything(self, kind: Kind, key: tuple[Any, ...], *, may_fail: bool) -> Value:
        space = self.space
        if kind is Kind.BOOLEAN:
            result = boolean(space.flag(key))
        else:
            cell = space.cell(key)
            result = cell.value if kind is Kind.ANY else just(Symbol(kind, cell))
        if not may_fail:
            return result
        succeeds = space.flag("succeeds", key)
        space.logic.wish(succeeds, Wish.SHORT)
        return choose(succeeds, result, unknown(INVALID))

    def _with_one_number(self, value: Value) -> Value:
        numbers = {form: when for form, when in value.cases.items() if form.kind is Kind.NUMBER}
        if len(numbers) < 2:
            return value
        term = self.space.logic.constant(0)
        for form, when in numbers.items():
            term = either(when, self.space.magnitude(form), term)
        number = self.space.once(
            ("number", value), lambda: Symbol(Kind.NUMBER, self.space.cell(value))
        )
        self.space.logic.require(number.cell.number == term)
        cases = [(number if form in numbers else form, when) for form, when in value.cases.items()]
        return Value(cases, value.doubts.items())


def typical(form: Form) -> Any:
    return form.value if isinstance(form, Known) else _TYPICAL[form.kind]


def _real(function: str) -> Callable[..., Any]:
    if function not in DEEP_FUNCTIONS:
        return FUNCTIONS[function]
    return lambda *arguments: DEEP_FUNCTIONS[function](Work(), *arguments)


def _flipped(run: Callable[..., Any], first: Any, second: Any) -> Any:
    return run(second, first)


def _display(function: str, arguments: Sequence[Value]) -> Form:
    if function == "list":
        return listing((True, argument) for argument in arguments)
    keys = [typical(next(iter(key.cases))) for key in arguments[::2]]
    return Fields(
        dict(zip(keys, (Value(each.cases.items()) for each in arguments[1::2]), strict=True))
    )


def _combinations(arguments: Sequence[Value]) -> int:
    """How many there are beyond what the largest argument has by itself."""
    sizes = sorted(len(argument.cases) for argument in arguments)
    return prod(sizes) if sizes[-2:-1] > [1] else 1


def _is_json(form: Form) -> bool:
    """Whether it surely holds no time, which `==` would compare as a moment and not as text."""
    match form:
        case Symbol(kind, cell):
            return kind in (Kind.STRING, Kind.NUMBER) or (cell.in_state and kind not in MEASURED)
        case Items():
            return all(_is_json(item) for _, item in form.entries)
        case Fields():
            return all(_is_json(item) for field in form.fields.values() for item in field.cases)
    return _holds_no_time(form.value)


def _holds_no_time(value: Any) -> bool:
    if isinstance(value, list | dict):
        return all(map(_holds_no_time, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, datetime | timedelta)


def _is_count(form: Form) -> bool:
    return isinstance(form, Known) and type(form.value) is int and abs(form.value) < 2**32


def _is_plain_argument(form: Form) -> bool:
    return isinstance(form, Known) or form.kind is Kind.STRING
