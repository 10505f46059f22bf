"""On the whole language, opaque parts included: what the engine really does is never ruled out.

Every proof rests on this. TURNOUT_CASES=1000 makes a long run.
"""

import json
import os
from random import Random

import msgspec
import pytest

from tests.analysis.helpers import effect
from tests.engine import generated
from tests.engine.helpers import fork, ruleset
from turnout.analysis import compare
from turnout.analysis.symbolic.equality import same
from turnout.analysis.symbolic.forks import Ending
from turnout.analysis.symbolic.logic import all_of
from turnout.analysis.symbolic.space import EPOCH, MICROSECOND, NO_LABEL, Tag
from turnout.analysis.symbolic.values import Known, just
from turnout.analysis.witness.search import Inquiry
from turnout.engine import Router
from turnout.language.values import parse_datetime

SEEDS = range(int(os.environ.get("TURNOUT_CASES", 40)))
TAGS = {str: Tag.STRING, int: Tag.NUMBER, float: Tag.NUMBER, list: Tag.LIST, dict: Tag.OBJECT}
ABSENT = object()


def json_request(random):
    """JSON has no NaN, so it becomes null."""
    return json.loads(msgspec.json.encode(generated.request(random)))


def holding(space, cell, value):
    """The formulas that say that the cell holds the value."""
    plain = {id(ABSENT): Tag.ABSENT, id(None): Tag.NULL, id(False): Tag.FALSE, id(True): Tag.TRUE}
    tag = plain.get(id(value), TAGS.get(type(value)))
    yield cell.tag == int(tag)
    if tag is Tag.NUMBER:
        yield cell.number == space.logic.constant(value)
    if tag in (Tag.STRING, Tag.LIST, Tag.OBJECT):
        yield cell.length == len(value)
    if tag is Tag.STRING:
        moment = parse_datetime(value)
        yield cell.text == space.text_id(value)
        yield cell.is_datetime == bool(moment)
        yield not moment or cell.microseconds == (moment - EPOCH) // MICROSECOND
    for key, child in list(cell.children.items()):
        if isinstance(key, Known) and tag is Tag.OBJECT:
            yield from holding(space, child, value.get(key.value, ABSENT))
        elif (
            tag is Tag.LIST
            and isinstance(key, Known)
            and key.value in range(-len(value), len(value))
        ):
            yield from holding(space, child, value[key.value])


def assert_is_a_model(scene, request, decision):
    space, symbolic = scene.space, scene.forks[0]
    returned = {f"output.{key}": value for key, value in decision.output.items()}
    returned["actions"] = msgspec.to_builtins(decision.actions)
    if decision.branches:
        first = decision.branches[0].node
        returned["branches"] = [each.payload for each in decision.branches if each.node == first]
    if decision.outcome == "needs_classification":
        returned["text"] = decision.text
    claims = [
        same(space, symbolic.data[place], just(Known(value))) for place, value in returned.items()
    ]
    claims.append(symbolic.endings.get(Ending.of(decision), False))
    claims += holding(space, space.state, request["state"])
    claims += holding(space, space.clock, request["now"]) if "now" in request else []
    for name, label in space.labels.items():
        given = request["labels"].get(name)
        claims.append(label == (NO_LABEL if given is None else space.text_id(given)))
    assert space.logic.solve([all_of(*claims)]) is not None, (request, decision)


@pytest.mark.parametrize("seed", SEEDS)
def test_each_real_decision_is_a_model_even_after_the_solver_has_learned(seed):
    random = Random(seed)
    rules, sections = generated.rule_file(random)
    checked = ruleset(fork(rules[:12], **sections))
    scene, router = Inquiry(checked).scene("START"), Router(checked)
    # A search that accepts nothing draws every lesson that it can.
    for goal in scene.forks[0].endings.values():
        scene.find(goal, lambda request, model: False)
    for _ in range(12):
        request = json_request(random)
        assert_is_a_model(scene, request, router.decide(**request))


@pytest.mark.parametrize("seed", SEEDS)
def test_each_real_decision_of_a_plain_business_rules_file_is_a_model(seed):
    random = Random(seed)
    leaves = [generated.conditions(random, 0) for _ in range(4)]
    rules = [
        {"conditions": {"all": [leaf]}, "actions": [{"name": f"a{n}"}]}
        for n, leaf in enumerate(leaves)
    ]
    for rule in rules:
        checked = ruleset([rule])
        scene, router = Inquiry(checked).scene("START"), Router(checked)
        for value in [*generated.JUNK[:-1], *generated.WORDS, 0, 2.5, False, ["A", "b"], {"a": 1}]:
            request = {"state": {rule["conditions"]["all"][0]["name"]: value}}
            assert_is_a_model(scene, request, router.decide(**request))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_change_that_a_request_shows_is_missing_from_a_decided_diff(seed):
    random = Random(seed)
    rules, sections = generated.rule_file(random)
    rules = rules[:6]
    others = [*rules[1:], generated.fork_rule(random) if random.random() < 0.3 else rules[0]]
    old, new = (ruleset(fork(each, **sections)) for each in (rules, others))
    comparison = compare(old, new)
    shown = {(Ending.of(change.old), Ending.of(change.new)) for change in comparison.changes}
    assert all(effect(change.old) != effect(change.new) for change in comparison.changes)
    routers = Router(old), Router(new)
    for _ in range(0 if comparison.undecided else 100):
        request = json_request(random)
        one, other = (router.decide(**request) for router in routers)
        assert effect(one) == effect(other) or (Ending.of(one), Ending.of(other)) in shown, request
