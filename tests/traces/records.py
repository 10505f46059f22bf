"""Records for the tests: made up, or decided by real rules."""

import time
from datetime import UTC, datetime, timedelta

from msgspec import Raw, json

from turnout.engine import Outcome, Router
from turnout.language import parse
from turnout.traces import (
    ClassificationRecord,
    DecisionRecord,
    Masker,
    RulesRecord,
    RunFilter,
    StepRecord,
    new_id,
)

NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)
VERSION = {"ruleset": "shop", "version": "1.0.0", "digest": "sha256:00"}


def at(seconds):
    return NOON + timedelta(seconds=seconds)


def decision(run_id="run", seconds=0, state=b"{}", **fields):
    usual = {"decision_id": new_id(), "node": "START", "outcome": Outcome.ROUTED, "next_node": "a"}
    fields = VERSION | usual | fields
    return DecisionRecord(run_id=run_id, time=at(seconds), state=Raw(state), **fields)


def step(run_id="run", seconds=0, **fields):
    fields = {"step_id": new_id(), "node": "a", "ruleset": "shop"} | fields
    return StepRecord(run_id=run_id, time=at(seconds), **fields)


def classification(run_id="run", seconds=0, **fields):
    usual = {"classifier": "intent", "text": "hello", "status": "ok", "label": "refund"}
    fields = VERSION | usual | {"classification_id": new_id()} | fields
    return ClassificationRecord(run_id=run_id, time=at(seconds), **fields)


def everything(store):
    return list(store.records(RunFilter()))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class Rules:
    def __init__(self, source="nodes: {START: END}\nrules: []"):
        ruleset = parse(source.encode(), name="shop", version="1.0.0", file="1.0.0.yaml")
        self.router = Router(ruleset)
        self.masker = Masker(ruleset)
        self.archived = RulesRecord("shop", "1.0.0", ruleset.digest, source)

    def record(self, state, node="START", run_id="run", seconds=0, labels=None):
        """`answer` is left as the caller would get it."""
        raw = state if isinstance(state, bytes) else json.encode(state)
        labels, now = labels or {}, at(seconds)
        self.answer = self.router.decide(json.decode(raw), node, labels=labels, now=now)
        self.answer.run_id, self.answer.decision_id = run_id, new_id()
        return self.masker.decision(self.answer, raw, node, None, labels, "", None, now)
