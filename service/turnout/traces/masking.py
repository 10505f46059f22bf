"""Builds records with everything masked that must not reach a store, and reads them back."""

from collections import OrderedDict
from datetime import datetime
from typing import Any, TypeVar

from msgspec import Raw, convert, json
from msgspec.structs import replace

from turnout.engine import MASKED
from turnout.engine.decision import Action, Branch, Decision, Problem
from turnout.language.model import RuleSet
from turnout.traces.answers import AnswerOrigins, reads_secret
from turnout.traces.origins import Flow, Keys, overlap
from turnout.traces.records import (
    MASK,
    ClassificationRecord,
    DecisionRecord,
    RunRecord,
    StepRecord,
    encode,
)
from turnout.traces.redaction import SOUGHT_IN_TEXT, Redaction, keep_only, value_at
from turnout.traces.secrets import may_hold_secret, without_secrets

R = TypeVar("R", bound=RunRecord)

# These bound the masked values that are kept in memory for a run's later records.
RUNS_KEPT = 256
LONGEST_KEPT = 4096

_ANSWER_TYPES: dict[str, Any] = {
    "output": dict[str, Any],
    "actions": list[Action],
    "branches": list[Branch],
    "missing": list[str],
    "problems": list[Problem],
    "text": str,
}


class Masker:
    """Masks by one version's declarations, or with no rule set by key names alone."""

    def __init__(self, ruleset: RuleSet | None) -> None:
        self._answers = AnswerOrigins(ruleset) if ruleset else None
        self._name = ruleset.name if ruleset else ""
        inputs = list(ruleset.inputs.values()) if ruleset else []
        # Sorted, so that every process masks a state in the same way.
        self._sensitive = sorted(self._answers.sensitive(), key=str) if self._answers else []
        self._sensitive_names = {_last_name(keys) for keys in self._sensitive}
        inputs_only = ruleset is not None and ruleset.records_inputs_only
        self._declared = None
        if inputs_only and self._answers:
            self._declared = [*(each.keys for each in inputs), *self._answers.looked_up()]
        self.has_declarations = inputs_only or bool(self._sensitive)
        # Steps and classified texts come without the state, and may quote what it held.
        self._values_by_run: OrderedDict[str, list[str]] = OrderedDict()

    def decision(
        self,
        decision: Decision,
        state_json: bytes | Raw,
        node: str,
        path: list[str] | None,
        labels: dict[str, str],
        requested_version: str,
        now: datetime | None,
        time: datetime,
    ) -> DecisionRecord:
        """The record shares the decision's values: commit it before the caller can change them."""
        record = DecisionRecord(
            decision.run_id,
            decision.decision_id,
            time,
            self._name,
            decision.version,
            decision.digest,
            node,
            Raw(state_json),
            decision.outcome,
            decision.node,
            decision.rule,
            decision.fired,
            decision.output,
            decision.actions,
            decision.branches,
            decision.missing,
            decision.problems,
            decision.classifier,
            decision.text,
            requested_version,
            path,
            labels,
            now,
        )
        effects = record.output or record.actions or record.branches
        suspect = may_hold_secret(state_json) or (
            effects and may_hold_secret(encode((record.output, record.actions, record.branches)))
        )
        if suspect or self.has_declarations:
            return self._masked_decision(record, bool(suspect))
        return record

    def classification(self, record: ClassificationRecord) -> ClassificationRecord:
        known = self._values_by_run.get(record.run_id)
        redaction = Redaction({"text": record.text}, known or ())
        redaction.mask_secrets()
        redaction.mask_copies()
        # In a run that this process has not seen, there is nothing to check the text against.
        if self.reads_sensitive(record.classifier) or (self._sensitive and known is None):
            redaction.mask(("text",))
        return _edited(record, redaction)

    def reads_sensitive(self, classifier: str) -> bool:
        text = self._answers.of_text(classifier) if self._answers else Flow()
        return reads_secret(text) or overlap(text, frozenset(self._sensitive))

    def step(self, record: StepRecord) -> StepRecord:
        known = self._values_by_run.get(record.run_id)
        if not (
            known
            or record.error
            or self.has_declarations
            or may_hold_secret(record.input)
            or may_hold_secret(record.output)
        ):
            return record
        redaction = Redaction(_plain_fields(record, "input", "output"), known or ())
        # A step's data need not be shaped like the state, so sensitive inputs go by their names.
        redaction.mask_secrets(self._sensitive_names)
        if self._declared is not None:
            for field, value in redaction.fields.items():
                redaction.fields[field] = keep_only(value, self._declared)
        if self._sensitive and known is None and not redaction.values:
            # Another process decided this run, so there is nothing to check the step against.
            redaction.mask_possible_copies()
            return replace(_edited(record, redaction), error=record.error and MASK)
        redaction.mask_copies()
        error = without_secrets(record.error, redaction.sought())
        return replace(_edited(record, redaction), error=error)

    def _masked_decision(self, record: DecisionRecord, suspect: bool) -> DecisionRecord:
        # The state is always encoded anew: a duplicate key may hide a value from the parser.
        given = (field for field in _ANSWER_TYPES if getattr(record, field))
        redaction = Redaction(_plain_fields(record, "state", *given))
        for keys in self._sensitive:
            redaction.mask_path("state", keys)
        if suspect:
            redaction.mask_secrets()
        redaction.mask_copies()
        if self._answers is not None:
            hidden = [place[1:] for place in redaction.places() if place[0] == "state"]
            for place in self._answers.computed_from(hidden, record):
                redaction.mask(place)
            if self._declared is not None:
                # What a rule returned is in the record anyway, and replay needs it to agree.
                kept = [*self._declared, *self._answers.passed_through(record)]
                redaction.fields["state"] = keep_only(redaction.fields["state"], kept)
        self._remember(record.run_id, redaction.sought())
        return _edited(record, redaction)

    def _remember(self, run_id: str, values: list[str]) -> None:
        earlier = self._values_by_run.pop(run_id, [])
        short = dict.fromkeys(text for text in (*values, *earlier) if len(text) <= LONGEST_KEPT)
        self._values_by_run[run_id] = list(short)[:SOUGHT_IN_TEXT]
        if len(self._values_by_run) > RUNS_KEPT:
            self._values_by_run.popitem(last=False)


def without_data(record: StepRecord) -> StepRecord:
    """For a step of which it is not known what is sensitive."""
    redaction = Redaction(_plain_fields(record, "input", "output"))
    for field in [field for field, value in redaction.fields.items() if value is not None]:
        redaction.mask((field,))
    return replace(_edited(record, redaction), error=record.error and MASK)


def masked_again(record: R) -> R:
    """A record from a file, with its masks checked and any secret-named key masked."""
    names = (*_ANSWER_TYPES, "state", "input")
    redaction = Redaction(_plain_fields(record, *(name for name in names if hasattr(record, name))))
    redaction.adopt(record.masked)
    redaction.mask_secrets()
    redaction.mask_copies()
    return record if redaction.places() == record.masked else _edited(record, redaction)


def state_of(record: DecisionRecord) -> dict[str, Any]:
    """The recorded state, with the engine's `MASKED` wherever a value was masked."""
    state: dict[str, Any] = json.decode(record.state)
    for place in record.masked:
        if place[0] == "state":
            value_at(state, place[1:-1])[place[-1]] = MASKED
    return state


def restored(record: DecisionRecord) -> DecisionRecord:
    """A copy with `MASKED` in the answer's masked places. For the state there is `state_of`."""
    places = [place for place in record.masked if place[0] != "state"]
    fields = _plain_fields(record, *{str(place[0]) for place in places})
    for place in places:
        value_at(fields, place[:-1])[place[-1]] = MASKED
    if "actions" in fields:
        fields["actions"] = [Action(**action) for action in fields["actions"]]
    if "branches" in fields:
        fields["branches"] = [Branch(**branch) for branch in fields["branches"]]
    if "problems" in fields:
        fields["problems"] = [Problem(**problem) for problem in fields["problems"]]
    return replace(record, **fields)


def _last_name(keys: Keys) -> str:
    return next(key for key in reversed(keys) if key is not None)


def _plain_fields(record: RunRecord, *names: str) -> dict[str, Any]:
    """A deep copy of some fields, as plain JSON values."""
    fields: dict[str, Any] = json.decode(encode({name: getattr(record, name) for name in names}))
    return fields


def _edited(record: R, redaction: Redaction) -> R:
    fields = {
        name: Raw(encode(value))
        if isinstance(getattr(record, name), Raw)
        else convert(value, _ANSWER_TYPES[name])
        for name, value in redaction.fields.items()
    }
    return replace(record, **fields, masked=redaction.places())
