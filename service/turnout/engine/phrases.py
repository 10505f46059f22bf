"""Single conditions and unknowns in words, with the values that they saw."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

import msgspec

from turnout.engine.decision import Problem
from turnout.engine.interpreter import Frame
from turnout.engine.returned import plain_copy
from turnout.engine.scope import Scope
from turnout.engine.unknown import Missing, Reason, Unknown, Unlabelled
from turnout.engine.values import Unusable, type_name
from turnout.engine.work import OutOfWork, Work
from turnout.language import tree
from turnout.language.render import render
from turnout.language.tree import Call, Const, Expr

MOST_NAMED = 6
_LONGEST_VALUE = 60
_LONGEST_EXPRESSION = 160

# What to say between two values when the test holds, and when it does not.
_RELATIONS = {
    **dict.fromkeys(("<", "less_than"), ("<", ">=")),
    **dict.fromkeys(("<=", "less_than_or_equal_to"), ("<=", ">")),
    **dict.fromkeys((">", "greater_than"), (">", "<=")),
    **dict.fromkeys((">=", "greater_than_or_equal_to"), (">=", "<")),
    **dict.fromkeys(("startswith", "starts_with"), ("starts with", "does not start with")),
    **dict.fromkeys(("endswith", "ends_with"), ("ends with", "does not end with")),
    "in": ("is in", "is not in"),
    "contains": ("contains", "does not contain"),
    "does_not_contain": ("does not contain", "contains"),
    "contains_all": ("contains all of", "lacks some of"),
    "is_contained_by": ("is within", "is not within"),
    "shares_at_least_one_element_with": ("has some of", "has none of"),
    "shares_no_elements_with": ("has none of", "has some of"),
    "shares_exactly_one_element_with": ("has exactly one of", "does not have exactly one of"),
    "equal_to_case_insensitive": ("is, in any case,", "is not, in any case,"),
    "has_word": ("has a word of", "has no word of"),
}


def phrase_leaf(leaf: Expr, verdict: bool, scope: Scope) -> str:
    """A true statement about the state that gives the leaf this verdict."""
    try:
        return _leaf(leaf, verdict, Frame(scope, Work()))
    except OutOfWork:
        return _is(leaf, verdict)


def phrase_unmatched(leaves: Sequence[Expr], scope: Scope) -> str | None:
    """One statement for several false leaves, if they are all patterns over one text."""
    texts = [leaf.children()[0] for leaf in leaves if getattr(leaf, "pattern", None)]
    if len(leaves) < 2 or len(texts) < len(leaves) or any(text != texts[0] for text in texts):
        return None
    return f"{_valued(texts[0], Frame(scope, Work()))} matches none of {len(texts)} patterns"


def _leaf(leaf: Expr, verdict: bool, frame: Frame) -> str:
    match leaf:
        case tree.Path() | tree.Get():
            return f"{frame.locate(leaf)} is {_shown(verdict)}"
        case tree.IsNull(operand=operand):
            return f"{_named(operand, frame)} is {'absent' if verdict else 'present'}"
        case Call(function="truth", args=(subject,)) if type(frame.value(subject)) is list:
            return f"{_named(subject, frame)} is {'not empty' if verdict else 'empty'}"
        case Call(function="truth", args=(subject,)):
            return f"{_named(subject, frame)} is {_shown(verdict)}"
        case tree.Operator(name="is_true" | "is_false" | "non_empty", subject=subject):
            return f"{_named(subject, frame)} is {_shown(frame.value(subject))}"
        case Call(function="==" | "!=" as sign, args=(left, right)):
            return _equality(left, right, verdict == (sign == "=="), frame)
        case tree.Operator(name="equal_to", subject=left, value=Expr() as right):
            return _equality(left, right, verdict, frame)
        case tree.Matches(pattern=pattern) | tree.Operator(pattern=pattern) if pattern:
            relation = "matches" if verdict else "does not match"
            source = pattern.source if pattern.source.isprintable() else _shown(pattern.source)
            text = _valued(leaf.children()[0], frame)
            return f"{text} {relation} /{_cut(source, _LONGEST_VALUE)}/"
        case Call(function=name) | tree.Operator(name=name) if name in _RELATIONS:
            left, right = leaf.children()
            relation = _RELATIONS[name][not verdict]
            return f"{_valued(left, frame)} {relation} {_valued(right, frame)}"
        case tree.Quantifier() if verdict != leaf.every:
            turn = next(turn for turn, said in frame.verdicts(leaf) if said is verdict)
            return _with_values(_is(leaf, verdict), leaf.over.element, turn or frame)
    return _with_values(_is(leaf, verdict), leaf, frame)


def _equality(left: Expr, right: Expr, equal: bool, frame: Frame) -> str:
    if isinstance(left, Const):
        left, right = right, left
    if equal:
        return f"{_named(left, frame)} is {_valued(right, frame)}"
    return f"{_named(left, frame)} is {_shown(frame.value(left))}, not {_valued(right, frame)}"


def _with_values(sentence: str, expr: Expr, frame: Frame) -> str:
    """The sentence, then what each outermost read in the expression saw."""
    seen = {}
    pending = [expr]
    for part in pending:
        if isinstance(part, tree.Path | tree.Get | tree.FactRef | tree.Label | tree.Now):
            value = frame.value(part)
            if not isinstance(value, Unknown):
                seen[_named(part, frame)] = _shown(value)
        elif isinstance(part, tree.Comprehension):
            pending.append(part.loops[0].source)
        else:
            pending += part.children()
    values = listed(f"{name} is {value}" for name, value in seen.items())
    return f"{sentence}: {values}" if seen else sentence


def _is(expr: Expr, verdict: bool) -> str:
    return f"{_cut(render(expr), _LONGEST_EXPRESSION)} is {_shown(verdict)}"


def _named(expr: Expr, frame: Frame) -> str:
    name = render(expr) if type(expr) is tree.Get else frame.locate(expr)
    # An element of a list that the rule spells out goes by the loop's name for it.
    return _cut(render(expr) if name.startswith("[") else name, _LONGEST_EXPRESSION)


def _valued(expr: Expr, frame: Frame) -> str:
    """`order.amount 900`, or only the value where the rule spells it out."""
    if isinstance(expr, Call) and expr.function in ("days", "hours", "minutes"):
        return render(expr)
    value = _shown(frame.value(expr))
    return value if isinstance(expr, Const) and not expr.name else f"{_named(expr, frame)} {value}"


def _shown(value: Any) -> str:
    if isinstance(value, Unknown):  # Only a null that a plain file reads as text gets here.
        return "null"
    if type(value) is timedelta:
        return f"({value})"
    if type(value) is list:
        value = value[:_LONGEST_VALUE]
    try:
        return _cut(msgspec.json.encode(plain_copy(value, Work())).decode(), _LONGEST_VALUE)
    except (Unusable, OutOfWork, UnicodeEncodeError):
        return f"({type_name(value)})"


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 3] + "..."


def listed(phrases: Iterable[str]) -> str:
    listed = list(phrases)
    more = [f"and {len(listed) - MOST_NAMED} more"] * (len(listed) > MOST_NAMED)
    return ", ".join(listed[:MOST_NAMED] + more)


def phrase_reason(reason: Reason) -> str:
    match reason:
        case Problem(got="masked"):
            return f"{reason.path} is masked"
        case Problem():
            return f"{reason.path}: expected {reason.expected}, got {reason.got}"
        case Missing():
            return f"{reason.path} is missing"
        case Unlabelled():
            return f"{reason.classifier} is not classified yet"
    return f"{reason.classifier} has no label"
