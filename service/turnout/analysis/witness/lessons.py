"""What a model that no request matches teaches the solver. Each lesson is true of every request."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from math import ceil, floor, inf, nextafter
from typing import Any

from turnout.analysis.symbolic.arithmetic import EXACT_INTEGERS
from turnout.analysis.symbolic.containers import for_real
from turnout.analysis.symbolic.logic import Formula, Model, Term, all_of, any_of, implies
from turnout.analysis.symbolic.operations import Operations
from turnout.analysis.symbolic.space import Probe, Rounding, Space, Wish
from turnout.analysis.symbolic.values import Form, Known, Symbol
from turnout.analysis.witness.implications import implications
from turnout.language.tree import Kind


def learn(space: Space, model: Model, inexact: list[tuple[Term, Fraction]]) -> bool:
    """Tells the solver each truth that the model breaks. False if there was nothing to tell."""
    constants = {number: text for text, number in space.texts.items()}
    truths = [
        *(_gap(space, term, number) for term, number in inexact),
        *(_nearest_float(space, model, rounding) for rounding in space.roundings),
        *(_real_result(space, model, probe, constants) for probe in list(space.probes)),
    ]
    truths += implications(space, model)
    broken = [truth for truth in truths if not model.holds(truth)]
    caveats, space.caveats = space.caveats, []
    for caveat in caveats:
        if model.holds(all_of(caveat.truth, caveat.wish)):
            space.caveats.append(caveat)
        else:
            broken.append(caveat.truth)
            space.logic.wish(caveat.wish, Wish.SHORT)
    space.logic.require(all_of(*broken))
    return bool(broken)


def _gap(space: Space, term: Term, number: Fraction) -> Formula:
    """No number lies between two neighbouring floats, or two neighbouring large integers."""
    below: float = floor(number)
    above: float = ceil(number)
    if abs(number) < EXACT_INTEGERS:
        near = float(number)
        below, above = sorted([near, nextafter(near, inf if near < number else -inf)])
    return any_of(term <= space.logic.constant(below), term >= space.logic.constant(above))


def _nearest_float(space: Space, model: Model, rounding: Rounding) -> Formula:
    """Rounding keeps order, and changes sides halfway between two floats."""
    result, exact, constant = rounding.result, rounding.exact, space.logic.constant
    value = model.number(exact)
    if not model.holds(rounding.applies) or model.number(result) == float(value):
        return True
    near = float(value)
    low, high = ((Fraction(near) + Fraction(nextafter(near, side))) / 2 for side in (-inf, inf))
    rounds = all_of(
        implies(any_of(exact > constant(low), exact == constant(value)), result >= constant(near)),
        implies(any_of(exact < constant(high), exact == constant(value)), result <= constant(near)),
    )
    return implies(rounding.applies, rounds)


def _real_result(space: Space, model: Model, probe: Probe, constants: dict[int, str]) -> Formula:
    """What an opaque operation gives for the very arguments that it has in the model."""
    spellings = [list(_spellings(model, argument, constants)) for argument in probe.arguments]
    results = [for_real(probe.run, *arguments) for arguments in product(*spellings)]
    equal = Operations(space, probe.source).call
    if not results or not all(r == results[0] or equal("==", r, results[0]).true for r in results):
        return True
    pinned = [
        form.cell.text == space.text_id(values[0])
        if form.kind is Kind.STRING
        else form.cell.number == space.logic.constant(values[0])
        for form, values in zip(probe.arguments, spellings, strict=True)
        if isinstance(form, Symbol)
    ]
    real = results[0]
    agrees = probe.result.unknown if real.doubts else equal("==", probe.result, real).true
    return implies(all_of(*pinned), agrees)


def _spellings(model: Model, form: Form, constants: dict[int, str]) -> Iterator[Any]:
    """Every real value that the model may mean: a whole number is an int or a float."""
    match form:
        case Known():
            yield form.value
        case Symbol(Kind.STRING, cell) if cell.has("text") and model.whole(cell.text) in constants:
            yield constants[model.whole(cell.text)]
        case Symbol(Kind.NUMBER, cell) if abs(number := model.number(cell.number)) < EXACT_INTEGERS:
            yield from (each for each in (int(number), float(number)) if each == number)
