"""Compares a recorded answer with the candidate's, where either may hold masked values."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any

import msgspec

from turnout.engine import MASKED, Decision, Outcome
from turnout.traces import DecisionRecord

Answer = DecisionRecord | Decision

# Python 3.11 takes as long to look a member up on its enum as to call a function.
ROUTED = Outcome.ROUTED
ASKS = Outcome.NEEDS_CLASSIFICATION

_encode = msgspec.json.Encoder().encode


class Likeness(IntEnum):
    """Ordered so that the likeness of a whole is the greatest among its parts."""

    SAME = 0
    HIDDEN = 1  # alike as far as masks let one see
    DIFFERENT = 2


def target(answer: Answer, next_node: str) -> str:
    """Where an answer sends the run, or why it sends it nowhere."""
    if answer.outcome is ROUTED:
        return next_node
    if answer.outcome is Outcome.FAN_OUT:
        branches = ", ".join(dict.fromkeys(branch.node for branch in answer.branches))
        return f"[{branches}] then {next_node}"
    return answer.outcome.value


def plainly_same(old: DecisionRecord, new: Decision) -> bool:
    """A quick test that settles nearly every decision. False means: look closer."""
    if old.outcome is not new.outcome or old.next_node != new.node:
        return False
    if old.outcome is ROUTED and not (old.output or new.output or old.actions or new.actions):
        return True
    if old.masked or plainly_different(old, new):
        return False
    # As JSON, since Python holds True equal to 1.
    return _encode(_data(old)) == _encode(_data(new))


def plainly_different(old: DecisionRecord, new: Decision) -> bool:
    """As quick, for answers with one target. False means: look closer."""
    return not old.masked and (old.output != new.output or old.actions != new.actions)


def _data(answer: Answer) -> tuple[Any, ...]:
    return (
        answer.output,
        answer.actions,
        answer.branches,
        answer.missing,
        answer.problems,
        answer.classifier,
        answer.text,
    )


def fields(answer: Answer) -> dict[str, Any]:
    """All that a caller acts on besides the target, by the name that a report gives it."""
    asks = answer.outcome is ASKS
    whole = {
        "actions": [{"name": each.name, "params": each.params} for each in answer.actions],
        "branches": [{"node": each.node, "payload": each.payload} for each in answer.branches],
        "missing": answer.missing,
        "problems": [problem.path for problem in answer.problems],
        "classifier": asks and answer.classifier,
        "text": asks and answer.text,
    }
    output = {f"output.{key}": value for key, value in answer.output.items()}
    return output | {name: value for name, value in whole.items() if value}


def masked_fields(answer: Answer) -> list[str]:
    return [
        name for name, each in fields(answer).items() if likeness(each, each) is Likeness.HIDDEN
    ]


def likeness(old: Any, new: Any) -> Likeness:
    if old is msgspec.UNSET or new is msgspec.UNSET:
        return Likeness.DIFFERENT
    if old is MASKED or new is MASKED:
        return Likeness.HIDDEN
    if type(old) is dict and type(new) is dict and old.keys() == new.keys():
        return _of_parts((value, new[key]) for key, value in old.items())
    if type(old) is list and type(new) is list and len(old) == len(new):
        return _of_parts(zip(old, new, strict=True))
    same = old == new and (type(old) is bool) == (type(new) is bool)
    return Likeness.SAME if same else Likeness.DIFFERENT


def _of_parts(pairs: Iterable[tuple[Any, Any]]) -> Likeness:
    return max((likeness(old, new) for old, new in pairs), default=Likeness.SAME)
