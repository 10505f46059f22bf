"""Runs the passes in order: text, shape, declarations, expressions, facts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from turnout.language import assertions, declarations
from turnout.language.diagnostics import quote
from turnout.language.document import Document, Where
from turnout.language.entry import Entry
from turnout.language.inputs import Inputs, Keys
from turnout.language.model import END, START, Fact, Rule, RuleSet, Unread
from turnout.language.operations import Operations
from turnout.language.reader import read_document
from turnout.language.rules import check_rule
from turnout.language.schema import RULE_FILE
from turnout.language.scope import Scope, constant
from turnout.language.strata import stratify
from turnout.language.tree import Options
from turnout.language.validation import validate

DEFAULT_MAX_STEPS = 100
# A kind travels one comparison further in each round. Whatever is left is checked as it runs.
_INFERENCE_ROUNDS = 4


def load(source: bytes, *, name: str, version: str, digest: str, file: str) -> RuleSet:
    document = read_document(source, file)
    if isinstance(document.value, list):
        from turnout.language.plain import check_plain  # its schema is built on import

        scope, rules = check_plain(document)
        spec: dict[str, Any] = {}
        sections: dict[str, Any] = {"classifiers": {}, "invariants": (), "tests": ()}
    else:
        checker = _FileChecker(document)
        scope, spec = checker.scope, document.value
        rules, sections = checker.check()
    facts = _facts(document, scope, rules)
    strata = stratify(document, facts)
    document.raise_errors()
    return RuleSet(
        name=name,
        version=version,
        digest=digest,
        file=file,
        source=source,
        plain=isinstance(document.value, list),
        inputs=scope.inputs.all(),
        params=scope.params,
        facts=facts,
        strata=strata,
        actions=scope.actions,
        nodes=scope.nodes,
        rules=tuple(rules),
        rules_at=_rules_at(scope, rules),
        max_steps=spec.get("max_steps", DEFAULT_MAX_STEPS),
        records_inputs_only=spec.get("record") == "inputs",
        description=spec.get("description", ""),
        **sections,
    )


class _FileChecker:
    """An entry of the wrong shape is left out, but its name stays known, so no error cascades."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._spec = document.value
        self._broken = _check_shape(document)
        self.scope = Scope(Inputs(strict="inputs" in self._spec))
        self._operations = Operations(self.scope)

    def check(self) -> tuple[list[Rule], dict[str, Any]]:
        self._declare()
        listed = [*self._listed("rules", "rule", "id")]
        listed.sort(key=lambda each: -each[1].get("priority", 0))
        rules, classifiers, invariants = self._with_inference(
            [partial(check_rule, *each, rank) for rank, each in enumerate(listed)],
            [partial(declarations.check_classifier, *each) for each in self._named("classifiers")],
            [
                partial(assertions.check_invariant, *each)
                for each in self._listed("invariants", "invariant", "id")
            ],
        )
        ids = {_name_of(each, "id", f"rule-{i + 1}") for i, each in enumerate(self._spec["rules"])}
        tests = [
            assertions.check_test(*each, ids) for each in self._listed("tests", "test", "name")
        ]
        unread = tuple(self._unread())
        self._refuse_bare_names(unread)
        return rules, {
            "classifiers": {each.name: each for each in classifiers},
            "invariants": tuple(invariants),
            "tests": tuple(tests),
            "unread": unread,
        }

    def _declare(self) -> None:
        scope, spec = self.scope, self._spec
        for entry, value in self._named("params"):
            scope.params[entry.name] = declarations.literal(entry, value)
        for entry, start in self._named("facts"):
            scope.facts[entry.name] = constant(declarations.literal(entry, start))
        for entry, classifier in self._named("classifiers", {"labels": ()}):
            scope.labels[entry.name] = Options(classifier["labels"])
        for entry, declared in self._named("inputs", "any"):
            declarations.declare_input(entry, declared)
        for entry, params in self._named("actions", {}):
            declarations.declare_action(entry, params)
        for entry, node in self._named("nodes", END):
            declarations.declare_node(entry, node)
        for entry, _ in self._named("nodes"):
            declarations.check_node(entry)
        if START not in scope.nodes:
            hint = "add `START:` and the first node"
            self._document.error(("nodes",), "no-start", "`nodes` has no `START`", hint, key=True)
        if spec.get("record") == "inputs" and not scope.inputs.strict:
            message = "`record: inputs` keeps the declared inputs, but the file has no `inputs`"
            self._document.error(("record",), "missing-key", message)

    def _named(self, section: str, stand_in: Any = None) -> Iterator[tuple[Entry, Any]]:
        for name, spec in self._spec.get(section, {}).items():
            entry = Entry(self._document, self._operations, (section, name), section[:-1], name)
            if entry.where not in self._broken:
                yield entry, spec
            elif stand_in is not None:
                yield entry, stand_in

    def _listed(self, section: str, what: str, key: str) -> Iterator[tuple[Entry, Any]]:
        seen: dict[str, Entry] = {}
        for index, spec in enumerate(self._spec.get(section, ())):
            if (section, index) in self._broken:
                continue
            name = _name_of(spec, key, f"{what}-{index + 1}")
            entry = Entry(self._document, self._operations, (section, index), what, name)
            if (first := seen.setdefault(name, entry)) is not entry:
                predicate = f"has the same {key} as the one on line {first.locate((key,)).line}"
                entry.error((key,), f"duplicate-{key}", predicate, "rename one of them")
            yield entry, spec

    def _with_inference(self, *sections: Sequence[Callable[[], Any]]) -> list[list[Any]]:
        """Run each check, and again where other rules have since settled a kind that it lacked."""
        unsettled = self._operations.unsettled
        results: dict[Callable[[], Any], Any] = {}
        lacking: dict[Callable[[], Any], set[Keys]] = {}
        pending = [check for section in sections for check in section]
        for _ in range(_INFERENCE_ROUNDS):
            for check in pending:
                errors = len(self._document.errors)
                unsettled.clear()
                results[check] = check()
                lacking.pop(check, None)
                if unsettled and errors == len(self._document.errors):
                    lacking[check] = {keys for _, keys in unsettled.values()}
            settled = self.scope.inputs.infer()
            pending = [check for check, keys in lacking.items() if not keys.isdisjoint(settled)]
        return [[results[check] for check in section] for section in sections]

    def _refuse_bare_names(self, unread: Sequence[Unread]) -> None:
        """Without `inputs`, `risky` for `facts.risky` would let the caller supply the fact."""
        inputs = self.scope.inputs
        roots = set() if inputs.strict else {each.keys[0] for each in inputs.all().values()}
        for each in unread:
            if each.what in ("fact", "param") and each.name in roots:
                name, meant = quote(each.name), quote(f"{each.what}s.{each.name}")
                message = f"rules read {name} from the caller's state, and never this {each.what}"
                hint = f"write {meant} in them, or remove the {each.what}"
                self._document.error(each.location, "bare-name", message, hint)

    def _unread(self) -> Iterator[Unread]:
        # A sensitive input is declared to be masked, and a recorded one to be kept.
        is_recorded = self._spec.get("record") == "inputs"
        inputs = {each.name for each in self.scope.inputs.unread() if not each.sensitive}
        for section in ("inputs", "params", "facts", "classifiers", "actions"):
            what = section[:-1]
            for name in self._spec.get(section, ()):
                if what == "input":
                    is_unread = name in inputs and not is_recorded
                else:
                    is_unread = (what, name) not in self.scope.used
                if is_unread:
                    yield Unread(what, name, self._document.locate((section, name), key=True))


def _name_of(spec: Any, key: str, otherwise: str) -> str:
    return str(spec.get(key, otherwise)) if isinstance(spec, dict) else otherwise


def _check_shape(document: Document) -> set[Where]:
    """The entries whose shape is wrong. If a whole section is, nothing more can be checked."""
    if not isinstance(document.value, dict):
        hint = "a rule file has `nodes` and `rules`, or is a list of business-rules rules"
        document.fail((), "wrong-type", "the file holds neither a mapping nor a list", hint)
    document.value.pop("$schema", None)
    broken = {where[:2] for where in validate(document, RULE_FILE)}
    if any(len(where) < 2 for where in broken):
        document.raise_errors()
    return broken


def _facts(document: Document, scope: Scope, rules: Sequence[Rule]) -> dict[str, Fact]:
    setters: defaultdict[str, list[Rule]] = defaultdict(list)
    adders: defaultdict[str, list[Rule]] = defaultdict(list)
    for rule in rules:
        for name in rule.sets:
            setters[name].append(rule)
        for name in rule.adds:
            adders[name].append(rule)
    for name in setters.keys() & adders.keys():
        setter, adder = setters[name][0], adders[name][0]
        message = (
            f"rule {quote(adder.id)} adds to {quote(name)}, which rule {quote(setter.id)} sets"
        )
        document.error(adder.location, "mixed-fact", message, "use only `set` or only `add` for it")
    return {
        name: Fact(
            name,
            start,
            tuple(setters.get(name) or adders.get(name, ())),
            document.locate(("facts", name), key=True),
        )
        for name, start in scope.facts.items()
    }


def _rules_at(scope: Scope, rules: Sequence[Rule]) -> dict[str, tuple[Rule, ...]]:
    found: dict[str, list[Rule]] = {name: [] for name in scope.nodes}
    for rule in rules:
        for name in rule.at:
            found[name].append(rule)
    return {name: tuple(each) for name, each in found.items()}
