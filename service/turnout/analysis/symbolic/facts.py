"""Forward chaining on symbolic values. A fact is settled when a rule first reads it."""

from collections.abc import Callable, Iterator
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from turnout.analysis.symbolic.equality import identical, same, spelling
from turnout.analysis.symbolic.expressions import Frame, Member
from turnout.analysis.symbolic.logic import Formula, Term, all_of, any_of, either, implies, not_
from turnout.analysis.symbolic.space import Space
from turnout.analysis.symbolic.values import (
    FALSE,
    TRUE,
    Doubt,
    Form,
    Known,
    Value,
    disjoin,
    just,
    listing,
    merge,
)
from turnout.engine.facts import as_kind
from turnout.language.model import Fact, Rule, RuleSet, Stratum
from turnout.language.tree import Call, Const, FactRef, walk

Doubts = list[tuple[Doubt, Formula]]

# An item that only unknown rules would add. Those rules give the reasons.
_POSSIBLE: Doubt = ("possible", "")


class _Offer(Struct):
    """A rule's items for a list, each with whether it would be new there."""

    verdict: Value
    position: int
    items: list[tuple[Formula, Value]]


class Facts(dict[str, Value]):
    def __init__(self, space: Space, ruleset: RuleSet) -> None:
        self.frame = Frame(space, ruleset, self)
        self._verdicts: dict[str, Value] = {}  # of the rules behind the settled facts
        self._space = space
        self._strata = ruleset.strata
        self._stratum_of = {f.name: n for n, each in enumerate(self._strata) for f in each.facts}

    def __missing__(self, name: str) -> Value:
        self._settle_through(name)
        return self[name]

    def verdict(self, rule: Rule) -> Value:
        """Whether a fact rule holds."""
        self._settle_through(next(iter(rule.sets or rule.adds)))
        return self._verdicts[rule.id]

    def _settle_through(self, name: str) -> None:
        # In order and not by recursion, since a chain of facts may be thousands long.
        needed, pending = set(), [name]
        while pending:
            fact = pending.pop()
            if fact not in self and self._stratum_of[fact] not in needed:
                needed.add(self._stratum_of[fact])
                pending += self._strata[self._stratum_of[fact]].reads
        for position in sorted(needed):
            self._settle(self._strata[position])

    def _settle(self, stratum: Stratum) -> None:
        frame = self._closed(stratum) if stratum.cyclic else self.frame
        for fact in stratum.facts:
            self._verdicts.update({rule.id: frame.value(rule.condition) for rule in fact.rules})
        first = stratum.facts[0]
        if not stratum.cyclic and not any(first.name in rule.adds for rule in first.rules):
            self[first.name] = self._named(self._set_by_rank(first))
            return
        gathered = [self._gather(fact) for fact in stratum.facts]
        # In a cycle, the input that one list waits for may be read by another's rule.
        doubts = Value(doubts=[doubt for _, own in gathered for doubt in own])
        for fact, (items, own) in zip(stratum.facts, gathered, strict=True):
            doubted = Value(doubts=own).unknown
            self[fact.name] = self._named(
                Value([(items, not_(doubted))], doubts.doubts_when(doubted))
            )

    def _named(self, value: Value) -> Value:
        name = self._space.logic.named
        return Value(
            [(form, name(when)) for form, when in value.cases.items()],
            [(doubt, name(when)) for doubt, when in value.doubts.items()],
        )

    def _set_by_rank(self, fact: Fact) -> Value:
        logic = self._space.logic
        verdicts = [self._verdicts[rule.id] for rule in fact.rules]
        values = [self.frame.value(as_kind(rule.sets[fact.name], fact)) for rule in fact.rules]
        *reached, unset = logic.prefixes(not_(verdict.true) for verdict in verdicts)
        rules = list(zip(reached, verdicts, values, strict=True))
        won = [(all_of(is_reached, verdict.true), value) for is_reached, verdict, value in rules]
        settled = merge([*won, (unset, just(Known(fact.start.value)))])
        # An unknown rule counts if it, or an unknown one below it, would have set another value.
        doubts, swayed = list(settled.doubts.items()), False
        for is_reached, verdict, value in reversed(rules):
            sways = all_of(is_reached, verdict.unknown, not_(same(self._space, value, settled)))
            swayed = logic.named(any_of(swayed, sways))
            doubts += verdict.doubts_when(all_of(is_reached, swayed))
        return Value([(form, all_of(w, not_(swayed))) for form, w in settled.cases.items()], doubts)

    def _gather(self, fact: Fact) -> tuple[Form, Doubts]:
        """The items that are surely in the list, and the unknowns that could make it another."""
        start = {item.identity: item for item in map(Known, fact.start.value)}
        entries: list[tuple[Formula, Form]] = [(True, item) for item in start.values()]
        listed: dict[Form, Formula] = {item: True for _, item in entries}
        doubts: Doubts = []
        offers = []
        for rule in fact.rules:
            verdict = self._verdicts[rule.id]
            offers.append(_Offer(verdict, len(entries), []))
            offered: dict[Form, Formula] = {}
            for item in map(self.frame.value, rule.adds[fact.name]):
                doubts += item.doubts_when(verdict.true)
                is_new = not_(any_of(self._among(item, listed), self._among(item, offered)))
                offers[-1].items.append((is_new, item))
                for form, when in item.cases.items():
                    offered[form] = any_of(offered.get(form, False), when)
                    entries.append((all_of(verdict.true, when, is_new), form))
            for form, when in offered.items():
                added = all_of(verdict.true, when)
                listed[form] = self._space.logic.named(any_of(listed.get(form, False), added))
        suffixes = cache(lambda: spelling(self._space).suffixes(entries))
        for offer in offers:
            if offer.verdict.doubts:
                doubts += offer.verdict.doubts_when(
                    not_(self._is_harmless(offer, entries, suffixes))
                )
        return listing((present, just(form)) for present, form in entries), doubts

    def _among(self, item: Value, forms: dict[Form, Formula]) -> Formula:
        return any_of(
            *(
                all_of(when, there, equal)
                for form, when in item.cases.items()
                for other, there in forms.items()
                if (equal := identical(self._space, form, other)) is not False
            )
        )

    def _is_harmless(
        self, offer: _Offer, entries: list[tuple[Formula, Form]], suffixes: Callable[[], list[Term]]
    ) -> Formula:
        """Whether later rules put the items of a rule that does not hold in the same places."""
        space = self._space
        own = sum(len(item.cases) for _, item in offer.items)
        later = {form: True for _, form in entries[offer.position + own :]}
        if all(self._among(item, later) is False for _, item in offer.items):
            return not_(any_of(*(is_new for is_new, _ in offer.items)))
        json = spelling(space).json
        rest, follows = suffixes()[offer.position], []
        for is_new, item in offer.items:
            comes_next = all_of(
                item.known, json.is_pair(rest), json.head(rest) == spelling(space).of_value(item)
            )
            follows.append(implies(is_new, comes_next))
            rest = either(is_new, json.tail(rest), rest)
        return all_of(*follows)

    def _closed(self, stratum: Stratum) -> Frame:
        """A frame in which each `item in facts.x` of the cycle stands at its least fixpoint."""
        givers: dict[Member, list[Rule]] = {}
        for fact in stratum.facts:
            for rule in fact.rules:
                for item in rule.adds[fact.name]:
                    assert isinstance(item, Const)
                    givers.setdefault((fact.name, Known(item.value).identity), []).append(rule)
        cycle = {fact.name for fact in stratum.facts}
        needs = {m: [n for r in rules for n in _members(r, cycle)] for m, rules in givers.items()}
        given = [(f.name, Known(item).identity) for f in stratum.facts for item in f.start.value]
        members = {m: just(FALSE) for ms in (givers, *needs.values()) for m in ms}
        members.update(dict.fromkeys(given, just(TRUE)))
        frame = replace(self.frame, members=members)
        order = [member for member in _needed_first(needs) if member not in given]
        place = {member: position for position, member in enumerate(order)}
        # A chain of reasons needs one more pass for each member that it reads ahead of its turn.
        early = {need for m in order for need in needs[m] if place.get(need, -1) > place[m]}
        for _ in range(len(early) + 1):
            for member in order:
                verdict = disjoin(frame.value(rule.condition) for rule in givers[member])
                members[member] = self._named(
                    Value(verdict.cases.items(), [(_POSSIBLE, verdict.unknown)])
                )
        return frame


def _members(rule: Rule, cycle: set[str]) -> Iterator[Member]:
    for part in walk(rule.condition):
        match part:
            case Call(function="in", args=(Const(value=item), FactRef(name=name))) if name in cycle:
                yield name, Known(item).identity


def _needed_first(needs: dict[Member, list[Member]]) -> list[Member]:
    """Each member after those that it needs, as far as the cycles allow."""
    order, seen = [], set()
    pending = [(member, False) for member in reversed(needs)]
    while pending:
        member, is_finished = pending.pop()
        if is_finished:
            order.append(member)
        elif member in needs and member not in seen:
            seen.add(member)
            pending += [(member, True), *((need, False) for need in needs[member])]
    return order
