"""The whole service, for callers that may block. `AsyncService` is the same for an event loop."""

import os
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from datetime import datetime
from typing import Self

import msgspec

from turnout.app import messages
from turnout.app.checks import check_batch, check_identifiers, check_required, read_time, utf8
from turnout.app.classifying import Classifying
from turnout.app.deciding import Round, or_raise
from turnout.app.inventory import rule_set_info
from turnout.app.observer import Observer
from turnout.app.rules import Rules
from turnout.app.settings import Settings
from turnout.app.steps import Steps
from turnout.catalog.courtesy import giving_way
from turnout.classify import Classifiers
from turnout.engine import Decision, Outcome
from turnout.errors import InvalidRequest, TurnoutError
from turnout.language import RuleError, RuleSet, describe, digest_of, lint, parse
from turnout.replay import Progress, Replays, Report
from turnout.traces import Recorder, RunFilter, open_store, timeline

DEFAULT_PAGE_SIZE = 50
DRAFT = "draft"  # the label of a file that came as text


class Service:
    """Safe to share between threads. An answer is given only once its trace is committed."""

    def __init__(self, settings: Settings, observer: Observer | None = None) -> None:
        """Loads the rules, and raises with the errors if a rule set has nothing to serve."""
        self.observer = observer or Observer()
        self._settings = settings
        self._process = os.getpid()
        self._fork_lock = threading.Lock()
        with ExitStack() as parts:
            self.store = parts.enter_context(open_store(settings.store))
            self.recorder = Recorder(self.store, settings.spool, settings.retention)
            parts.callback(self.recorder.close)
            self.rules = Rules(settings, self.store, self.recorder, self.observer)
            parts.callback(self.rules.close)
            self.catalog = self.rules.catalog
            self.classifying = self._start_classifying()
            parts.callback(lambda: self.classifying.close())
            self.steps = Steps(self.catalog, self.store, self.recorder)
            self.replays = Replays(settings.store)
            self._parts = parts.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._survive_fork()
        self._parts.close()

    def decide(self, request: messages.DecideRequest) -> Decision:
        decisions = self.new_round()
        decision = or_raise(decisions.answer(request, True))
        self._commit(decisions)
        return decision

    def decide_batch(
        self, requests: Sequence[messages.DecideRequest]
    ) -> list[Decision | TurnoutError]:
        """One commit for all. A bad request gets its error in place of a decision."""
        check_batch(requests)
        decisions = self.new_round()
        answers = [decisions.answer(request, True) for request in requests]
        self._commit(decisions)
        return answers

    def try_decide(self, request: messages.DecideRequest) -> Decision:
        """As `decide`, but nothing is recorded or counted."""
        return or_raise(self.new_round().answer(request, True))

    def classify(
        self, request: messages.ClassifyRequest, timeout: float | None = None
    ) -> messages.ClassifyResponse:
        return self.submit_classification(request, timeout).result()

    def submit_classification(
        self, request: messages.ClassifyRequest, timeout: float | None
    ) -> Future[messages.ClassifyResponse]:
        self._survive_fork()
        return self.classifying.submit(request, timeout)

    def record_step(self, request: messages.RecordStepRequest) -> messages.RecordStepResponse:
        record = self.steps.record_of(request, True)
        self.recorder.write([record])
        return messages.RecordStepResponse(record.step_id)

    def get_run(self, request: messages.GetRunRequest) -> messages.GetRunResponse:
        check_required(run_id=request.run_id)
        events = timeline(self.store, request.run_id, explain=request.explain)
        # By way of JSON, so that they are plain values, as a remote caller gets them.
        records = msgspec.json.decode(msgspec.json.encode([each.as_json() for each in events]))
        return messages.GetRunResponse(run_id=request.run_id, records=records)

    def list_runs(self, request: messages.ListRunsRequest) -> messages.ListRunsResponse:
        names = {"ruleset": request.ruleset, "node": request.node, "rule": request.rule}
        check_identifiers(**names)
        if request.outcome not in ("", *Outcome):
            raise InvalidRequest(f"`outcome` must be one of {', '.join(Outcome)}")
        since, until = read_time(request.since, "since"), read_time(request.until, "until")
        wanted = RunFilter(**names, outcome=request.outcome, since=since, until=until)
        page = self.store.runs(wanted, request.page_size or DEFAULT_PAGE_SIZE, request.page_token)
        return messages.ListRunsResponse(runs=page.runs, next_page_token=page.next_page_token)

    def replay(self, request: messages.ReplayRequest) -> Generator[messages.ReplayResponse]:
        """Progress, then the report. Closing the generator ends the replay."""
        with closing(self.replays.run_blocking(*self.replay_arguments(request))) as events:
            yield from map(replay_response, events)

    def replay_arguments(
        self, request: messages.ReplayRequest
    ) -> tuple[RuleSet, datetime | None, datetime | None]:
        check_required(ruleset=request.ruleset)
        if bool(request.against) == bool(request.source):
            raise InvalidRequest("give either a version in `against` or a rule file in `source`")
        since, until = read_time(request.since, "since"), read_time(request.until, "until")
        if request.against:
            return self.ruleset(request.ruleset, request.against), since, until
        source = utf8(request.source, "source")
        try:
            with giving_way(source):
                return parse(source, name=request.ruleset, version=DRAFT, file=DRAFT), since, until
        except RuleError as error:
            raise InvalidRequest(str(error)) from None

    def list_rule_sets(self) -> messages.ListRuleSetsResponse:
        shelves = self.catalog.shelves
        return messages.ListRuleSetsResponse(
            [rule_set_info(name, shelves[name]) for name in sorted(shelves)]
        )

    def describe_rule_set(
        self, request: messages.DescribeRuleSetRequest
    ) -> messages.DescribeRuleSetResponse:
        ruleset = self.ruleset(request.ruleset, request.version)
        return messages.DescribeRuleSetResponse(
            name=ruleset.name,
            version=ruleset.version,
            digest=ruleset.digest,
            description=describe(ruleset),
        )

    def check_rule_set(
        self, request: messages.CheckRuleSetRequest
    ) -> messages.CheckRuleSetResponse:
        """Put a file through everything that a new version goes through. Nothing is kept."""
        check_identifiers(ruleset=request.ruleset, version=request.version)
        source = utf8(request.source, "source")
        name, label = request.ruleset or "rules", request.version or DRAFT
        try:
            version = self.rules.gates.admit(source, name, label, f"{name}/{label}.yaml")
            ok, findings = True, lint(version.ruleset)
        except RuleError as error:
            ok, findings = False, error.diagnostics
        return messages.CheckRuleSetResponse(ok=ok, digest=digest_of(source), findings=findings)

    def ruleset(self, name: str, version: str = "") -> RuleSet:
        """The live version, or one by label or digest: archived or revoked too."""
        check_required(ruleset=name)
        check_identifiers(version=version)
        return self.catalog.find(name, version).ruleset

    def new_round(self) -> Round:
        self._survive_fork()
        return Round(self.catalog)

    def _survive_fork(self) -> None:
        """A server that loads its app and then forks its workers leaves our threads behind."""
        if self._process != os.getpid():
            with self._fork_lock:
                if self._process != os.getpid():
                    self.rules.after_fork()
                    self.classifying = self._start_classifying()
                    self._process = os.getpid()

    def _start_classifying(self) -> Classifying:
        classifiers = Classifiers(self._settings.classifier, self.store)
        return Classifying(classifiers, self.catalog, self.recorder, self.observer)

    def _commit(self, decisions: Round) -> None:
        if decisions.records:
            self.recorder.write(decisions.records)
            self.observer.decided(decisions.records)


def replay_response(event: Progress | Report) -> messages.ReplayResponse:
    if isinstance(event, Report):
        return messages.ReplayResponse(report=event)
    return messages.ReplayResponse(progress=event)
