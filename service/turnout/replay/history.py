"""What the candidate has in common with the version that made a recorded decision.

A masked value cannot be read again. But where the same rules would read it, they would say what
they said before, and that settles most decisions that hold one.
"""

from functools import lru_cache
from typing import Any

from turnout.language import RuleError, parse
from turnout.language.model import Rule, RuleSet
from turnout.traces import DecisionRecord, Store


class History:
    def __init__(self, store: Store, candidate: RuleSet) -> None:
        self._store = store
        self._candidate = candidate
        self._versions: dict[str, RuleSet | None] = {candidate.digest: candidate}
        self._alike: dict[tuple[Any, ...], bool] = {}

    def decides_alike(self, record: DecisionRecord) -> bool:
        """Whether nothing has changed that bears on a decision at the record's node."""
        key = (record.digest, record.node)
        if key not in self._alike:
            old, node = self._version(record), record.node
            self._alike[key] = old is not None and _fork(old, node) == _fork(self._candidate, node)
        return self._alike[key]

    def returns_alike(self, record: DecisionRecord, fired: list[str]) -> bool:
        """Whether the rules that fired on each side compute their data in the same way."""
        key = (record.digest, tuple(record.fired), tuple(fired))
        if key not in self._alike:
            old = self._version(record)
            self._alike[key] = old is not None and (
                _returned(old, record.fired) == _returned(self._candidate, fired)
            )
        return self._alike[key]

    def reads_other_text(self, record: DecisionRecord, classifier: str) -> bool:
        """Whether the record's label is known to describe some other text than is now read."""
        old = self._version(record)
        before = old.classifiers.get(classifier) if old else None
        return before is not None and before.text != self._candidate.classifiers[classifier].text

    def _version(self, record: DecisionRecord) -> RuleSet | None:
        if record.digest not in self._versions:
            self._versions[record.digest] = self._load(record.ruleset, record.digest)
        return self._versions[record.digest]

    def _load(self, name: str, digest: str) -> RuleSet | None:
        archived = self._store.archived(name, digest)
        return _parsed(name, archived.version, archived.source) if archived else None


@lru_cache(maxsize=8)  # for the next partition
def _parsed(name: str, version: str, source: str) -> RuleSet | None:
    try:
        return parse(source.encode(), name=name, version=version, file=name)
    except RuleError:
        return None


def _fork(ruleset: RuleSet, node: str) -> tuple[Any, ...] | None:
    if node not in ruleset.nodes:
        return None
    rules = ruleset.rules_at[node]
    return (
        ruleset.nodes[node].default,
        ruleset.max_steps,
        [_meaning(rule) for rule in rules],
        [ruleset.nodes[to].default for rule in rules if rule.fans_out for to in rule.route],
        {name: (fact.start, [*map(_meaning, fact.rules)]) for name, fact in ruleset.facts.items()},
        {
            name: (classifier.text, classifier.fallback, {each.name for each in classifier.labels})
            for name, classifier in ruleset.classifiers.items()
        },
    )


def _meaning(rule: Rule) -> tuple[Any, ...]:
    return (rule.condition, rule.route, rule.fans_out, _effects(rule))


def _effects(rule: Rule) -> tuple[Any, ...]:
    return (rule.for_each, rule.output, rule.actions, rule.sets, rule.adds)


def _returned(ruleset: RuleSet, fired: list[str]) -> list[tuple[Any, ...]]:
    return [_effects(rule) for rule in ruleset.rules if rule.id in fired and any(_effects(rule))]
