"""What a condition demands of the state, in forms that an index can look up.

A condition yields alternatives, each a set of demands. If the demands' subjects are all known and
no alternative is met, the condition is false, because `false and unknown` is false. Whatever has
no such form demands nothing, so a guard may let too many rules through but never too few.
"""

import re
from enum import IntEnum, auto
from itertools import product
from math import inf
from typing import Any

from turnout.engine.operators import tolerance_band
from turnout.engine.words import constant_words
from turnout.language import tree
from turnout.language.tree import Call, Const, Expr, Kind, Operator

# `a in [...] and b in [...]` is expanded into pairs only up to this many.
_MOST_COMBINATIONS = 32


class Test(IntEnum):
    """How a subject is looked up, and so what a demand's key is."""

    TEXT = auto()  # the string that it equals
    FOLDED = auto()  # the lower-case string that it equals in any case
    NUMBER = auto()  # the number that it equals
    FLAG = auto()  # the boolean that it is
    RANGE = auto()  # the closed interval that holds it
    MEMBER = auto()  # a string in the list
    WORD = auto()  # a token of the text
    PATTERN = auto()  # the source of a pattern that the text matches
    CONTAINS = auto()  # a part of the text, or an element of the list in any case


Family = tuple[Test, Expr]
Demands = dict[Family, Any]

_ANYTHING: list[Demands] = [{}]
_EQUALITY = {Kind.STRING: Test.TEXT, Kind.NUMBER: Test.NUMBER, Kind.BOOLEAN: Test.FLAG}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}


def alternatives(condition: Expr) -> list[Demands]:
    if isinstance(condition, tree.And):
        return _all_of([alternatives(operand) for operand in condition.operands])
    if isinstance(condition, tree.Or):
        either = [demands for operand in condition.operands for demands in alternatives(operand)]
        return either if all(either) else _ANYTHING
    match _leaf(condition):
        case (test, subject, keys) if keys and _is_plain_read(subject):
            return [{(test, subject): key} for key in keys]
    return _ANYTHING


def is_only_bounds(condition: Expr) -> bool:
    """Whether the condition is sure to hold for any number strictly inside its range."""
    match condition:
        case tree.And(operands=operands):
            return all(map(is_only_bounds, operands))
        case Call(function="<" | "<=" | ">" | ">="):
            return alternatives(condition) is not _ANYTHING
    return False


def _all_of(conjuncts: list[list[Demands]]) -> list[Demands]:
    budget = max(_MOST_COMBINATIONS, *map(len, conjuncts))
    combined = _ANYTHING
    for conjunct in sorted(conjuncts, key=len, reverse=True):
        if len(combined) * len(conjunct) <= budget:
            combined = [_both(first, second) for first, second in product(combined, conjunct)]
    return combined


def _both(first: Demands, second: Demands) -> Demands:
    both = second | first
    if len(both) < len(first) + len(second):
        for family in first.keys() & second.keys():
            if family[0] is Test.RANGE:
                (low, high), (other_low, other_high) = first[family], second[family]
                both[family] = (max(low, other_low), min(high, other_high))
    return both


def _leaf(leaf: Expr) -> tuple[Test, Expr, list[Any]] | None:
    match leaf:
        case Call(function=function, args=(subject, Const() as given)):
            return _against_constant(function, subject, given)
        case Call(function="in", args=(Const(value=str(item)), Expr(kind=Kind.LIST) as subject)):
            return Test.MEMBER, subject, [item]
        case Call(function="in", args=(Const(value=str(part)), Expr(kind=Kind.STRING) as subject)):
            return Test.CONTAINS, subject, [part]
        case Call(function=function, args=(Const() as given, subject)) if function in _MIRRORED:
            return _against_constant(_MIRRORED[function], subject, given)
        case tree.Matches(text=subject, pattern=pattern):
            return Test.PATTERN, subject, [pattern.source]
        case Operator():
            return _operator(leaf)
        case tree.Not(operand=tree.Path() | tree.FactRef() as subject):
            return Test.FLAG, subject, [False]
        case tree.Path() | tree.FactRef():
            return Test.FLAG, leaf, [True]
    return None


def _against_constant(
    function: str, subject: Expr, given: Const
) -> tuple[Test, Expr, list[Any]] | None:
    match function, given.kind:
        case "==", kind if kind in _EQUALITY:
            return _EQUALITY[kind], subject, [given.value]
        case "<" | "<=", Kind.NUMBER:
            return Test.RANGE, subject, [(-inf, given.value)]
        case ">" | ">=", Kind.NUMBER:
            return Test.RANGE, subject, [(given.value, inf)]
        case "in", Kind.LIST if all(type(member) is str for member in given.value):
            return Test.TEXT, subject, given.value
        case "in", Kind.LIST if all(type(member) in (int, float) for member in given.value):
            return Test.NUMBER, subject, given.value
        case "has_word", _ if (words := constant_words(given)) and (anchors := words.anchors()):
            return Test.WORD, subject, sorted(anchors)
    return None


def _operator(leaf: Operator) -> tuple[Test, Expr, list[Any]] | None:
    if leaf.pattern is not None:
        return Test.PATTERN, leaf.subject, [leaf.pattern.source]
    match leaf.name, leaf.value:
        case "is_true" | "is_false", _:
            return Test.FLAG, leaf.subject, [leaf.name == "is_true"]
        case "equal_to", Const(value=str(text)):
            return Test.TEXT, leaf.subject, [text]
        case "equal_to_case_insensitive", Const(value=str(text)):
            return Test.FOLDED, leaf.subject, [text.lower()]
        case "starts_with" | "ends_with", Const(value=str(text)):
            return Test.PATTERN, leaf.subject, [re.escape(text)]
        case "contains", Const(value=str(text)):
            return Test.CONTAINS, leaf.subject, [text]
        case name, Const(kind=Kind.NUMBER, value=number):
            low, high = tolerance_band(number)
            if name == "equal_to":
                return Test.RANGE, leaf.subject, [(low, high)]
            if name.startswith(("greater_than", "less_than")):
                return Test.RANGE, leaf.subject, [(low, inf) if name[0] == "g" else (-inf, high)]
    return None


def _is_plain_read(subject: Expr) -> bool:
    """Whether the subject is cheap, can be compared with another rule's, and spends no work."""
    match subject:
        case tree.Path(base=tree.State(), steps=steps, default=default):
            return all(type(step) is Const for step in steps) and _is_scalar(default)
        case tree.Get(path=path, default=Const() as default):
            return _is_plain_read(path) and _is_scalar(default)
        case Call(function="lower" | "upper" | "strip" | "len", args=(inner,)):
            return _is_plain_read(inner)
    return isinstance(subject, tree.FactRef | tree.Label | tree.Steps | tree.Visits)


def _is_scalar(constant: Const | None) -> bool:
    return constant is None or type(constant.value) not in (list, dict)
