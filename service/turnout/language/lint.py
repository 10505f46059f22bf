"""Warnings: what loads and runs, but is unlikely to be what its author meant."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from turnout.language.diagnostics import Diagnostic, Source, in_file_order, quote
from turnout.language.graph import edges
from turnout.language.model import END, START, Location, RuleSet
from turnout.language.operators import OPERATORS
from turnout.language.render import render
from turnout.language.tree import Const, Kind, Operator, walk

# A location, a code, a message and a hint.
_Finding = tuple[Location, str, str, str]


def lint(ruleset: RuleSet) -> list[Diagnostic]:
    findings = [
        *_dead_ends(ruleset),
        *_in_later_branches(ruleset),
        *_unused(ruleset),
        *_quoted_names(ruleset),
        *_hopeless_leaves(ruleset),
    ]
    source = Source(ruleset.file, ruleset.source if findings else b"")
    return in_file_order(source.diagnose(*each, severity="warning") for each in findings)


def _dead_ends(ruleset: RuleSet) -> Iterator[_Finding]:
    ways = [(edge.source, edge.target) for edge in edges(ruleset)]
    reached = _reachable(START, ways)
    ending = _reachable(END, ((target, source) for source, target in ways))
    for name, node in ruleset.nodes.items():
        if name not in reached:
            message = f"no way from START reaches node {quote(name)}"
            yield node.location, "unreachable-node", message, "route to it, or remove it"
        if name not in ending:
            message = f"node {quote(name)} has no way to END"
            yield node.location, "no-way-to-end", message, "give its loop a rule that leaves it"


def _reachable(start: str, ways: Iterable[tuple[str, str]]) -> set[str]:
    onward = defaultdict(set)
    for source, target in ways:
        onward[source].add(target)
    reached, pending = {start}, [start]
    while pending:
        found = onward[pending.pop()] - reached
        reached |= found
        pending.extend(found)
    return reached


def _in_later_branches(ruleset: RuleSet) -> Iterator[_Finding]:
    """A fan-out ends in one decision, at its first branch."""
    later = {node: rule.route[0] for rule in ruleset.rules for node in rule.route[1:]}
    for rule in ruleset.rules if later else ():
        for node in rule.at:
            if node in later and later[node] not in rule.at:
                message = (
                    f"rule {quote(rule.id)} is skipped when {quote(node)} runs in a fan-out, "
                    f"which is decided once, at {quote(later[node])}"
                )
                hint = f"add {quote(later[node])} to its `at`, or move it to the join"
                yield rule.location, "skipped-in-fan-out", message, hint


def _unused(ruleset: RuleSet) -> Iterator[_Finding]:
    for each in ruleset.unread:
        message = f"no rule uses the {each.what} {quote(each.name)}"
        yield each.location, f"unused-{each.what}", message, "use it, or remove it"
    unread = {each.name for each in ruleset.unread if each.what == "fact"}
    for name, fact in ruleset.facts.items():
        if not fact.rules and name not in unread:
            message = f"no rule derives the fact {quote(name)}"
            yield fact.location, "constant-fact", message, "a value that never changes is a param"


def _quoted_names(ruleset: RuleSet) -> Iterator[_Finding]:
    """`value: params.cap` is the text "params.cap", where `= params.cap` was surely meant."""
    names = {name for name in ruleset.inputs if "." in name and not ruleset.plain}
    names.update(f"params.{name}" for name in ruleset.params)
    names.update(f"facts.{name}" for name in ruleset.facts)
    for rule in ruleset.rules if names else ():
        condition, *values = rule.expressions()
        values += [
            part.value for part in walk(condition) if isinstance(part, Operator) and part.value
        ]
        for value in values:
            if isinstance(value, Const) and type(value.value) is str and value.value in names:
                message = f"rule {quote(rule.id)} uses {quote(value.value)} as plain text"
                hint = f"to read its value, write {quote('= ' + value.value)}"
                yield rule.location, "name-as-text", message, hint


def _hopeless_leaves(ruleset: RuleSet) -> Iterator[_Finding]:
    """Errors anywhere else, but business-rules loads them, so a plain file must load too."""
    for rule in ruleset.rules if ruleset.plain else ():
        for leaf in (part for part in walk(rule.condition) if isinstance(part, Operator)):
            if leaf.pattern and "\b" in leaf.pattern.source:
                message = rf"rule {quote(rule.id)} has a pattern in which `\b` became a backspace"
                yield rule.location, "bad-pattern", message, r"write `\\b` inside double quotes"
            elif leaf.value and leaf.value.kind not in _value_kinds(leaf.name):
                message = f"rule {quote(rule.id)} gives `{leaf.name}` {quote(render(leaf.value))}"
                yield rule.location, "type-mismatch", f"{message}, a value of the wrong type", ""


def _value_kinds(operator: str) -> Collection[Kind]:
    """Null, whose kind is ANY, reads as empty text."""
    kinds = {signature[1] for signature in OPERATORS[operator]}
    if Kind.ANY in kinds:
        return tuple(Kind)
    return kinds | {Kind.ANY} if Kind.STRING in kinds else kinds
