"""A plain file returns what the library's own `run_all` would call."""

from business_rules import run_all
from business_rules.operators import (
    BooleanType,
    NumericType,
    SelectMultipleType,
    SelectType,
    StringType,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.helpers import ENGINES, router

TEXTS = ["", "a", "A", "ab", "b a", "É", "é", None]
NUMBERS = [0, 1, 1.000001, 1.0000009, 1.0000011, 0.999999, -2.5, 2**53 + 1, float(2**53), True]
ELEMENTS = ["a", "A", "b", 1, 1.0, True, None]
LISTS = [[], ["a"], ["A", "b"], ["b", 1], [True, "a", "a"], [None]]

# Each variable's class, what the state may hold, and what a rule may compare it with.
VARIABLES = {
    "text": (StringType, TEXTS, TEXTS),
    "number": (NumericType, NUMBERS, NUMBERS[:-1]),
    "flag": (BooleanType, [True, False], [True, False, None]),
    "select": (SelectType, LISTS, ELEMENTS),
    "multiple": (SelectMultipleType, LISTS, LISTS),
}
PATTERNS = ["^a", r"\bA$", "(?i)é", r"\w\s", ""]


@st.composite
def leaves(draw):
    name = draw(st.sampled_from(list(VARIABLES)))
    operator_class, _, values = VARIABLES[name]
    operator = draw(st.sampled_from(operator_class.get_all_operators()))["name"]
    value = draw(st.sampled_from(PATTERNS if operator == "matches_regex" else values))
    return {"name": name, "operator": operator, "value": value}


def groups(parts):
    joiners = st.sampled_from(["all", "any"])
    return st.builds(lambda key, of: {key: of}, joiners, st.lists(parts, min_size=1, max_size=3))


states = st.fixed_dictionaries({name: st.sampled_from(v[1]) for name, v in VARIABLES.items()})


class Variables:
    def __init__(self, state):
        for name, value in state.items():
            read = lambda value=value: value  # noqa: E731
            read.field_type = VARIABLES[name][0]
            setattr(self, name, read)


class Calls(list):
    def note(self, **params):
        self.append(("note", params))


@settings(max_examples=300)
@given(
    st.lists(st.recursive(leaves(), groups, max_leaves=4), min_size=1, max_size=12),
    st.lists(states, min_size=3, max_size=3),
)
def test_a_plain_file_returns_what_run_all_would_call(trees, states):
    file = [
        {"conditions": tree, "actions": [{"name": "note", "params": {"number": number}}]}
        for number, tree in enumerate(trees)
    ]
    routers = [router(file, engine) for engine in ENGINES]
    for state in states:
        run_all(file, Variables(state), calls := Calls())
        for rules in routers:
            decision = rules.decide(state)
            assert decision.node == "END"
            assert [(action.name, action.params) for action in decision.actions] == calls
