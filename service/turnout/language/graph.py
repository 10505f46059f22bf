"""The graph that a rule set allows: every way from one node to the next."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct

from turnout.language.model import RuleSet
from turnout.language.tree import Expr, FactRef, Label, walk

EdgeKind = Literal["rule", "fan_out", "fallback", "default"]


class Edge(Struct, frozen=True):
    """One way between two nodes. A pair of nodes has an edge for each kind of way between them."""

    source: str
    target: str
    kind: EdgeKind
    rules: tuple[str, ...] = ()  # the ids, by rank
    classifier: str = ""  # the one that those rules wait on, or whose fallback this is


def edges(ruleset: RuleSet) -> list[Edge]:
    """By node in file order: its rules' edges, its fallbacks, and then its default."""
    behind = _classifiers_behind_facts(ruleset)
    found = []
    for name, node in ruleset.nodes.items():
        ways: defaultdict[tuple[str, EdgeKind, str], list[str]] = defaultdict(list)
        asked: set[str] = set()
        for rule in ruleset.rules_at[name]:
            classifiers = _classifiers(rule.expressions(), behind) if ruleset.classifiers else set()
            asked |= classifiers
            kind: EdgeKind = "fan_out" if rule.fans_out else "rule"
            for target in rule.route:
                ways[target, kind, min(classifiers, default="")].append(rule.id)
        for (target, kind, classifier), ids in ways.items():
            found.append(Edge(name, target, kind, tuple(ids), classifier))
        for classifier in sorted(asked):
            fallback = ruleset.classifiers[classifier].fallback
            found.append(Edge(name, fallback, "fallback", classifier=classifier))
        found.append(Edge(name, node.default, "default"))
    return found


def _classifiers_behind_facts(ruleset: RuleSet) -> dict[str, set[str]]:
    behind: dict[str, set[str]] = {}
    for stratum in ruleset.strata if ruleset.classifiers else ():
        exprs = (
            expr for fact in stratum.facts for rule in fact.rules for expr in rule.expressions()
        )
        classifiers = _classifiers(exprs, behind)
        behind.update({fact.name: classifiers for fact in stratum.facts})
    return behind


def _classifiers(exprs: Iterable[Expr], behind: Mapping[str, set[str]]) -> set[str]:
    found: set[str] = set()
    for part in (part for expr in exprs for part in walk(expr)):
        if isinstance(part, Label):
            found.add(part.classifier)
        elif isinstance(part, FactRef):
            found.update(behind.get(part.name, ()))
    return found
