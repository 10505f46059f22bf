"""One node's decision, for all requests at once."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from turnout.analysis.symbolic.expressions import Frame
from turnout.analysis.symbolic.logic import Formula, all_of, any_of, not_
from turnout.analysis.symbolic.values import (
    INVALID,
    MISSING,
    UNCLASSIFIABLE,
    UNLABELLED,
    Doubt,
    Known,
    Value,
    choose,
    grouped,
    just,
    listing,
    merge,
)
from turnout.engine import Decision, Outcome
from turnout.engine.interpreter import CountedLoop
from turnout.engine.procedure import condition_of
from turnout.engine.returned import as_object
from turnout.language.model import END, Rule, RuleSet
from turnout.language.tree import Comprehension, Const, Expr, Kind

# For each place in a decision: the values that rules give it, and when each is used.
Offers = dict[str, list[tuple[Formula, Value]]]


class Ending(Struct, frozen=True):
    """What a decision comes to, leaving aside the data that it returns."""

    outcome: Outcome
    node: str = ""  # for a fan-out, the join
    branches: tuple[str, ...] = ()
    classifier: str = ""

    @classmethod
    def of(cls, decision: Decision) -> "Ending":
        branches = tuple(dict.fromkeys(branch.node for branch in decision.branches))
        asks = decision.outcome is Outcome.NEEDS_CLASSIFICATION
        return cls(decision.outcome, decision.node, branches, decision.classifier if asks else "")

    @property
    def targets(self) -> tuple[str, ...]:
        """The nodes that run next."""
        return self.branches or ((self.node,) if self.node else ())


def ending_of(rule: Rule, ruleset: RuleSet) -> Ending:
    first = rule.route[0]
    if not rule.fans_out:
        return Ending(Outcome.ROUTED, first)
    join = END if first == END else ruleset.nodes[first].default
    return Ending(Outcome.FAN_OUT, join, tuple(dict.fromkeys(rule.route)))


def returned_by(rule: Rule) -> Iterator[tuple[str, Expr]]:
    """The data that a rule returns, each part under the name of its place in a decision."""
    if rule.for_each is not None:
        each = CountedLoop("item", rule.for_each, None)
        yield "branches", Comprehension(Kind.LIST, as_object(rule.output), (each,))
    else:
        yield from ((f"output.{key}", expr) for key, expr in rule.output.items())
        if rule.fans_out:
            yield "branches", Const(Kind.LIST, [{}])
    for call in rule.actions:
        action = {"name": Const(Kind.STRING, call.name), "params": as_object(call.params)}
        yield "actions", as_object(action)


class Fork:
    def __init__(self, frame: Frame, node: str) -> None:
        self.frame = frame
        self._logic, self._ruleset = frame.space.logic, frame.ruleset
        self.default = Ending(Outcome.ROUTED, self._ruleset.nodes[node].default)
        self.rules = [r for r in self._ruleset.rules_at[node] if r.route or r.output or r.actions]
        self.routes = [rule for rule in self.rules if rule.route]
        self.verdicts = {rule.id: frame.value(condition_of(rule)) for rule in self.rules}
        self.returns = {
            rule.id: tuple((place, frame.value(expr)) for place, expr in returned_by(rule))
            for rule in self.rules
        }
        *reached, self._unrouted = self._logic.prefixes(
            self.verdicts[r.id].false for r in self.routes
        )
        self._reached = {rule.id: when for rule, when in zip(self.routes, reached, strict=True)}
        self._doubts: list[tuple[Doubt, Formula]] = []
        self._returned: Offers = {}
        self._add_effects()
        self._blocked = Value(doubts=self._doubts)
        self.is_clear = self._logic.named(self._blocked.known)

    def applies(self, rule: Rule) -> Formula:
        """Whether the rule holds, and no routing rule above it has taken the route."""
        return all_of(self._reached.get(rule.id, True), self.verdicts[rule.id].true)

    def plays_a_part(self, rule: Rule) -> Formula:
        """As `applies`, but an unknown rule counts too."""
        return all_of(self._reached.get(rule.id, True), not_(self.verdicts[rule.id].false))

    @cached_property
    def stops(self) -> list[tuple[Ending, Formula]]:
        """How an unknown ends the decision: the gravest kind first."""
        classifiers = self._ruleset.classifiers
        by_gravity = [
            (INVALID, Ending(Outcome.INVALID_STATE)),
            (MISSING, Ending(Outcome.NEEDS_INPUT)),
            *(
                ((UNLABELLED, n), Ending(Outcome.NEEDS_CLASSIFICATION, classifier=n))
                for n in classifiers
            ),
            *(
                ((UNCLASSIFIABLE, n), Ending(Outcome.ROUTED, c.fallback))
                for n, c in classifiers.items()
            ),
        ]
        doubted = [self._blocked.doubts.get(doubt, False) for doubt, _ in by_gravity]
        gravest = self._logic.prefixes(map(not_, doubted))
        return [(end, all_of(doubted[n], gravest[n])) for n, (_, end) in enumerate(by_gravity)]

    @cached_property
    def choices(self) -> list[tuple[Rule | None, Ending, Formula]]:
        """How a decision that nothing blocks ends, and by which rule."""
        chosen = [
            (rule, ending_of(rule, self._ruleset), self.applies(rule)) for rule in self.routes
        ]
        return [
            (rule, ending, all_of(when, self.is_clear))
            for rule, ending, when in [*chosen, (None, self.default, self._unrouted)]
        ]

    @cached_property
    def endings(self) -> dict[Ending, Formula]:
        return grouped([*((ending, when) for _, ending, when in self.choices), *self.stops])

    @cached_property
    def data(self) -> dict[str, Value]:
        """All that the decision returns, by place. Where a place is absent, no case is true."""
        falls_back = any_of(*(when for ending, when in self.stops if ending.node))
        ways = [(self.is_clear, self._returned), (falls_back, self._sure_effects(falls_back))]
        actions = just(Known([]))
        for when, offers in reversed(ways):
            actions = choose(when, just(listing(offers.get("actions", []))), actions)
        data = {"actions": actions}
        for place in self._returned:
            if place not in data:
                data[place] = merge(
                    (when, Value(merge(offers.get(place, [])).cases.items()))
                    for when, offers in ways
                )
        texts = (
            (when, self.frame.value(self._ruleset.classifiers[ending.classifier].text))
            for ending, when in self.stops
            if ending.classifier and when is not False
        )
        return {**data, "text": Value(merge(texts).cases.items())}

    def _sure_effects(self, falls_back: Formula) -> Offers:
        """What a fallback keeps: all that is known, and that no unknown rule above could take."""
        offers: Offers = {}
        claimed: dict[str, Formula] = {}
        for rule in () if falls_back is False else self.rules:
            verdict = self.verdicts[rule.id]
            for place, value in () if rule.route else self.returns[rule.id]:
                taken = claimed.get(place, False)
                is_used = all_of(verdict.true, value.known, not_(taken))
                offers.setdefault(place, []).append((is_used, value))
                if place != "actions":
                    claimed[place] = self._logic.named(any_of(taken, not_(verdict.false)))
        return offers

    def _add_effects(self) -> None:
        # When each key of the output is set already. Routing rules exclude each other, so only
        # a rule that does not route can take a key from one that does.
        by_effects: dict[str, Formula] = {}
        by_any: dict[str, Formula] = {}
        has_effects = len(self.routes) < len(self.rules)
        for rule in self.rules:
            taken = by_effects if rule.route else by_any
            applies, parts = self.applies(rule), self.returns[rule.id]
            is_moot = not rule.route and all_of(*(taken.get(place, False) for place, _ in parts))
            matters = all_of(self._reached.get(rule.id, True), not_(is_moot))
            self._doubts += self.verdicts[rule.id].doubts_when(matters)
            for place, value in parts:
                is_used = all_of(applies, not_(taken.get(place, False)))
                self._doubts += value.doubts_when(is_used)
                self._returned.setdefault(place, []).append((is_used, value))
                if has_effects and place.startswith("output."):
                    for ledger in (by_any,) if rule.route else (by_any, by_effects):
                        ledger[place] = self._logic.named(any_of(ledger.get(place, False), applies))
