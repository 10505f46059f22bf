"""One rule, in either spelling, becomes one Rule."""

from collections.abc import Mapping
from typing import Any

from turnout.language.conditions import condition_tree, typed_leaf
from turnout.language.diagnostics import quote
from turnout.language.document import Where
from turnout.language.entry import BROKEN, NO_VARIABLES, Entry
from turnout.language.mistakes import Mistake, a
from turnout.language.model import END, ActionCall, Rule
from turnout.language.scope import constant, unknown
from turnout.language.tree import TRUE, Call, Const, Expr, Kind, Local, Path, State, walk

BUILT_IN_ACTIONS = ("route", "output", "set", "add")

# What a rule does, by key of the short spelling: where it is written, and its value.
Effects = dict[str, tuple[Where, Any]]


def check_rule(entry: Entry, spec: dict[str, Any], rank: int) -> Rule:
    effects, calls = _effects(entry, spec)
    fields: dict[str, Any]
    if "set" in effects or "add" in effects:
        if calls or {"at", "for_each"} & spec.keys() or {"route", "output"} & effects.keys():
            hint = "derive the fact in one rule, and read `facts.NAME` in another"
            entry.error(
                (), "mixed-rule", "derives facts, so it can have no `at` or other action", hint
            )
        fields = {"sets": _sets(entry, effects), "adds": _adds(entry, effects)}
    else:
        if not effects and not calls:
            hint = "give it `route`, `output`, `actions`, `set` or `add`"
            entry.error((), "no-effect", "does nothing", hint)
        elif "at" not in spec:
            hint = "name the node after which it applies, as in `at: START`"
            entry.error((), "missing-key", "has no `at`", hint)
        fields = _at_nodes(entry, spec, effects)
        fields["actions"] = tuple([_action(entry, at, call) for at, call in calls])
    condition = _condition(entry, spec)
    if "for_each" in spec and not entry.scope.inputs.strict and _reads_item(condition):
        hint = "filter the list itself, as in `for_each: '[x for x in queries if x.ok]'`"
        predicate = "reads `item` or `index` in its condition, where neither is bound"
        entry.error(("when",), "bad-fan-out", predicate, hint)
    return Rule(
        id=entry.name,
        rank=rank,
        priority=spec.get("priority", 0),
        condition=condition,
        location=entry.locate(("id",)),
        description=spec.get("description", ""),
        **fields,
    )


def _condition(entry: Entry, spec: dict[str, Any]) -> Expr:
    if "conditions" not in spec:
        return entry.condition(("when",), spec["when"]) if "when" in spec else TRUE
    if "when" in spec:
        entry.error(
            ("when",), "mixed-rule", "has both `when` and `conditions`", "keep one", key=True
        )
    return condition_tree(entry, ("conditions",), spec["conditions"], typed_leaf)


def _reads_item(condition: Expr) -> bool:
    reads = (part for part in walk(condition) if isinstance(part, Path) and part.steps)
    return any(
        type(read.base) is State and read.steps[0] in (constant("item"), constant("index"))
        for read in reads
    )


def _effects(entry: Entry, spec: dict[str, Any]) -> tuple[Effects, list[tuple[Where, Any]]]:
    """The built-in actions of both spellings, and the calls of the caller's own."""
    effects: Effects = {key: ((key,), spec[key]) for key in BUILT_IN_ACTIONS if key in spec}
    calls: list[tuple[Where, Any]] = []
    for index, action in enumerate(spec.get("actions", ())):
        at, name, params = ("actions", index), action["name"], action.get("params") or {}
        if name not in BUILT_IN_ACTIONS:
            calls.append((at, action))
        elif name in effects:
            entry.error(at, "duplicate-action", f"has `{name}` twice", "merge the two")
        elif name != "route":
            effects[name] = ((*at, "params"), params)
        elif params.keys() == {"node"} and _is_names(params["node"]):
            effects[name] = ((*at, "params", "node"), params["node"])
        else:
            hint = "write `{name: route, params: {node: NAME}}`"
            entry.error(at, "bad-action", "has a `route` whose params are not one `node`", hint)
            effects[name] = (at, [])
    return effects, calls


def _is_names(value: Any) -> bool:
    names = value if type(value) is list else [value]
    return bool(names) and all(type(name) is str for name in names)


def _at_nodes(entry: Entry, spec: dict[str, Any], effects: Effects) -> dict[str, Any]:
    nodes = tuple(dict.fromkeys(entry.nodes(("at",), spec.get("at", []), "applies at")))
    at, targets = effects.get("route", ((), []))
    route = entry.nodes(at, targets, "routes to", as_target=True)
    fans_out = "for_each" in spec or (type(targets) is list and bool(targets))
    _check_next(entry, at, nodes, route)
    if fans_out:
        _check_branches(entry, at, route)
    fields: dict[str, Any] = {"at": nodes, "route": route, "fans_out": fans_out}
    variables = NO_VARIABLES
    if "for_each" in spec:
        if "route" not in effects or len(route) > 1:
            predicate = "has `for_each`, so it must `route` to one node"
            entry.error(("for_each",), "bad-fan-out", predicate, key=True)
        source = entry.expression(("for_each",), spec["for_each"].removeprefix("="))
        fields["for_each"] = source = entry.typed(("for_each",), source, Kind.LIST)
        if source is BROKEN:
            return fields
        item = entry.operations.loop_variable("item", source)
        variables = {"item": item, "index": Local(Kind.NUMBER, "index")}
    if "output" in effects:
        fields["output"] = _output(entry, *effects["output"], variables)
    return fields


def _check_next(entry: Entry, at: Where, nodes: tuple[str, ...], route: tuple[str, ...]) -> None:
    for name in nodes:
        node = entry.scope.nodes[name]
        for target in route if node.next is not None else ():
            if target != node.default and target not in (node.next or ()):
                predicate = (
                    f"routes to {quote(target)}, which is not in the `next` of {quote(name)}"
                )
                entry.error(
                    at, "not-in-next", predicate, f"add it there, on line {node.location.line}"
                )


def _check_branches(entry: Entry, at: Where, route: tuple[str, ...]) -> None:
    if END in route:
        entry.error(at, "bad-fan-out", "fans out to `END`", "to end the run, write `route: END`")
    elif len(set(route)) < len(route):
        hint = "to run one node several times, use `for_each`"
        entry.error(at, "bad-fan-out", "fans out to one node twice", hint)
    elif len(joins := dict.fromkeys(entry.scope.nodes[name].default for name in route)) > 1:
        predicate = f"fans out to nodes with different defaults: {', '.join(map(quote, joins))}"
        entry.error(at, "bad-fan-out", predicate, "give every branch the same default, the join")


def _output(
    entry: Entry, at: Where, values: dict[str, Any], variables: Mapping[str, Local]
) -> dict[str, Expr]:
    return {key: entry.value((*at, key), value, variables) for key, value in values.items()}


def _action(entry: Entry, at: Where, call: dict[str, Any]) -> ActionCall:
    name, given, scope = call["name"], call.get("params") or {}, entry.scope
    if name not in scope.actions:
        known = [*scope.actions, *BUILT_IN_ACTIONS]
        entry.report(
            (*at, "name"), unknown("action", "asks for", name, known, "declare it under `actions`")
        )
        return ActionCall(name, {})
    declared = scope.use("action", "asks for", name, scope.actions)
    params = {}
    for key, value in given.items():
        place = (*at, "params", key)
        if entry.is_known(place, "param", f"gives {quote(name)}", key, declared):
            params[key] = entry.typed(place, entry.value(place, value), declared[key])
    if len(params) == len(given) and (absent := [key for key in declared if key not in given]):
        entry.error(at, "missing-key", f"asks for {quote(name)} without {quote(absent[0])}")
    return ActionCall(name, params)


def _fact_values(entry: Entry, effects: Effects, action: str) -> list[tuple[Where, str, Any]]:
    at, values = effects.get(action, ((), None))
    if values == {}:
        entry.error(at, "no-effect", f"has an empty `{action}`")
    found = []
    for name, value in (values or {}).items():
        if name in entry.scope.facts:
            found.append(((*at, name), name, value))
        else:
            verb = "sets" if action == "set" else "adds to"
            advice = "declare it under `facts`, with its starting value"
            entry.report(
                (*at, name), unknown("fact", verb, name, entry.scope.facts, advice), key=True
            )
    return found


def _sets(entry: Entry, effects: Effects) -> dict[str, Expr]:
    return {
        name: entry.typed(at, entry.value(at, value), entry.scope.facts[name].kind)
        for at, name, value in _fact_values(entry, effects, "set")
    }


def _adds(entry: Entry, effects: Effects) -> dict[str, tuple[Expr, ...]]:
    adds = {}
    for at, name, value in _fact_values(entry, effects, "add"):
        try:
            adds[name] = _items(entry, at, name, value)
        except Mistake as mistake:
            entry.report(at, mistake)
    return adds


def _items(entry: Entry, at: Where, name: str, value: Any) -> tuple[Expr, ...]:
    start = entry.scope.facts[name]
    if start.kind is not Kind.LIST:
        kind = "null" if start.value is None else a(start.kind)
        predicate = f"adds to {quote(name)}, which starts as {kind}"
        raise Mistake("type-mismatch", predicate, "start it as `[]`, or use `set`")
    match entry.value(at, value):
        case Const(value=list(items)):
            return tuple(map(constant, items))
        case Call(function="list", args=items_):
            return items_
        case Expr(kind=Kind.LIST):
            hint = "`set` the fact to the list, or name the items one by one"
            raise Mistake("type-mismatch", f"adds a computed list to {quote(name)}", hint)
        case item:
            return (item,)
