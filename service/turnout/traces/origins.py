"""Which parts of the state a value is computed from, read off the rules without running them."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

from turnout.language.model import Rule, RuleSet
from turnout.language.tree import (
    Call,
    Comprehension,
    Const,
    Expr,
    FactRef,
    Local,
    Path,
    State,
)

# Keys from the root of the state. None stands for any key or index.
Keys = tuple[str | None, ...]
# A last key that no state has: the value depends on a container, but not on what is inside.
_SIZE = "\ud800"


class Flow(NamedTuple):
    """A value that is the part of the state at `alias`, if any, and depends on `sources`."""

    alias: Keys | None = None
    sources: frozenset[Keys] = frozenset()

    def reads(self) -> frozenset[Keys]:
        return self.sources if self.alias is None else self.sources | {self.alias}

    def at(self, *keys: str | None) -> "Flow":
        return self if self.alias is None else Flow((*self.alias, *keys), self.sources)


Scope = dict[str, Flow]


@lru_cache(maxsize=1024)
def overlap(flow: Flow, places: frozenset[Keys]) -> bool:
    """Whether anything read is at, inside or around one of the places."""
    return any(
        all(wanted in (None, key) for wanted, key in zip(read, place, strict=False))
        for read in flow.reads()
        for place in places
    )


class Origins:
    """Works on demand, and keeps what it has found."""

    def __init__(self, ruleset: RuleSet) -> None:
        self._ruleset = ruleset
        self._facts: dict[str, frozenset[Keys]] = {}
        self._flows: dict[tuple[int, int], Flow] = {}
        self._key_sources: set[Keys] = set()
        self._looked_up: set[Keys] = set()

    def of(self, expr: Expr, rule: Rule | None = None) -> Flow:
        """The flow of an expression, which may read the rule's `item` and `index`."""
        key = (id(expr), id(rule))  # the rule set keeps both alive
        if key not in self._flows:
            self._flows[key] = self._flow(expr, self._scope_of(rule))
        return self._flows[key]

    def _scope_of(self, rule: Rule | None) -> Scope:
        if len(self._facts) < len(self._ruleset.facts):
            self._follow_facts()
        if rule is None or rule.for_each is None:
            return {}
        items = self._flow(rule.for_each, {})
        return {"item": items.at(None), "index": items.at(_SIZE)}

    @cached_property
    def of_computed_keys(self) -> Flow:
        """What `role` in any `limits[role]` comes from. Such a key shows in a missing path."""
        self._follow_all()
        return Flow(sources=frozenset(self._key_sources))

    @cached_property
    def by_computed_keys(self) -> frozenset[Keys]:
        """The places that any `limits[role]` stands for."""
        self._follow_all()
        return frozenset(self._looked_up)

    def _follow_all(self) -> None:
        for rule in self._ruleset.rules:
            for expr in rule.expressions():
                self._flow(expr, self._scope_of(rule))
        for classifier in self._ruleset.classifiers.values():
            self.of(classifier.text)

    def _follow_facts(self) -> None:
        # The facts of a cycle read each other, so they share their sources.
        for stratum in self._ruleset.strata:
            rules = (rule for fact in stratum.facts for rule in fact.rules)
            sources = self._reads((expr for rule in rules for expr in rule.expressions()), {})
            self._facts.update((fact.name, sources) for fact in stratum.facts)

    def _reads(self, exprs: Iterable[Expr], scope: Scope) -> frozenset[Keys]:
        return frozenset().union(*(self._flow(expr, scope).reads() for expr in exprs))

    def _flow(self, expr: Expr, scope: Scope) -> Flow:
        match expr:
            case State():
                return Flow(alias=())
            case Local():
                return scope[expr.name]
            case FactRef():
                return Flow(sources=self._facts.get(expr.name, frozenset()))
            case Path():
                computed = self._reads(expr.steps, scope)
                self._key_sources |= computed
                flow = self._flow(expr.base, scope).at(*map(_key, expr.steps))
                if flow.alias and not all(isinstance(step, Const) for step in expr.steps):
                    self._looked_up.add(flow.alias)
                return Flow(flow.alias, flow.sources | computed)
            case Call(function="len", args=(argument,)):
                return Flow(sources=self._flow(argument, scope).at(_SIZE).reads())
            case Comprehension():
                return Flow(sources=self._comprehension(expr, dict(scope)))
        return Flow(sources=self._reads(expr.children(), scope))

    def _comprehension(self, expr: Comprehension, scope: Scope) -> frozenset[Keys]:
        sources: frozenset[Keys] = frozenset()
        for loop in expr.loops:
            items = self._flow(loop.source, scope)
            scope[loop.name] = items.at(None)
            sources |= items.at(_SIZE).reads()
            if loop.condition is not None:
                sources |= self._flow(loop.condition, scope).reads()
        return sources | self._flow(expr.element, scope).reads()


def _key(step: Expr) -> str | None:
    return step.value if isinstance(step, Const) and isinstance(step.value, str) else None
