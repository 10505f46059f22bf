import json

import pytest

from turnout.engine import Router
from turnout.language import RuleError, parse

NODES = "nodes: {START: END, a: END, b: END}\n"
DECLARED = """\
inputs:
  amount: number
  name: string
  vip: boolean
  created: datetime
  tier: {type: string, options: [free, gold]}
  tags: {type: list, options: [new, Hot]}
  order.items[].sku: {type: string, options: [x, y]}
  order.items[].qty: {type: number, default: 1}
  order.items[].ships: datetime
  meta: object
  anything: any
params:
  cap: 500
  words: [refund, money back]
  limits: {free: 1, gold: 10}
  launch: "2030-01-01T00:00:00Z"
  digits: '\\d+'
facts: {risky: false, seen: [], reason: null}
classifiers:
  intent: {text: name, labels: [refund, other], fallback: a}
actions:
  notify: {team: string}
"""


def load(text, file="1.yaml"):
    return parse(text if isinstance(text, bytes) else text.encode(), file=file)


def errors(text, file="1.yaml"):
    with pytest.raises(RuleError) as raised:
        load(text, file)
    return raised.value.diagnostics


def error(text, file="1.yaml"):
    [only] = errors(text, file)
    return only


def assert_refused(marked, code, *fragments, file="1.yaml"):
    """The file has one error, which starts where `marked` has a `→`."""
    before, _, after = marked.partition("→")
    found = error(before + after, file)
    assert found.code == code, found
    assert (found.line, found.column) == (before.count("\n") + 1, len(before.split("\n")[-1]) + 1)
    for fragment in fragments:
        assert fragment in f"{found.message} {found.hint}"


def with_rule(body, declared=DECLARED):
    return f"{declared}{NODES}rules:\n  - id: r\n    " + body.replace("\n", "\n    ") + "\n"


def with_condition(when, declared=DECLARED):
    return with_rule(f"at: START\nroute: a\nwhen: |-\n  {when}", declared)


def condition(when, declared=DECLARED):
    return load(with_condition(when, declared)).rules[0].condition


def holds(when, state, declared="", **request):
    """True or False, or the outcome where the condition is unknown."""
    decision = Router(load(with_condition(when, declared))).decide(state, **request)
    return decision.node == "a" if decision.outcome == "routed" else decision.outcome


def plain(*leaves, **rule):
    return json.dumps([{"conditions": {"all": list(leaves)}, **rule}])
