"""The engines agree on every field of every decision. TURNOUT_CASES=100000 makes it a long run."""

import os

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine import generated
from tests.engine.helpers import ENGINES, fork, ruleset
from turnout.engine import Router

REQUESTS_PER_FILE = 10
CASES = int(os.environ.get("TURNOUT_CASES", 3_000))


@settings(max_examples=CASES // REQUESTS_PER_FILE)
@given(st.randoms(use_true_random=True))
def test_the_engines_agree(random):
    rules, sections = generated.rule_file(random)
    checked = ruleset(fork(rules, **sections))
    reference, *others = (Router(checked, engine) for engine in ENGINES)
    for _ in range(REQUESTS_PER_FILE):
        request = generated.request(random)
        # As JSON, so that 1, 1.0 and true stay apart.
        expected = msgspec.json.encode(reference.decide(**request, explain=True))
        for other in others:
            actual = msgspec.json.encode(other.decide(**request, explain=True))
            assert actual == expected, (rules, request)
