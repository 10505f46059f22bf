"""Narrows a long list of rules to the few that could hold for a state.

The index never decides. It leaves out a rule only where a guard shows it to be false, and every
rule that it lets through is tested in full. A subject that is unknown, or of an unexpected type,
lets all of its rules through.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec import Struct

from turnout.engine.base import RANK, C, Candidate, Selector
from turnout.engine.guards import Demands, Family, Test, alternatives, is_only_bounds
from turnout.engine.keys import key_reader
from turnout.engine.scope import Evaluator, Scope
from turnout.language.tree import Const, Expr, Path, State

# How many rule tests a look-up must be expected to save, to be worth its own cost.
_BREAK_EVEN = dict.fromkeys(Test, 2) | {
    Test.MEMBER: 8,
    Test.CONTAINS: 12,
    Test.PATTERN: 6,
    Test.WORD: 12,
}
# Overlapping ranges put a rule in many slots. Past this many each, they go unindexed.
_MOST_SLOTS_PER_RULE = 32

_EXACT_TYPES = {Test.TEXT: str, Test.FLAG: bool}

# The rules themselves, or what narrows them further. A leaf is no function, which saves a call.
_Branch = tuple[Any, ...] | Selector[Any]


class _Entry(Struct):
    """One alternative of a rule, with the demands that no look-up has checked yet."""

    rule: Any
    demands: Demands
    is_final: bool = False  # A single range that, if met, ends the search.


def build_index(
    rules: Sequence[C], read: Callable[[Expr], Evaluator], *, first_match: bool
) -> Selector[C]:
    if len(rules) <= min(_BREAK_EVEN.values()):
        return lambda _: rules
    entries = []
    for rule in rules:
        for demands in alternatives(rule.condition):
            is_final = first_match and len(demands) == 1 and is_only_bounds(rule.condition)
            entries.append(_Entry(rule, demands, is_final))
    root = _Builder(read).branch(entries)
    return root if callable(root) else lambda _: root


class _Builder:
    def __init__(self, read: Callable[[Expr], Evaluator]) -> None:
        self._read = read
        self._readers: dict[Expr, Evaluator] = {}

    def branch(self, entries: list[_Entry]) -> _Branch:
        """Files each entry under the family of its own that tells the most entries apart."""
        by_family: dict[Family, list[_Entry]] = defaultdict(list)
        if len(entries) > min(_BREAK_EVEN.values()):
            for entry in entries:
                for family in entry.demands:
                    by_family[family].append(entry)
        savings = {family: _saving(family, group) for family, group in by_family.items()}
        filed: set[int] = set()
        lookups = []
        for family in sorted(savings, key=savings.__getitem__, reverse=True):
            group = [entry for entry in by_family[family] if id(entry) not in filed]
            if min(savings[family], len(group)) >= _BREAK_EVEN[family[0]]:
                filed.update(map(id, group))
                lookups.append(self._lookup(family, group))
        return _union(lookups, _rules(entry for entry in entries if id(entry) not in filed))

    def _lookup(self, family: Family, entries: list[_Entry]) -> Selector[Any]:
        test, subject = family
        if subject not in self._readers:
            self._readers[subject] = self._read(subject)
        read, everything = self._readers[subject], _rules(entries)
        partition = _partition(family, entries)
        if partition is None:
            return lambda _: everything
        buckets, edges = partition
        table: dict[Any, Any] = {
            key: self.branch(_without(family, group)) for key, group in buckets.items()
        }

        if test in _EXACT_TYPES:
            expected, name = _EXACT_TYPES[test], _top_level_key(subject)

            def by_value(scope: Scope) -> Sequence[Candidate]:
                value = scope.state.get(name) if name else read(scope)
                if type(value) is not expected:
                    return everything
                found = table.get(value, ())
                return found if type(found) is tuple else found(scope)

            return by_value

        keys_of, known = key_reader(test, list(table), edges), table.keys()

        def by_keys(scope: Scope) -> Sequence[Candidate]:
            keys = keys_of(read(scope))
            if keys is None:
                return everything
            parts = []
            for key in known & keys:
                found = table[key]
                parts.append(found if type(found) is tuple else found(scope))
            return _merged(parts)

        return by_keys


def _top_level_key(subject: Expr) -> str:
    """The state's key, if the subject is just that and any value of the right type will do."""
    match subject:
        case Path(base=State(), steps=(Const(value=str(key)),), default=None, options=None):
            return key
    return ""


def _partition(
    family: Family, entries: list[_Entry]
) -> tuple[dict[Any, list[_Entry]], list[float]] | None:
    """The entries by key. A range's keys are the slots between its family's sorted edges."""
    buckets: dict[Any, list[_Entry]] = defaultdict(list)
    if family[0] is not Test.RANGE:
        for entry in entries:
            buckets[entry.demands[family]].append(entry)
        return buckets, []
    ranges = [entry.demands[family] for entry in entries]
    edges = sorted({edge for bounds in ranges for edge in bounds})
    open_slots = list(range(len(edges) + 1))
    room = _MOST_SLOTS_PER_RULE * len(entries)
    for entry, (low, high) in zip(entries, ranges, strict=True):
        first, last = bisect_right(edges, low), bisect_right(edges, high)
        reached = open_slots[bisect_left(open_slots, first) : bisect_right(open_slots, last)]
        if (room := room - len(reached)) < 0:
            return None
        for slot in reached:
            buckets[slot].append(entry)
        if entry.is_final:
            del open_slots[bisect_right(open_slots, first) : bisect_left(open_slots, last)]
    return buckets, edges


def _saving(family: Family, entries: list[_Entry]) -> float:
    """How many of the entries a look-up spares, for a state that meets one of their demands."""
    if len(entries) <= _BREAK_EVEN[family[0]] or not (partition := _partition(family, entries)):
        return 0
    sizes = [len(bucket) for bucket in partition[0].values()]
    copies = max(1, sum(sizes) / len(entries))
    # Each copy of an entry is indexed again below, so copies must pay their way.
    return (len(entries) - sum(size * size for size in sizes) / max(1, sum(sizes))) / copies


def _without(family: Family, entries: list[_Entry]) -> list[_Entry]:
    """The entries for the next level. Ranges stop here, or their copies would multiply."""
    if family[0] is Test.RANGE:
        return [_Entry(entry.rule, {}) for entry in entries]
    return [
        _Entry(entry.rule, {f: key for f, key in entry.demands.items() if f != family})
        for entry in entries
    ]


def _rules(entries: Iterable[_Entry]) -> tuple[Candidate, ...]:
    return tuple(dict.fromkeys(entry.rule for entry in entries))


def _union(lookups: list[Selector[Any]], rest: tuple[Candidate, ...]) -> _Branch:
    if not lookups:
        return rest
    if len(lookups) > 1:
        return lambda scope: _merged([rest, *[lookup(scope) for lookup in lookups]])
    (lookup,) = lookups
    if not rest:
        return lookup

    def with_rest(scope: Scope) -> Sequence[Candidate]:
        found = lookup(scope)
        # The usual rest is a catch-all at the end of the file, which needs no sorting.
        return (
            (*found, *rest)
            if not found or found[-1].rank < rest[0].rank
            else _merged([found, rest])
        )

    return with_rest


def _merged(parts: list[Sequence[Candidate]]) -> Sequence[Candidate]:
    return parts[0] if len(parts) == 1 else sorted(set().union(*parts), key=RANK)
