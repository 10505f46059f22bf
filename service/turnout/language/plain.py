"""A plain business-rules file: a list of rules, loaded as one fork from START to END.

The library ignores keys that it does not know and checks types only as it runs, so this does too.
"""

from collections import defaultdict
from typing import Any

from turnout.language import tree
from turnout.language.conditions import condition_tree
from turnout.language.document import Document, Where
from turnout.language.entry import BROKEN, Entry
from turnout.language.inputs import Inputs
from turnout.language.kinds import possible_kinds
from turnout.language.mistakes import Mistake
from turnout.language.model import END, START, ActionCall, Node, Rule
from turnout.language.operations import Operations
from turnout.language.operators import NEGATIONS, OPERATORS, takes_value
from turnout.language.patterns import Pattern
from turnout.language.plain_schema import PLAIN_FILE
from turnout.language.scope import Scope, constant
from turnout.language.signatures import common_kind, resolve_operator
from turnout.language.tree import Expr, Kind, Path
from turnout.language.validation import validate


def check_plain(document: Document) -> tuple[Scope, list[Rule]]:
    broken = {where[0] for where in validate(document, PLAIN_FILE)}
    scope = Scope(Inputs(strict=False), nodes={START: Node(START, END, None, document.locate(()))})
    operations = Operations(scope)
    rules = [
        _rule(Entry(document, operations, (rank,), "rule", f"rule-{rank + 1}"), spec, rank)
        for rank, spec in enumerate(document.value)
        if rank not in broken
    ]
    scope.actions = _actions(rules)
    return scope, rules


def _rule(entry: Entry, spec: dict[str, Any], rank: int) -> Rule:
    calls = (
        ActionCall(call["name"], {k: constant(v) for k, v in (call.get("params") or {}).items()})
        for call in spec.get("actions") or ()
    )
    titles = (spec.get(key) for key in ("description", "label", "name"))
    return Rule(
        id=entry.name,
        rank=rank,
        priority=0,
        condition=condition_tree(entry, ("conditions",), spec["conditions"], _leaf),
        location=entry.locate(),
        at=(START,),
        actions=tuple(calls),
        description=next((title for title in titles if isinstance(title, str)), ""),
    )


def _leaf(entry: Entry, at: Where, spec: dict[str, Any]) -> Expr:
    name = spec["operator"] if spec["operator"] in OPERATORS else NEGATIONS[spec["operator"]]
    if spec.get("params"):
        predicate = "puts `params` on a condition, which business-rules would silently drop"
        hint = "work the value out in the caller, and pass it in the state"
        entry.error((*at, "params"), "unknown-key", predicate, hint, key=True)
    if takes_value(name) and "value" not in spec:
        entry.error(at, "missing-key", f"uses `{spec['operator']}` with no `value`")
    value = constant(spec.get("value")) if takes_value(name) else None
    try:
        pattern = _pattern(entry.scope, spec.get("value")) if name == "matches_regex" else None
    except Mistake as mistake:
        entry.report((*at, "value"), mistake)
        return BROKEN
    subject = Path(Kind.ANY, tree.State(Kind.OBJECT), (constant(spec["name"]),))
    operands = (subject,) if value is None else (subject, value)
    kinds = resolve_operator(name, tuple(map(possible_kinds, operands)))
    entry.scope.inputs.read((spec["name"],))
    if kinds and kinds[0] is not Kind.ANY:
        entry.scope.inputs.use((spec["name"],), kinds[0])
    test = tree.Operator(Kind.BOOLEAN, name, subject, value, pattern, coerces=True)
    return test if name == spec["operator"] else tree.Not(Kind.BOOLEAN, test)


def _pattern(scope: Scope, source: Any) -> Pattern:
    if source and not isinstance(source, str):
        raise Mistake("bad-pattern", "has a pattern that is not text", "put it in quotes")
    return scope.pattern(source or "")


def _actions(rules: list[Rule]) -> dict[str, dict[str, Kind]]:
    uses: dict[str, defaultdict[str, set[Kind]]] = {}
    for call in (call for rule in rules for call in rule.actions):
        params = uses.setdefault(call.name, defaultdict(set))
        for name, value in call.params.items():
            params[name].add(value.kind)
    return {
        action: {name: common_kind(kinds) for name, kinds in params.items()}
        for action, params in uses.items()
    }
