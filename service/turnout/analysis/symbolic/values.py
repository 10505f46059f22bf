"""What an expression comes to on all requests at once: each form it may take, and when."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec import Struct

from turnout.analysis.symbolic.logic import Formula, all_of, any_of, key_of, not_
from turnout.language.tree import Kind
from turnout.language.values import KINDS

if TYPE_CHECKING:
    from turnout.analysis.symbolic.space import Cell

K = TypeVar("K", bound=Hashable)

# Why a value is unknown: what it waits for, and the classifier if it waits for one.
Doubt = tuple[str, str]
INVALID: Doubt = ("invalid", "")
MISSING: Doubt = ("missing", "")
UNLABELLED, UNCLASSIFIABLE = "unlabelled", "unclassifiable"


class _Keyed:
    """Equal to whatever was built in the same way, which lets two versions share their parts."""

    __slots__ = ("_hash", "_key")

    def __init__(self, key: Hashable) -> None:
        self._key, self._hash = key, hash(key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and other._key == self._key


class Known(_Keyed):
    """A value that is the same for every request. Null has no kind."""

    def __init__(self, value: Any) -> None:
        super().__init__(repr(value))
        self.value = value
        self.kind: Kind | None = KINDS.get(type(value))

    @cached_property
    def identity(self) -> bytes:
        """Equal for values that reach the caller as equal JSON."""
        return msgspec.json.encode(_without_zero_fractions(self.value), order="sorted")


class Symbol(Struct, frozen=True):
    """Whatever a cell holds, given that it is of this kind. A boolean is always Known."""

    kind: Kind
    cell: Cell


class Items(_Keyed):
    """A list that the rules build: each entry is in it when its formula is true."""

    kind = Kind.LIST

    def __init__(self, entries: list[tuple[Formula, Form]]) -> None:
        super().__init__(tuple((key_of(present), form) for present, form in entries))
        self.entries = entries


class Fields(_Keyed):
    """An object that the rules build."""

    kind = Kind.OBJECT

    def __init__(self, fields: dict[str, Value]) -> None:
        super().__init__(frozenset(fields.items()))
        self.fields = fields


Form = Known | Symbol | Items | Fields

TRUE, FALSE, NULL = Known(True), Known(False), Known(None)


class Value(_Keyed):
    """At most one of `cases` is true. While any of `doubts` is, none is: the value is unknown."""

    def __init__(
        self,
        cases: Iterable[tuple[Form, Formula]] = (),
        doubts: Iterable[tuple[Doubt, Formula]] = (),
    ) -> None:
        self.cases, self.doubts = grouped(cases), grouped(doubts)
        super().__init__((_keys(self.cases), _keys(self.doubts)))

    @property
    def true(self) -> Formula:
        return self.cases.get(TRUE, False)

    @property
    def false(self) -> Formula:
        return self.cases.get(FALSE, False)

    @cached_property
    def unknown(self) -> Formula:
        return any_of(*self.doubts.values())

    @cached_property
    def known(self) -> Formula:
        return not_(self.unknown)

    @cached_property
    def by_identity(self) -> tuple[dict[bytes, Formula], dict[Form, Formula]]:
        """The constant cases by their identity, and then the others."""
        cases = self.cases.items()
        constants = grouped((form.identity, when) for form, when in cases if type(form) is Known)
        return constants, {form: when for form, when in cases if type(form) is not Known}

    def doubts_when(self, formula: Formula) -> list[tuple[Doubt, Formula]]:
        return [(doubt, all_of(formula, when)) for doubt, when in self.doubts.items()]


def grouped(pairs: Iterable[tuple[K, Formula]]) -> dict[K, Formula]:
    """For each key, when any of its formulas is true. Keys that never apply are left out."""
    groups: dict[K, list[Formula]] = {}
    for key, formula in pairs:
        if formula is not False:
            groups.setdefault(key, []).append(formula)
    return {key: any_of(*formulas) for key, formulas in groups.items()}


def just(form: Form) -> Value:
    return Value([(form, True)])


def unknown(doubt: Doubt) -> Value:
    return Value(doubts=[(doubt, True)])


def boolean(formula: Formula) -> Value:
    return Value([(TRUE, formula), (FALSE, not_(formula))])


def merge(branches: Iterable[tuple[Formula, Value]], *strict_in: Value) -> Value:
    """The value of the one branch that applies. It is unknown too if any of `strict_in` is."""
    cases: list[tuple[Form, Formula]] = []
    doubts = [pair for value in strict_in for pair in value.doubts.items()]
    for applies, value in branches:
        if applies is not False:
            cases += [(form, all_of(applies, when)) for form, when in value.cases.items()]
            doubts += value.doubts_when(applies)
    return Value(cases, doubts)


def choose(test: Formula, then: Value, otherwise: Value) -> Value:
    return merge([(test, then), (not_(test), otherwise)])


def negate(verdict: Value) -> Value:
    return Value([(TRUE, verdict.false), (FALSE, verdict.true)], verdict.doubts.items())


def disjoin(verdicts: Iterable[Value]) -> Value:
    """Three-valued `or`: one true settles it, whatever else is unknown."""
    verdicts = list(dict.fromkeys(verdicts))
    true = any_of(*(verdict.true for verdict in verdicts))
    false = all_of(*(verdict.false for verdict in verdicts))
    return _unless_settled(true, false, not_(true), verdicts)


def conjoin(verdicts: Iterable[Value]) -> Value:
    verdicts = list(dict.fromkeys(verdicts))
    true = all_of(*(verdict.true for verdict in verdicts))
    false = any_of(*(verdict.false for verdict in verdicts))
    return _unless_settled(true, false, not_(false), verdicts)


def listing(elements: Iterable[tuple[Formula, Value]]) -> Form:
    """The list of the elements that are present, given that all of those are known."""
    entries = [
        (present, form)
        for listed, element in elements
        for form, when in element.cases.items()
        if (present := all_of(listed, len(element.cases) == 1 or when)) is not False
    ]
    values = [form.value for present, form in entries if present is True and type(form) is Known]
    return Known(values) if len(values) == len(entries) else Items(entries)


def _unless_settled(true: Formula, false: Formula, open_: Formula, parts: list[Value]) -> Value:
    if len(parts) == 1:
        return parts[0]
    doubts = grouped(pair for part in parts for pair in part.doubts.items())
    kept = [(doubt, all_of(open_, when)) for doubt, when in doubts.items()]
    return Value([(TRUE, true), (FALSE, false)], kept)


def _keys(formulas: Mapping[K, Formula]) -> frozenset[tuple[K, int]]:
    return frozenset((key, key_of(formula)) for key, formula in formulas.items())


def _without_zero_fractions(value: Any) -> Any:
    match value:
        case list():
            return [_without_zero_fractions(item) for item in value]
        case dict():
            return {key: _without_zero_fractions(item) for key, item in value.items()}
        case float() if value.is_integer():
            return int(value)
    return value
