"""The business-rules spelling of a condition: a tree of `all`, `any`, `not` and leaves."""

from collections.abc import Callable
from typing import Any

from turnout.language import tree
from turnout.language.diagnostics import quote
from turnout.language.document import Where
from turnout.language.entry import BROKEN, NO_VARIABLES, Entry
from turnout.language.expressions import read_name
from turnout.language.inputs import split_name
from turnout.language.kinds import described, possible_kinds
from turnout.language.mistakes import Mistake, a
from turnout.language.operations import Operations
from turnout.language.operators import NEGATIONS, OPERATOR_NAMES, OPERATORS, takes_value
from turnout.language.render import RESERVED_NAMES
from turnout.language.scope import constant, unknown
from turnout.language.signatures import resolve_operator
from turnout.language.tree import Const, Expr, Kind

Leaf = Callable[[Entry, Where, dict[str, Any]], Expr]


def condition_tree(entry: Entry, at: Where, spec: dict[str, Any], leaf: Leaf) -> Expr:
    for key, junction in (("all", tree.And), ("any", tree.Or)):
        if key in spec:
            parts = enumerate(spec[key])
            operands = [condition_tree(entry, (*at, key, i), part, leaf) for i, part in parts]
            return operands[0] if len(operands) == 1 else junction(Kind.BOOLEAN, tuple(operands))
    if "not" in spec:
        return tree.Not(Kind.BOOLEAN, condition_tree(entry, (*at, "not"), spec["not"], leaf))
    if (name := spec["operator"]) not in OPERATOR_NAMES:
        advice = f"the operators are {', '.join(OPERATORS)}, and each with `not_`"
        entry.report((*at, "operator"), unknown("operator", "uses", name, OPERATOR_NAMES, advice))
        return BROKEN
    return leaf(entry, at, spec)


def typed_leaf(entry: Entry, at: Where, spec: dict[str, Any]) -> Expr:
    name = NEGATIONS.get(spec["operator"], spec["operator"])
    try:
        operands = [_subject(entry.operations, spec["name"])]
    except Mistake as mistake:
        entry.report((*at, "name"), mistake)
        return BROKEN
    if takes_value(name):
        if "value" not in spec:
            entry.error(at, "missing-key", f"uses `{spec['operator']}` with no `value`")
            return BROKEN
        operands.append(entry.value((*at, "value"), spec["value"]))
        if operands[1] is BROKEN:
            return BROKEN
    try:
        test = _operator(entry.operations, name, operands)
    except Mistake as mistake:
        entry.report((*at, "value" if takes_value(name) else "operator"), mistake)
        return BROKEN
    return test if name == spec["operator"] else tree.Not(Kind.BOOLEAN, test)


def _subject(operations: Operations, name: str) -> Expr:
    root, *steps = split_name(name)
    if None in steps:
        hint = "test each element in `when`, as in `any(x.sku == 1 for x in order.items)`"
        raise Mistake("bad-path", f"reads {quote(name)}, which is not one value", hint)
    if not steps and root in RESERVED_NAMES:
        root, steps = "state", [root]  # alone, `state` can only mean a key, as in an address
    return read_name(operations, NO_VARIABLES, str(root), [*map(constant, steps)])


def _operator(operations: Operations, name: str, operands: list[Expr]) -> Expr:
    kinds = resolve_operator(name, tuple(map(possible_kinds, operands)))
    if not kinds:
        forms = ", or ".join(" and ".join(map(a, each)) for each in OPERATORS[name])
        hint = f"`{name}` takes {forms}"
        if any(each.kind is Kind.BOOLEAN for each in operands):
            hint = "test a boolean with `is_true` or `is_false`"
        elif operands[0].kind is Kind.DATETIME:
            hint = "compare datetimes in a `when` expression"
        predicate = f"applies `{name}` to {' and '.join(map(described, operands))}"
        raise Mistake("type-mismatch", predicate, hint)
    subject, *rest = map(operations.settle, operands, kinds)
    value = rest[0] if rest else None
    if isinstance(value, Const):
        _check_options(operations, name, subject, value.value)
    if subject.kind is Kind.LIST:
        subject = operations.with_checked_elements(subject)
    if value and value.kind is Kind.LIST:
        value = operations.with_checked_elements(value)
    pattern = operations.pattern(rest[0]) if name == "matches_regex" else None
    return tree.Operator(Kind.BOOLEAN, name, subject, value, pattern)


def _check_options(operations: Operations, name: str, subject: Expr, value: Any) -> None:
    if name.startswith("equal_to"):
        operations.check_options(subject, [value], blind=name != "equal_to")
    elif subject.kind is Kind.LIST:
        values = [value] if name == "contains" else value
        operations.check_element_options(subject, values, blind=True)
