"""Which places in a decision's answer were computed from which parts of the state."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import product

from turnout.language.model import Rule, RuleSet
from turnout.language.tree import Const
from turnout.traces.origins import Flow, Keys, Origins, overlap
from turnout.traces.records import DecisionRecord, Place
from turnout.traces.secrets import names_secret


class AnswerOrigins:
    def __init__(self, ruleset: RuleSet) -> None:
        self._ruleset = ruleset
        self._origins = Origins(ruleset)

    def sensitive(self) -> frozenset[Keys]:
        """The `sensitive` inputs, and where their derivatives go: callers merge `output` in."""
        ruleset = self._ruleset
        found = frozenset(each.keys for each in ruleset.inputs.values() if each.sensitive)
        outputs = {
            (key, self._origins.of(expr, rule))
            for rule in ruleset.rules
            for key, expr in rule.output.items()
            if not isinstance(expr, Const)
        }
        found |= {(key,) for key, flow in outputs if reads_secret(flow) and not names_secret(key)}
        while new := {keys for output in outputs for keys in _carried(*output, found)} - found:
            found |= new
        return found

    def computed_from(self, places: Collection[Place], record: DecisionRecord) -> Iterator[Place]:
        """The places in the answer that depend on any of these places in the state."""
        if not places:
            return
        hidden = frozenset(map(_any_index, places))
        for place, flow in self._effects(record):
            if overlap(flow, hidden):
                yield place
        if record.text and overlap(self.of_text(record.classifier), hidden):
            yield ("text",)
        if (record.missing or record.problems) and overlap(self._origins.of_computed_keys, hidden):
            yield from self._undeclared_paths(record)

    def _undeclared_paths(self, record: DecisionRecord) -> Iterator[Place]:
        paths: dict[Place, str] = {("missing", n): path for n, path in enumerate(record.missing)}
        paths |= {("problems", n, "path"): each.path for n, each in enumerate(record.problems)}
        return (place for place, path in paths.items() if path not in self._ruleset.inputs)

    def of_text(self, classifier: str) -> Flow:
        return self._origins.of(self._ruleset.classifiers[classifier].text)

    def looked_up(self) -> frozenset[Keys]:
        """What any `limits[role]` may read, which is more than the keys that are declared."""
        return self._origins.by_computed_keys

    def passed_through(self, record: DecisionRecord) -> set[Keys]:
        """The parts of the state that the answer returns unchanged."""
        return {flow.alias for _, flow in self._effects(record) if flow.alias is not None}

    def _effects(self, record: DecisionRecord) -> Iterator[tuple[Place, Flow]]:
        """Each place that a fired rule may have filled, and what the rule put there."""
        for rule in (self._rules[rule_id] for rule_id in record.fired):
            for key, expr in rule.output.items():
                flow = self._origins.of(expr, rule)
                if key in record.output:
                    yield ("output", key), flow
                for index, branch in enumerate(record.branches):
                    if key in branch.payload:
                        yield ("branches", index, "payload", key), flow
            for call, (index, action) in product(rule.actions, enumerate(record.actions)):
                for key, expr in call.params.items():
                    if action.name == call.name and key in action.params:
                        yield ("actions", index, "params", key), self._origins.of(expr, rule)

    @cached_property
    def _rules(self) -> dict[str, Rule]:
        return {rule.id: rule for rule in self._ruleset.rules}


def reads_secret(flow: Flow) -> bool:
    return any(key and names_secret(key) for keys in flow.reads() for key in keys)


def _carried(key: str, flow: Flow, sensitive: frozenset[Keys]) -> Iterator[Keys]:
    """What is sensitive under an output's key. Of a value passed through, only the same parts."""
    if flow.alias and not overlap(Flow(sources=flow.sources), sensitive):
        for keys in sensitive:
            if overlap(flow, frozenset([keys])):
                yield (key, *keys[len(flow.alias) :])
    elif overlap(flow, sensitive):
        yield (key,)


def _any_index(place: Place) -> Keys:
    return tuple([key if isinstance(key, str) else None for key in place])
