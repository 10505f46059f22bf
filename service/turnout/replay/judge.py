"""Makes one recorded decision again, and says how the answer differs."""

from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET, Struct

from turnout.engine import Decision, Router
from turnout.errors import InvalidRequest
from turnout.replay.answers import (
    ASKS,
    Likeness,
    fields,
    likeness,
    masked_fields,
    plainly_different,
    plainly_same,
    target,
)
from turnout.replay.history import History
from turnout.replay.labels import RunLabels
from turnout.replay.report import Cause, Change, ChangeKind, Difference
from turnout.traces import MASK, DecisionRecord, Masker, restored, state_of

REFUSED = "invalid_request"
SHOWN_BYTES = 500


class Shift(NamedTuple):
    """What the changes of one transition have in common."""

    node: str
    kind: ChangeKind
    old: str
    new: str
    old_rule: str
    new_rule: str


class Changed(Struct, gc=False):
    shift: Shift
    record: DecisionRecord
    answer: Decision | str  # or why the candidate refuses the request


class Undecidable(Struct, gc=False):
    cause: Cause
    name: str


class Reattributed:
    """The answer is the same, and a rule of another id gives it."""


Verdict = Changed | Undecidable | Reattributed | None


class Judge:
    def __init__(self, router: Router, history: History) -> None:
        self._decide = router.decide
        self._max_steps = router.ruleset.max_steps
        self._read_path = set(filter(router.reads_path, router.ruleset.nodes))
        self._masker = Masker(router.ruleset)
        self._history = history

    def verdict(self, record: DecisionRecord, labels: RunLabels) -> Verdict:
        """None means that nothing changes."""
        if record.masked and self._history.decides_alike(record):
            return None
        try:
            answer = self._answer(record, labels)
        except InvalidRequest as refusal:
            old = target(record, record.next_node)
            shift = Shift(record.node, "route", old, REFUSED, record.rule, "")
            return Changed(shift, record, str(refusal))
        if not plainly_same(record, answer) and (verdict := self._compare(record, answer)):
            return verdict
        return None if answer.rule == record.rule else Reattributed()

    def _answer(self, record: DecisionRecord, recorded: RunLabels) -> Decision:
        state, path, now = state_of(record), record.path, record.now or record.time
        if path and len(path) < self._max_steps and record.node not in self._read_path:
            path = None  # it was checked when it was recorded, and checking it again is slow
        labels = recorded.of(record) if record.labels else {}
        answer = self._decide(state, record.node, path, labels, now)
        while answer.outcome is ASKS:
            label = recorded.for_text(answer.classifier, answer.text)
            if not label or record.outcome is ASKS:
                break
            labels = {**labels, answer.classifier: label}
            answer = self._decide(state, record.node, path, labels, now)
        return answer

    def _compare(self, record: DecisionRecord, answer: Decision) -> Verdict:
        for problem in answer.problems:
            if problem.got == "masked":
                return Undecidable("masked_value", problem.path)
        if record.problems and (passed_on := masked_fields(answer)):
            # The value that was refused may be the one that now passes unseen.
            return Undecidable("masked_value", passed_on[0])
        if answer.outcome is ASKS and record.outcome is not answer.outcome:
            return Undecidable("unrecorded_label", answer.classifier)
        old, new = target(record, record.next_node), target(answer, answer.node)
        if old != new or record.outcome is not answer.outcome:
            shift = Shift(record.node, "route", old, new, record.rule, answer.rule)
            return Changed(shift, record, answer)
        compared = None if plainly_different(record, answer) else _likenesses(record, answer)
        if compared is None or Likeness.DIFFERENT in compared.values():
            shift = Shift(record.node, "effects", old, new, record.rule, answer.rule)
            return Changed(shift, record, answer)
        hidden = [name for name, found in compared.items() if found is Likeness.HIDDEN]
        if hidden and not self._history.returns_alike(record, answer.fired):
            return Undecidable("masked_value", hidden[0])
        return None

    def describe(self, changed: Changed, hypothetical: bool) -> Change:
        record = changed.record
        return Change(
            record.run_id,
            record.decision_id,
            msgspec.to_builtins(record.time),
            record.version,
            *changed.shift,
            hypothetical,
            self._differences(record, changed.answer),
        )

    def _differences(self, record: DecisionRecord, answer: Decision | str) -> list[Difference]:
        if isinstance(answer, str):
            return [Difference("error", new=answer)]
        compared = _likenesses(record, answer)
        names = [name for name, found in compared.items() if found is Likeness.DIFFERENT]
        if not names:
            return []
        # The candidate may call a value sensitive that was recorded in the clear.
        stored = self._masker.decision(
            answer, record.state, record.node, None, {}, "", None, record.time
        )
        old, new, clear = fields(record), fields(stored), fields(answer)
        # Any old value may come from it, by a rule that the candidate no longer has.
        hides_more = any(p[0] == "state" and p not in record.masked for p in stored.masked)
        old |= {name: MASK for name in old if hides_more or new.get(name) != clear.get(name)}
        return [Difference(name, _shown(old, name), _shown(new, name)) for name in names]


def _likenesses(record: DecisionRecord, answer: Decision) -> dict[str, Likeness]:
    old, new = fields(restored(record) if record.masked else record), fields(answer)
    return {name: likeness(old.get(name, UNSET), new.get(name, UNSET)) for name in old | new}


def _shown(values: dict[str, Any], name: str) -> Any:
    if name not in values:
        return UNSET
    text = msgspec.json.encode(values[name])
    if len(text) <= SHOWN_BYTES:
        return values[name]
    return text[:SHOWN_BYTES].decode(errors="ignore") + "..."
