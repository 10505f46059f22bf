"""Every verdict against all the requests of a small domain. TURNOUT_CASES=1000 makes a long run.

The domain has a value on each side of every constant, so it stands for all requests.
"""

import os
from itertools import product
from random import Random

import pytest
from msgspec.structs import replace

from tests.analysis.helpers import effect
from tests.engine.helpers import ruleset
from turnout.analysis import compare, verify
from turnout.engine import Router
from turnout.engine.base import Engine
from turnout.engine.facts import Chaining
from turnout.engine.interpreter import evaluate
from turnout.engine.scope import Scope
from turnout.engine.unknown import Unknown

SEEDS = range(int(os.environ.get("TURNOUT_CASES", 40)))

DOMAIN = {
    "n": [0, 1, 1.5, 2, 3, None, "wrong"],
    "tier": ["a", "b", None, "wrong"],
    "flag": [True, False, None, "wrong"],
}
REQUESTS = [
    (dict(zip(DOMAIN, values, strict=True)), labels)
    for values in product(*DOMAIN.values())
    for labels in ({}, {"intent": ""}, {"intent": "x"}, {"intent": "y"}, {"intent": "z"})
]
ATOMS = [
    *(f"n {sign} {limit}" for sign in ("<", "<=", "==", ">=", ">") for limit in (1, 2)),
    *("n is None", "get(n, 0) < 1", "n in [1, 2]", "flag", "get(flag, false)", "flag is None"),
    *("tier == 'a'", "tier != 'a'", "tier.upper() == 'B'", "intent == 'x'", "intent in ['x', 'y']"),
]
FACT_READS = [[], ["facts.level == 1", "facts.level > 0"], ["'p' in facts.tags", "facts.tags"]]
NODES = ["START", "a", "b", "c"]


def condition(random, level=2, depth=2):
    if depth == 0 or random.random() < 0.4:
        return random.choice(
            ATOMS + 3 * [read for reads in FACT_READS[: level + 1] for read in reads]
        )
    one, other = (condition(random, level, depth - 1) for _ in range(2))
    return random.choice([f"({one} and {other})"] * 3 + [f"({one} or {other})", f"not ({one})"])


def rule(random):
    kind = random.random()
    if kind < 0.15:
        return {"when": condition(random, 0), "set": {"level": random.randint(0, 2)}}
    if kind < 0.3:
        own = random.choice(["true", "true", "'p' in facts.tags", "'q' in facts.tags"])
        items = random.sample("pqr", random.randint(1, 2))
        return {"when": f"{own} and {condition(random, 1, 1)}", "add": {"tags": items}}
    value = random.choice([1, 2, "= facts.level", "= facts.tags", "= tier"])
    does = random.choice(
        [{"route": random.choice([*NODES[1:], "END"])}] * 5
        + [{"route": "b", "output": {"k": value}}, {"output": {"k": value}}]
        + [{"actions": [{"name": "note", "params": {"what": random.choice("uv")}}]}]
    )
    at = random.choice(["START", "START", "START", "a", "b"])
    return {"at": at, "when": condition(random), "priority": random.choice([0, 0, 1]), **does}


def rule_set(rules, invariants=()):
    return ruleset(
        {
            "inputs": {
                "n": "number",
                "flag": "boolean",
                "tier": {"type": "string", "options": ["a", "b"]},
            },
            "facts": {"level": 0, "tags": []},
            "classifiers": {
                "intent": {
                    "text": "tier",
                    "labels": dict.fromkeys("xyz", "A label"),
                    "fallback": "c",
                }
            },
            "actions": {"note": {"what": "string"}},
            "nodes": {"START": "END", "a": "END", "b": "a", "c": "END"},
            "rules": [{"id": f"r{number}", **each} for number, each in enumerate(rules)],
            "invariants": list(invariants),
        }
    )


def decisions(checked):
    decide = Router(checked).decide
    return {node: [decide(s, node, labels=labels) for s, labels in REQUESTS] for node in NODES}


def scopes(checked):
    settlers = Chaining(checked.strata, Engine()).settlers(range(len(checked.strata)))
    for state, labels in REQUESTS:
        scope = Scope(state, (), labels, None, checked.classifiers)
        for settle in settlers:
            settle(scope)
        yield scope


def reached(decided, avoiding=None):
    nodes = ["START"]
    for node in nodes:
        if node not in ("END", avoiding):
            nodes += {each.node for each in decided[node] if each.node} - set(nodes)
    return nodes


def rivals_above(checked, rule):
    def competes(other):
        if rule.route:
            return other.route and other.at == rule.at
        return other.sets if rule.sets else other.at == rule.at and other.output and not other.route

    return [] if rule.adds or rule.actions else list(filter(competes, checked.rules[: rule.rank]))


@pytest.mark.parametrize("seed", SEEDS)
def test_verify_finds_exactly_what_brute_force_finds(seed):
    random = Random(seed)
    guard = {"id": "guard", "at": "START", "when": condition(random), "never": random.choice("abc")}
    gate = {"id": "gate", "reaching": "a", "passes": "b"}
    rules = [rule(random) for _ in range(random.randint(2, 9))]
    checked = rule_set(rules, [guard, gate])
    decided, every_scope = decisions(checked), list(scopes(checked))
    verdicts = {r.id: [evaluate(r.condition, s) for s in every_scope] for r in checked.rules}
    findings = {}
    for finding in verify(checked).findings:
        names = finding.diagnostic.message.split("`")[1::2]
        findings.setdefault(finding.diagnostic.code, []).append(names)

    def subjects(code):
        return {names[0] for names in findings.get(code, [])}

    def is_open(rule, above, n):
        blocked = (
            verdicts[r.id][n] is not False if rule.route else verdicts[r.id][n] is True
            for r in above
        )
        return verdicts[rule.id][n] is True and not any(blocked)

    def wins(rule, above):
        return any(is_open(rule, above, n) for n in range(len(REQUESTS)))

    by_id = {each.id: each for each in checked.rules}
    never = {r.id for r in checked.rules if not wins(r, [])}
    shadowed = {r.id for r in checked.rules if not wins(r, rivals_above(checked, r))} - never
    assert not subjects("undecided") | subjects("undecided-invariant")
    assert subjects("never-holds") == never
    assert subjects("shadowed") == shadowed
    for name, *above in findings.get("shadowed", []):
        assert not wins(by_id[name], [by_id[each] for each in above])
        assert all(wins(by_id[name], [by_id[r] for r in above if r != spared]) for spared in above)

    overlaps = {
        (winner.id, loser.id)
        for loser in checked.rules
        if loser.route and loser.id not in shadowed
        for winner in rivals_above(checked, loser)
        if winner.priority == loser.priority and winner.route != loser.route
        for n in range(len(REQUESTS))
        if verdicts[loser.id][n] is True and decided[loser.at[0]][n].rule == winner.id
    }
    named = {(winner, loser) for winner, loser, _ in findings.get("overlap", [])}
    assert named <= overlaps
    for _, loser in overlaps - named:
        assert sum(each == loser for _, each in named) == 3

    assert subjects("unreachable-node") == set(NODES) - set(reached(decided))
    holds = [evaluate(checked.invariants[0].condition, scope) is True for scope in every_scope]
    is_broken = {
        "guard": any(
            h and d.node == guard["never"] for h, d in zip(holds, decided["START"], strict=True)
        ),
        "gate": "a" in reached(decided, avoiding="b"),
    }
    assert subjects("broken-invariant") == {name for name in is_broken if is_broken[name]}

    handled = {
        scope.labels["intent"]
        for each in checked.rules
        for scope, verdict in zip(every_scope, verdicts[each.id], strict=True)
        if verdict is True and evaluate(each.condition, replace(scope, labels={})) is not True
        if all(type(evaluate(value, scope)) is not Unknown for value in each.output.values())
    }
    assert subjects("unhandled-label") == set("xyz") - handled


def edited(random, rules):
    rules, place = list(rules), random.randrange(len(rules))
    match random.choice(["swap", "swap", "replace", "drop", "narrow", "rephrase"]):
        case "swap":
            rules.insert(random.randrange(len(rules)), rules.pop(place))
        case "replace":
            rules[place] = rule(random)
        case "drop":
            del rules[place]
        case "narrow":
            rules[place] = {
                **rules[place],
                "when": f"{rules[place]['when']} and {condition(random, 0, 0)}",
            }
        case "rephrase":
            rules[place] = {
                **rules[place],
                "when": rules[place]["when"].replace("n < 2", "not n >= 2"),
            }
    return rules


@pytest.mark.parametrize("seed", SEEDS)
def test_diff_finds_exactly_the_changes_that_brute_force_finds(seed):
    random = Random(seed)
    rules = [rule(random) for _ in range(random.randint(2, 9))]
    old, new = rule_set(rules), rule_set(edited(random, rules))
    before, after = decisions(old), decisions(new)
    expected = {
        (node, one.outcome, one.node, other.outcome, other.node)
        for node in NODES
        for one, other in zip(before[node], after[node], strict=True)
        if effect(one) != effect(other)
    }
    comparison = compare(old, new)
    assert comparison.undecided == []
    assert comparison.equivalent is (not expected)
    changes = comparison.changes
    assert {
        (c.node, c.old.outcome, c.old.node, c.new.outcome, c.new.node) for c in changes
    } == expected
    for change in changes:
        for version, shown in ((old, change.old), (new, change.new)):
            assert (
                Router(version, "interpreter").decide(
                    change.state, change.node, labels=change.labels
                )
                == shown
            )
