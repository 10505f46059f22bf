"""What each node's rules need besides the state, directly or through the facts that they read."""

from collections.abc import Iterable

from msgspec import Struct

from turnout.language.model import Rule, RuleSet
from turnout.language.tree import Expr, FactRef, Label, Now, Steps, Visits


class Reads(Struct):
    strata: list[int]  # in the order in which to settle them
    path: bool
    clock: bool


def reads_by_node(ruleset: RuleSet) -> dict[str, Reads]:
    stratum_of = {f.name: n for n, stratum in enumerate(ruleset.strata) for f in stratum.facts}
    own = [_direct(rule, ruleset, stratum_of) for rule in ruleset.rules]

    def together(rules: Iterable[Rule]) -> set[int | type[Expr]]:
        return set().union(*(own[rule.rank] for rule in rules))

    of_stratum = [together(r for f in stratum.facts for r in f.rules) for stratum in ruleset.strata]
    reads = {}
    for node, rules in ruleset.rules_at.items():
        needed = together(rules)
        pending = list(needed)
        for need in pending:
            if isinstance(need, int):
                pending += of_stratum[need] - needed
                needed |= of_stratum[need]
        strata = sorted(need for need in needed if isinstance(need, int))
        reads[node] = Reads(strata, Steps in needed or Visits in needed, Now in needed)
    return reads


def _direct(rule: Rule, ruleset: RuleSet, stratum_of: dict[str, int]) -> set[int | type[Expr]]:
    """The strata whose facts the rule reads, and the types of its other expressions."""
    found: set[int | type[Expr]] = set()
    parts = list(rule.expressions())
    for part in parts:
        if isinstance(part, FactRef):
            found.add(stratum_of[part.name])
        elif isinstance(part, Label):
            parts.append(ruleset.classifiers[part.classifier].text)
        elif isinstance(part, Now | Steps | Visits):
            found.add(type(part))
        else:
            parts += part.children()
    return found
