"""A rule set and a request in, a decision out."""

from turnout.engine.decision import Action, Branch, Decision, Outcome, Problem
from turnout.engine.explain import Explanation, Line
from turnout.engine.router import EngineName, Router, load
from turnout.engine.states import encode_state, plain_state
from turnout.engine.unknown import MASKED

__all__ = [
    "MASKED",
    "Action",
    "Branch",
    "Decision",
    "EngineName",
    "Explanation",
    "Line",
    "Outcome",
    "Problem",
    "Router",
    "encode_state",
    "load",
    "plain_state",
]
