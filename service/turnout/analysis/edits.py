"""What two versions plainly have in common, so that the solver need only look at the rest."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import product
from typing import Any, TypeVar

from turnout.analysis.symbolic.equality import same
from turnout.analysis.symbolic.forks import Fork, ending_of
from turnout.analysis.symbolic.logic import Formula, all_of, any_of, but_not, key_of, not_
from turnout.analysis.symbolic.space import Space
from turnout.analysis.symbolic.values import INVALID, MISSING, Form, Items, Known, Value
from turnout.engine.guards import Test, alternatives
from turnout.language.model import Rule

T = TypeVar("T")
Entries = list[tuple[Formula, Form]]
# For some subjects, the keys or the closed interval outside of which a rule is false.
Extent = dict[int, Any]

_MOST_SPELLED = 40  # entries of a list that is compared as one term
_MOST_SUSPECTS = 200  # past this, the solver does better without the hint
_MOST_PAIRS = 3_000
_ONE_AT_A_TIME = (Test.TEXT, Test.FOLDED, Test.NUMBER, Test.FLAG)


def meets_an_edit(old: Fork, new: Fork) -> Formula:
    """True wherever the forks differ: an edited rule plays a part, or two that changed places."""
    if _surroundings(old) != _surroundings(new):
        return True
    partner = _partners([*_signatures(old)], [*_signatures(new)], lambda signature: signature)
    taken = set(partner.values())
    suspects = [old.plays_a_part(rule) for n, rule in enumerate(old.rules) if n not in partner]
    suspects += [new.plays_a_part(rule) for n, rule in enumerate(new.rules) if n not in taken]
    if passed := {place: others for place in partner if (others := _passed(place, partner))}:
        suspects += _clashes(old, passed)
    return len(suspects) > _MOST_SUSPECTS or any_of(*suspects)


def _surroundings(fork: Fork) -> object:
    frame = fork.frame
    read = (each for each in frame.ruleset.classifiers.values() if each.name in frame.space.labels)
    return fork.default, [
        (each.name, each.fallback, {label.name for label in each.labels}, frame.value(each.text))
        for each in read
    ]


def _signatures(fork: Fork) -> Iterator[Hashable]:
    for rule in fork.rules:
        ending = ending_of(rule, fork.frame.ruleset) if rule.route else None
        yield fork.verdicts[rule.id], ending, fork.returns[rule.id]


def _clashes(fork: Fork, passed: dict[int, list[int]]) -> list[Formula]:
    """When the order of two rules that changed places can matter.

    Of two that exclude each other, it matters only where both are unknown. Then either one blocks,
    and the decisions differ only if one of them waits for a label.
    """
    subjects: dict[Hashable, int] = {}
    extents = [_extent(rule, subjects) for rule in fork.rules]
    verdicts = [fork.verdicts[rule.id] for rule in fork.rules]
    pairs = []
    for place, others in passed.items():
        pairs += [
            (verdicts[place], verdicts[n]) for n in others if not _apart(extents[place], extents[n])
        ]
        if len(pairs) > _MOST_PAIRS:
            return [True]
    is_absurd = fork.frame.space.logic.is_absurd
    clashes = [
        all_of(not_(one.false), not_(other.false), any_of(one.true, other.true))
        for one, other in pairs
    ]
    waits = (
        w for v in verdicts for doubt, w in v.doubts.items() if doubt not in (INVALID, MISSING)
    )
    return [any_of(*waits), *(clash for clash in clashes if not is_absurd(clash))]


def _extent(rule: Rule, subjects: dict[Hashable, int]) -> Extent:
    ways, extent = alternatives(rule.condition), Extent()
    for family in ways[0] if ways else ():
        keys = [way[family] for way in ways if family in way]
        number = subjects.setdefault(family, len(subjects))
        if len(keys) == len(ways) and family[0] is Test.RANGE:
            extent[number] = min(low for low, _ in keys), max(high for _, high in keys)
        elif len(keys) == len(ways) and family[0] in _ONE_AT_A_TIME:
            extent[number] = set(keys)
    return extent


def _apart(one: Extent, other: Extent) -> bool:
    """Whether each rule is false wherever the other is true."""
    for subject, own in one.items():
        if (its := other.get(subject)) and (
            own.isdisjoint(its) if type(own) is set else own[1] < its[0] or its[1] < own[0]
        ):
            return True
    return False


def may_differ(space: Space, old: Value, new: Value) -> Formula:
    """True wherever one place of the returned data differs, and seldom elsewhere."""
    is_there, will_be = (any_of(*value.cases.values()) for value in (old, new))
    if all(len(entries_of(form) or ()) <= _MOST_SPELLED for form in (*old.cases, *new.cases)):
        return but_not(any_of(is_there, will_be), same(space, old, new))
    ways = [_unlike(is_there, will_be)]
    for (one, one_when), (other, other_when) in product(old.cases.items(), new.cases.items()):
        before, after = entries_of(one), entries_of(other)
        differs = one != other and (before is None or after is None or _rearranged(before, after))
        ways.append(all_of(one_when, other_when, differs))
    return any_of(*ways)


def entries_of(form: Form | None) -> Entries | None:
    if isinstance(form, Known) and isinstance(form.value, list):
        return [(True, Known(item)) for item in form.value]
    return form.entries if isinstance(form, Items) else None


def _rearranged(old: Entries, new: Entries) -> Formula:
    """Whether an entry comes, goes or passes another. Exact unless two entries can be equal."""
    partner = _partners(
        old, new, lambda entry: (key_of(entry[0]), entry[1]), lambda entry: entry[1]
    )
    taken = set(partner.values())
    ways = [present for place, (present, _) in enumerate(new) if place not in taken]
    for place, (present, form) in enumerate(old):
        if place in partner:
            passes = any_of(*(old[n][0] for n in _passed(place, partner) if old[n][1] != form))
            ways += [_unlike(present, new[partner[place]][0]), all_of(present, passes)]
        else:
            ways.append(present)
    return any_of(*ways)


def _partners(old: Sequence[T], new: Sequence[T], *keys: Callable[[T], Hashable]) -> dict[int, int]:
    """Pairs old places with new ones, in order: those alike by the first key, then by the next."""
    partner: dict[int, int] = {}
    for key in keys:
        taken, free = set(partner.values()), dict[Hashable, list[int]]()
        for place in reversed(range(len(new))):
            if place not in taken:
                free.setdefault(key(new[place]), []).append(place)
        for place, each in enumerate(old):
            if place not in partner and free.get(key(each)):
                partner[place] = free[key(each)].pop()
    return partner


def _passed(place: int, partner: dict[int, int]) -> list[int]:
    """The old places that were above this one and are now below it."""
    now = partner[place]
    return [other for other, its in partner.items() if other < place and its > now]


def _unlike(one: Formula, other: Formula) -> Formula:
    return any_of(but_not(one, other), but_not(other, one))
