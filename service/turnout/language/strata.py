"""Orders facts so that each is settled after those it reads, and checks their cycles."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from turnout.language.diagnostics import quote
from turnout.language.document import Document
from turnout.language.model import Fact, Rule, Stratum
from turnout.language.tree import And, Call, Const, Expr, FactRef, Or, walk

_CYCLE_HINT = (
    "inside a cycle, rules may only `add` constants, "
    'and test `"constant" in facts.NAME` in a `when`, without `not`'
)
_LONGEST_SHOWN = 10


def stratify(document: Document, facts: Mapping[str, Fact]) -> tuple[Stratum, ...]:
    reads = {name: _facts_behind(fact) for name, fact in facts.items()}
    order = {name: index for index, name in enumerate(facts)}
    strata = []
    for component in _components(reads):
        members = tuple(facts[name] for name in sorted(component, key=order.__getitem__))
        read = {name for member in component for name in reads[member]}
        cyclic = not read.isdisjoint(component)
        if cyclic:
            _check_cycle(document, members, reads)
        strata.append(Stratum(members, frozenset(read - component), cyclic))
    return tuple(strata)


def _values(rule: Rule, name: str) -> tuple[Expr, ...]:
    return (rule.sets[name],) if name in rule.sets else rule.adds[name]


def _facts_in(*exprs: Expr) -> Iterator[str]:
    return (part.name for expr in exprs for part in walk(expr) if type(part) is FactRef)


def _facts_behind(fact: Fact) -> list[str]:
    parts = (part for rule in fact.rules for part in (rule.condition, *_values(rule, fact.name)))
    return list(dict.fromkeys(_facts_in(*parts)))


def _components(edges: Mapping[str, Sequence[str]]) -> Iterator[set[str]]:
    """Tarjan's strongly connected components, each after all that it reaches, with no recursion."""
    lowest: dict[str, int] = {}
    finished = len(edges)  # above every position, so a finished component never lowers another
    unassigned: list[str] = []
    for root in edges:
        if root in lowest:
            continue
        trail = [(root, 0, iter(edges[root]))]
        lowest[root] = 0
        unassigned.append(root)
        while trail:
            name, position, onward = trail[-1]
            if (
                following := next((each for each in onward if each not in lowest), None)
            ) is not None:
                trail.append((following, len(unassigned), iter(edges[following])))
                lowest[following] = len(unassigned)
                unassigned.append(following)
                continue
            trail.pop()
            lowest[name] = min(lowest[each] for each in (name, *edges[name]))
            if lowest[name] == position:
                component = set(unassigned[position:])
                del unassigned[position:]
                lowest.update(dict.fromkeys(component, finished))
                yield component


def _check_cycle(
    document: Document, members: Sequence[Fact], reads: Mapping[str, Sequence[str]]
) -> None:
    """Only a cycle that can do nothing but grow has one fixpoint, whatever the order."""
    names = {fact.name for fact in members}
    for fact in members:
        for rule in fact.rules:
            adds_constants = fact.name in rule.adds and all(
                isinstance(item, Const) for item in rule.adds[fact.name]
            )
            if not (adds_constants and _only_grows(rule.condition, names)):
                cycle = _spelled(_cycle_through(fact.name, reads, names))
                message = f"rule {quote(rule.id)} is part of a cycle of facts: {cycle}"
                document.error(rule.location, "fact-cycle", message, _CYCLE_HINT)
                return


def _only_grows(condition: Expr, cycle: set[str]) -> bool:
    match condition:
        case And(operands=operands) | Or(operands=operands):
            return all(_only_grows(each, cycle) for each in operands)
        case Call(function="in", args=(Const(), FactRef())):
            return True
    return cycle.isdisjoint(_facts_in(condition))


def _cycle_through(
    start: str, reads: Mapping[str, Sequence[str]], within: Collection[str]
) -> list[str]:
    """The shortest way from a fact back to itself."""
    reader: dict[str, str] = {}
    queue = [start]
    for name in queue:
        for read in reads[name]:
            if read in within and read not in reader:
                reader[read] = name
                queue.append(read)
    cycle = [start, reader[start]]
    while cycle[-1] != start:
        cycle.append(reader[cycle[-1]])
    return cycle[::-1]


def _spelled(cycle: list[str]) -> str:
    names = [quote(name) for name in cycle]
    if len(names) > _LONGEST_SHOWN:
        names[_LONGEST_SHOWN - 2 : -1] = ["..."]
    return " -> ".join(names)
