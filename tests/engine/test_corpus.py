"""The corpus states what a decision means. Every engine is held to it."""

from pathlib import Path

import msgspec
import pytest
import yaml

from tests.engine.helpers import every_engine, fork, router


def corpus(name):
    groups = yaml.safe_load((Path(__file__).parent / "corpus" / name).read_text("utf-8"))
    return pytest.mark.parametrize("group", groups, ids=[group["name"] for group in groups])


@every_engine
@corpus("conditions.yaml")
def test_a_condition_has_the_stated_verdict(group, engine):
    rule = {key: group[key] for key in ("when", "conditions") if key in group}
    sections = {key: group[key] for key in ("inputs", "params") if key in group}
    # Enough copies for the compiled engine to index them.
    rules = router(fork([{**rule, "route": "a"}] * 3, **sections), engine)
    for state, expected in group["cases"]:
        decision = rules.decide(state, now=group.get("now"), explain=True)
        problems = [[found.path, found.expected, found.got] for found in decision.problems]
        blocked = {"problems": problems} if problems else {"missing": decision.missing}
        assert {"a": True, "END": False, "": blocked}[decision.node] == expected, state


@every_engine
@corpus("decisions.yaml")
def test_a_decision_has_the_stated_fields(group, engine):
    rules = router(group["file"], engine)
    for case in group["cases"]:
        request = dict(case)
        expected = request.pop("expect")
        assert expected, "a case must expect something"
        decision = msgspec.to_builtins(rules.decide(**request, explain=True))
        assert {field: decision[field] for field in expected} == expected, request
