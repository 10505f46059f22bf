"""Reading into lists and objects, and checking what is found there."""

from collections.abc import Callable, Hashable
from typing import Any

import z3

from turnout.analysis.symbolic.equality import identical, same
from turnout.analysis.symbolic.logic import Formula, Term, all_of, any_of, either, not_
from turnout.analysis.symbolic.space import Cell, Space, Wish
from turnout.analysis.symbolic.values import (
    INVALID,
    NULL,
    Fields,
    Form,
    Items,
    Known,
    Symbol,
    Value,
    choose,
    just,
    listing,
    merge,
    unknown,
)
from turnout.engine import values as engine
from turnout.language.tree import Kind

Elements = list[tuple[Formula, Value]]


def for_real(run: Callable[..., Any], *arguments: Any) -> Value:
    try:
        return just(Known(run(*arguments)))
    except engine.Unusable:
        return unknown(INVALID)


def elements(space: Space, items: Form) -> tuple[Elements, Formula]:
    """The list's first elements, each with when it is there, and when those are all of them."""
    match items:
        case Symbol(_, cell):
            first = range(space.unroll)
            return [(cell.length > n, cell.child(Known(n)).value) for n in first], space.is_short(
                cell
            )
        case Items():
            return [(present, just(form)) for present, form in items.entries], True
    assert isinstance(items, Known)
    return [(True, just(Known(item))) for item in items.value], True


def exists(space: Space, items: Form, test: Callable[[Value], Formula], *key: Hashable) -> Formula:
    """Whether some element passes the test, which `key` names."""
    first, whole = elements(space, items)
    found = any_of(*(all_of(present, test(element)) for present, element in first))
    return found if whole is True else any_of(found, all_of(not_(whole), space.flag(items, *key)))


def length(space: Space, container: Form) -> Term:
    if isinstance(container, Symbol):
        return z3.ToReal(container.cell.length)
    one, zero = space.logic.constant(1), space.logic.constant(0)
    return z3.Sum(
        [zero] + [either(present, one, zero) for present, _ in elements(space, container)[0]]
    )


def is_empty(space: Space, container: Form) -> Formula:
    if container.kind is Kind.STRING:
        return identical(space, container, Known(""))
    if isinstance(container, Symbol):
        return container.cell.length == 0
    return not_(any_of(*(present for present, _ in elements(space, container)[0])))


def total(space: Space, items: Form) -> Term:
    """The exact sum of the numbers among the list's first elements."""
    zero = space.logic.constant(0)
    parts = [
        either(all_of(present, when), space.magnitude(form), zero)
        for present, element in elements(space, items)[0]
        for form, when in element.cases.items()
        if form.kind is Kind.NUMBER
    ]
    return z3.Sum([zero, *parts])


def sliced(space: Space, cell: Cell, bounds: slice) -> Form:
    """A slice of a list that is short."""
    first, _ = elements(space, Symbol(Kind.LIST, cell))
    lengths = range(space.unroll + 1)
    return listing(
        (any_of(*(cell.length == n for n in lengths if index in range(n)[bounds])), element)
        for index, (_, element) in enumerate(first)
    )


def lookup(space: Space, container: Value, key: Value) -> Value:
    """One step of a path. What is absent or out of range reads as null."""
    branches = (
        (all_of(one_when, key_when), _step(space, one, step))
        for one, one_when in container.cases.items()
        for step, key_when in key.cases.items()
    )
    return merge(branches, container)


def _step(space: Space, container: Form, key: Form) -> Value:
    if isinstance(container, Known) and isinstance(key, Known):
        return for_real(engine.lookup, container.value, key.value)
    if key.kind is Kind.STRING:
        if container.kind is Kind.OBJECT:
            return _field(space, container, key)
        return just(NULL) if container == NULL else unknown(INVALID)
    if key.kind is not Kind.NUMBER or container.kind not in (Kind.LIST, None):
        return unknown(INVALID)
    found = just(NULL) if container == NULL else _element(space, container, key)
    return choose(_is_index(space, key), found, unknown(INVALID))


def _is_index(space: Space, key: Form) -> Formula:
    if isinstance(key, Known):
        return type(key.value) is int
    # 2.0 is no index, and the solver cannot tell it from 2.
    is_index = all_of(space.flag("index", key), whole := z3.IsInt(space.magnitude(key)))
    space.logic.wish(is_index == whole, Wish.FAITHFUL)
    return is_index


def _field(space: Space, container: Form, key: Form) -> Value:
    if isinstance(container, Symbol):
        return container.cell.child(key).value
    if isinstance(container, Fields):
        fields = dict(container.fields)
    else:
        assert isinstance(container, Known)
        fields = {name: just(Known(value)) for name, value in container.value.items()}
    return _matching(space, key, {Known(name): value for name, value in fields.items()})


def _element(space: Space, items: Form, index: Form) -> Value:
    if isinstance(items, Symbol) and isinstance(index, Known):
        return _at(space, items.cell, index.value)
    if isinstance(items, Symbol):
        at, size = space.magnitude(index), length(space, items)
        return choose(all_of(at >= -size, at < size), items.cell.child(index).value, just(NULL))
    listed, _ = elements(space, items)
    size = length(space, items)
    wanted, position = space.magnitude(index), space.logic.constant(0)
    branches = []
    for present, element in listed:
        branches.append(
            (all_of(present, any_of(wanted == position, wanted == position - size)), element)
        )
        position = either(present, position + 1, position)
    return merge([*branches, (not_(any_of(*(found for found, _ in branches))), just(NULL))])


def _at(space: Space, cell: Cell, index: int) -> Value:
    if index >= 0:
        return choose(cell.length > index, cell.child(Known(index)).value, just(NULL))
    # In a short list it is one of the first elements, and in a long one it has a cell of its own.
    lengths = range(-index, space.unroll + 1)
    branches = [(cell.length == n, cell.child(Known(n + index)).value) for n in lengths]
    far = all_of(not_(space.is_short(cell)), cell.length >= -index)
    return merge(
        [*branches, (far, cell.child(Known(index)).value), (cell.length < -index, just(NULL))]
    )


def _matching(space: Space, key: Form, choices: dict[Known, Value]) -> Value:
    branches = [(identical(space, key, name), value) for name, value in choices.items()]
    return merge([*branches, (not_(any_of(*(found for found, _ in branches))), just(NULL))])


def conform(space: Space, form: Form, kind: Kind, options: tuple[Any, ...] | None) -> Value:
    """A value that is there, as the kind that the rules expect."""
    if isinstance(form, Known):
        return for_real(engine.conform, form.value, kind, options)
    if kind is Kind.DATETIME and isinstance(form, Symbol) and form.kind is Kind.STRING:
        return choose(form.cell.is_datetime, just(Symbol(kind, form.cell)), unknown(INVALID))
    if kind not in (form.kind, Kind.ANY):
        return unknown(INVALID)
    if options is None or kind is Kind.DATETIME:
        return just(form)
    if form.kind is Kind.LIST:
        allowed = frozenset(map(Known, options))
        valid = not_(
            exists(space, form, lambda each: not_(is_among(space, each, options)), allowed)
        )
        return choose(valid, just(form), unknown(INVALID))
    if form.kind is not Kind.STRING:
        return choose(is_among(space, just(form), options), just(form), unknown(INVALID))
    # As one of a few constants, a string is exact under every operation.
    cases = [(option, identical(space, form, option)) for option in map(Known, options)]
    return Value(cases, [(INVALID, not_(any_of(*(chosen for _, chosen in cases))))])


def is_among(space: Space, value: Value, choices: tuple[Any, ...]) -> Formula:
    """Python's `in`, for which true is 1 and false is 0."""
    alike = [twin for twin in (False, True, 0, 1) if twin in choices]
    return any_of(*(same(space, value, just(Known(choice))) for choice in (*choices, *alike)))
