"""The sections that declare names: inputs, params, facts, actions, nodes and classifiers."""

from typing import Any

from turnout.language import tree
from turnout.language.diagnostics import quote
from turnout.language.entry import Entry
from turnout.language.inputs import split_name
from turnout.language.kinds import described
from turnout.language.mistakes import Mistake, a
from turnout.language.model import END, Classifier, Input, LabelDefinition, Node
from turnout.language.render import RESERVED_NAMES, render_value
from turnout.language.rules import BUILT_IN_ACTIONS
from turnout.language.scope import constant
from turnout.language.tree import Const, Expr, Kind, Options


def declare_input(entry: Entry, spec: str | dict[str, Any]) -> None:
    details: dict[str, Any] = {"type": spec} if isinstance(spec, str) else spec
    kind, inputs = Kind(details["type"]), entry.scope.inputs
    options = _options(entry, kind, details["options"]) if "options" in details else None
    try:
        steps = split_name(entry.name)
        if any(type(step) is int for step in steps):
            raise Mistake("bad-path", "names one element of a list", "write `[]` for each element")
        keys = tuple(None if step is None else str(step) for step in steps)
        if keys[0] in entry.scope.labels:
            raise Mistake("name-clash", "has the name of a classifier", "rename one of them")
        inputs.declare(
            Input(
                name=entry.name,
                keys=keys,
                kind=kind,
                options=None if kind is Kind.LIST else options,
                default=_default(entry, kind, options, details.get("default")),
                sensitive=details.get("sensitive", False),
                description=details.get("description", ""),
            )
        )
        if options and kind is Kind.LIST:
            each = constant(options[0]).kind
            inputs.declare(Input(f"{entry.name}[]", (*keys, None), each, options))
    except Mistake as mistake:
        entry.report((), mistake, key=True)


def _options(entry: Entry, kind: Kind, options: list[Any]) -> Options | None:
    """The options of a list are those of its elements."""
    kind = constant(options[0]).kind if kind is Kind.LIST else kind
    if kind not in (Kind.STRING, Kind.NUMBER):
        predicate = "has `options`, which only strings, numbers and lists of them can have"
        entry.error(("options",), "bad-value", predicate, key=True)
        return None
    for index, option in enumerate(map(constant, options)):
        if option.kind is not kind:
            predicate = f"has the option {described(option)}, which is not {a(kind)}"
            hint = "put it in quotes" * (kind is Kind.STRING)
            entry.error(("options", index), "type-mismatch", predicate, hint)
            return None
    return Options(dict.fromkeys(options))


def _default(entry: Entry, kind: Kind, options: Options | None, value: Any) -> Const | None:
    if value is None:
        return None
    default = entry.typed(("default",), constant(value), kind)
    assert isinstance(default, Const)
    if options and default.kind is kind:
        for each in value if kind is Kind.LIST else [value]:
            if each not in options:
                predicate = f"has the default {quote(render_value(each))}, which is not an option"
                entry.error(("default",), "unknown-option", predicate, "add it to `options`")
    return default


def literal(entry: Entry, value: Any) -> Any:
    """A param, or a fact's starting value. Neither can be computed, so `=` must be escaped."""
    if type(value) is not str or not value.startswith("="):
        return value
    if not value.startswith("=="):
        hint = "compute it in a rule with `set`; for text that starts with `=`, write `==`"
        entry.error((), "bad-value", "is given an expression, but must be a constant", hint)
    return value[1:]


def declare_action(entry: Entry, params: dict[str, str]) -> None:
    if entry.name in BUILT_IN_ACTIONS:
        entry.error((), "name-clash", "has the name of a built-in action", "rename it", key=True)
    entry.scope.actions[entry.name] = {name: Kind(kind) for name, kind in params.items()}


def declare_node(entry: Entry, spec: str | dict[str, Any]) -> None:
    if entry.name == END:
        entry.error((), "bad-node", "is built in, and has no default", "remove this line", key=True)
        return
    details: dict[str, Any] = {"default": spec} if isinstance(spec, str) else spec
    choices = tuple(details["next"]) if "next" in details else None
    entry.scope.nodes[entry.name] = Node(
        entry.name, details["default"], choices, entry.locate(key=True)
    )


def check_node(entry: Entry) -> None:
    """Runs once every node is declared."""
    if node := entry.scope.nodes.get(entry.name):
        entry.is_node(("default",), node.default, "goes by default to", as_target=True)
        entry.nodes(("next",), [*(node.next or ())], "may go next to", as_target=True)


def check_classifier(entry: Entry, spec: dict[str, Any]) -> Classifier:
    if not entry.name.isidentifier() or entry.name in RESERVED_NAMES:
        hint = "use letters, digits and underscores, as in `intent`"
        entry.error((), "name-clash", "has a name that an expression cannot read", hint, key=True)
    entry.is_node(("fallback",), spec["fallback"], "falls back to", as_target=True)
    text = entry.expression(("text",), spec["text"].removeprefix("="), _of_state_only)
    return Classifier(
        name=entry.name,
        text=entry.typed(("text",), text, Kind.STRING),
        labels=_labels(entry, spec["labels"]),
        fallback=spec["fallback"],
        location=entry.locate(key=True),
        description=spec.get("description", ""),
    )


def _of_state_only(text: Expr) -> Expr:
    forbidden = tree.FactRef | tree.Label | tree.Now | tree.Steps | tree.Visits
    if any(isinstance(part, forbidden) for part in tree.walk(text)):
        raise Mistake("bad-text", "has a `text` that reads more than inputs and params")
    return text


def _labels(entry: Entry, labels: list[str] | dict[str, Any]) -> tuple[LabelDefinition, ...]:
    definitions: dict[str, LabelDefinition] = {}
    for index, name in enumerate(labels):
        spec = labels[name] if isinstance(labels, dict) else ""
        details = {"description": spec} if isinstance(spec, str) else spec
        if earlier := definitions.get(name.casefold()):
            at = ("labels", name if isinstance(labels, dict) else index)
            predicate = f"has the labels {quote(earlier.name)} and {quote(name)}"
            hint = "models do not keep letter case, so labels must differ in more than that"
            entry.error(at, "duplicate-label", predicate, hint, key=True)
        examples = tuple(details.get("examples", ()))
        definitions[name.casefold()] = LabelDefinition(
            name, details.get("description", ""), examples
        )
    return tuple(definitions.values())
