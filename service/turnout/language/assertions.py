"""What a file says about its own behaviour: invariants and tests."""

from collections.abc import Collection
from typing import Any

from turnout.language.diagnostics import quote
from turnout.language.entry import Entry
from turnout.language.model import START, ForkInvariant, PathInvariant, RuleTest
from turnout.language.values import parse_datetime

_FORK_KEYS, _PATH_KEYS = {"at", "never"}, {"reaching", "passes"}


def check_invariant(entry: Entry, spec: dict[str, Any]) -> ForkInvariant | PathInvariant | None:
    keys, location = spec.keys() - {"id", "description"}, entry.locate(("id",))
    if keys - {"when"} == _FORK_KEYS:
        at = entry.nodes(("at",), spec["at"], "applies at")
        condition = entry.condition(("when",), spec.get("when", True))
        never = entry.nodes(("never",), spec["never"], "forbids", as_target=True)
        return ForkInvariant(entry.name, at, condition, never, location)
    if keys == _PATH_KEYS:
        entry.is_node(("reaching",), spec["reaching"], "guards", as_target=True)
        passes = entry.nodes(("passes",), spec["passes"], "requires")
        return PathInvariant(entry.name, spec["reaching"], passes, location)
    hint = "give it `at`, `never` and perhaps `when`; or else `reaching` and `passes`"
    entry.error((), "bad-invariant", "is neither about a fork nor about the ways to a node", hint)
    return None


def check_test(entry: Entry, spec: dict[str, Any], rule_ids: Collection[str]) -> RuleTest:
    node = spec.get("node", START)
    entry.is_node(("node",), node, "starts at")
    entry.nodes(("path",), spec.get("path", []), "has passed")
    _check_labels(entry, spec.get("labels", {}))
    _check_expectation(entry, spec["expect"], rule_ids)
    now = parse_datetime(spec["now"]) if "now" in spec else None
    if "now" in spec and now is None:
        hint = "write it like 2030-01-31T09:00:00Z"
        entry.error(("now",), "bad-value", "has a `now` that is not RFC 3339 with an offset", hint)
    return RuleTest(
        name=entry.name,
        node=node,
        state=spec.get("state", {}),
        expect=spec["expect"],
        location=entry.locate(("name",)),
        path=tuple(spec["path"]) if "path" in spec else None,
        labels=spec.get("labels", {}),
        now=now,
        updates=_updates(entry, spec),
    )


def _check_labels(entry: Entry, labels: dict[str, str]) -> None:
    known = entry.scope.labels
    for name, label in labels.items():
        at = ("labels", name)
        # An empty label says that the classifier failed.
        if entry.is_known(at, "classifier", "labels", name, known) and label and known[name]:
            entry.is_known(at, "label", f"gives {quote(name)}", label, known[name])


def _updates(entry: Entry, spec: dict[str, Any]) -> dict[str, tuple[dict[str, Any], ...]]:
    updates = spec.get("updates", {})
    if updates and "path" not in spec["expect"]:
        hint = "add `path` to `expect`, to test a whole run"
        entry.error(
            ("updates",), "bad-test", "has `updates` but tests one decision", hint, key=True
        )
    for node in updates:
        entry.is_known(("updates", node), "node", "has updates for", node, entry.scope.nodes)
    return {node: tuple(each) if type(each) is list else (each,) for node, each in updates.items()}


def _check_expectation(entry: Entry, expect: dict[str, Any], rule_ids: Collection[str]) -> None:
    if not expect:
        hint = "say what should happen, as in `expect: {node: review}`"
        entry.error(("expect",), "bad-test", "expects nothing", hint)
    if expect.get("node"):
        entry.is_node(("expect", "node"), expect["node"], "expects", as_target=True)
    for index, node in enumerate(expect.get("path", ())):
        is_first_start = index == 0 and node == START
        entry.is_node(("expect", "path", index), node, "expects", as_target=not is_first_start)
    scope = entry.scope
    for key, what, known in (
        ("rule", "rule", rule_ids),
        ("classifier", "classifier", scope.labels),
    ):
        if expect.get(key):
            entry.is_known(("expect", key), what, "expects", expect[key], known)
    for key, what, field, known in (
        ("fired", "rule", "", rule_ids),
        ("actions", "action", "name", scope.actions),
        ("branches", "node", "node", scope.nodes),
    ):
        for index, each in enumerate(expect.get(key, ())):
            name = each[field] if isinstance(each, dict) else each
            entry.is_known(("expect", key, index), what, "expects", name, known)
