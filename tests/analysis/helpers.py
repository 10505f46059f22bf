import json

import msgspec

from tests.engine.helpers import fork, ruleset
from turnout.analysis import as_yaml, compare, verify
from turnout.catalog import run_tests
from turnout.engine import Router


def at_start(*rules, **sections):
    """Rules at START, which goes to END by default. A bare condition routes to `a`."""
    rules = [{"when": rule, "route": "a"} if isinstance(rule, str) else rule for rule in rules]
    return ruleset(fork(rules, **sections))


def found(checked, *codes):
    return [each for each in verify(checked).findings if each.diagnostic.code in codes]


def messages(checked, *codes):
    return [each.diagnostic.message for each in found(checked, *codes)]


def diff(old, new, **sections):
    """Each side is one rule or a list of them."""
    sides = (side if isinstance(side, list) else [side] for side in (old, new))
    return compare(*(at_start(*side, **sections) for side in sides))


def moves(comparison):
    """The states that are routed by both versions, by where they used to go and where they go."""
    return {
        (change.old.node, change.new.node): change.state
        for change in comparison.changes
        if change.old.node and change.new.node
    }


def effect(decision):
    """What a caller acts on. Both kinds of refusal are one, and 1.0 is 1."""
    refused = decision.outcome in ("needs_input", "invalid_state")
    asked = decision.classifier if decision.outcome == "needs_classification" else ""
    data = [decision.output, decision.actions, decision.branches, decision.text]
    text = json.dumps(json.loads(msgspec.json.encode(data), parse_float=_number), sort_keys=True)
    return "refused" if refused else decision.outcome, decision.node, asked, text


def _number(text):
    return int(float(text)) if float(text).is_integer() else float(text)


def assert_pasting_reproduces(source, tests):
    pasted = ruleset(f"{source}\ntests:\n{as_yaml(tests)}\n")
    results = run_tests(Router(pasted))
    assert [result.failures for result in results] == [()] * len(tests)
