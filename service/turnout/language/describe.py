"""A rule set as plain JSON, for tools and rule-builder UIs."""

from typing import Any

import msgspec

from turnout.language.graph import edges
from turnout.language.model import Input, Rule, RuleSet
from turnout.language.render import render
from turnout.language.tree import Kind

_VARIABLE_TYPES = {
    Kind.STRING: "string",
    Kind.NUMBER: "numeric",
    Kind.BOOLEAN: "boolean",
    Kind.LIST: "select_multiple",
}
_FIELD_TYPES = {Kind.NUMBER: "numeric", Kind.LIST: "select_multiple", Kind.BOOLEAN: "select"}


def describe(ruleset: RuleSet) -> dict[str, Any]:
    description: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(_parts(ruleset)))
    return description


def _parts(ruleset: RuleSet) -> dict[str, Any]:
    return {
        "name": ruleset.name,
        "version": ruleset.version,
        "digest": ruleset.digest,
        "description": ruleset.description,
        "max_steps": ruleset.max_steps,
        "nodes": [
            {"name": node.name, "default": node.default, "next": node.next}
            for node in ruleset.nodes.values()
        ],
        "edges": edges(ruleset),
        "inputs": [_input(each) for each in ruleset.inputs.values()],
        "classifiers": [
            {
                "name": each.name,
                "description": each.description,
                "text": render(each.text),
                "labels": [label.name for label in each.labels],
                "fallback": each.fallback,
            }
            for each in ruleset.classifiers.values()
        ],
        "rules": [_rule(rule) for rule in ruleset.rules],
        "rule_data": _rule_data(ruleset),
    }


def _input(declared: Input) -> dict[str, Any]:
    return {
        "name": declared.name,
        "type": declared.kind,
        "options": declared.options,
        "default": declared.default.value if declared.default else None,
        "sensitive": declared.sensitive,
        "description": declared.description,
    }


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.id,
        "description": rule.description,
        "priority": rule.priority,
        "at": rule.at,
        "when": render(rule.condition),
        "route": rule.route,
        "line": rule.location.line,
    }


def _rule_data(ruleset: RuleSet) -> dict[str, Any]:
    """What business-rules' `export_rule_data` would give for these variables and actions."""
    from business_rules import export_rule_data
    from business_rules.actions import BaseActions
    from business_rules.variables import BaseVariables

    exported = export_rule_data(BaseVariables, BaseActions)
    return {**exported, "variables": _variables(ruleset), "actions": _actions(ruleset)}


def _variables(ruleset: RuleSet) -> list[dict[str, Any]]:
    options = {each.keys: each.options for each in ruleset.inputs.values()}
    variables: list[tuple[str, Kind, tuple[Any, ...] | None]] = [
        (
            str(each.keys[0]) if ruleset.plain else each.name,
            each.kind,
            each.options or options.get((*each.keys, None)),
        )
        for each in ruleset.inputs.values()
        if None not in each.keys
    ]
    variables += [(f"facts.{name}", fact.start.kind, ()) for name, fact in ruleset.facts.items()]
    variables += [
        (name, Kind.STRING, tuple(label.name for label in classifier.labels))
        for name, classifier in ruleset.classifiers.items()
    ]
    return [
        {
            "name": name,
            "label": _label(name),
            "field_type": _VARIABLE_TYPES.get(kind, "string"),
            "options": choices or (),
        }
        for name, kind, choices in variables
        if kind in _VARIABLE_TYPES or ruleset.plain
    ]


def _actions(ruleset: RuleSet) -> list[dict[str, Any]]:
    built_in = {} if ruleset.plain else {"route": {"node": Kind.STRING}}
    return [
        {
            "name": action,
            "label": _label(action),
            "params": [
                {"name": name, "label": _label(name), "fieldType": _FIELD_TYPES.get(kind, "text")}
                for name, kind in params.items()
            ],
        }
        for action, params in (built_in | ruleset.actions).items()
    ]


def _label(name: str) -> str:
    return name.replace(".", " ").replace("_", " ").title()
