"""Steps, classifications, queries and replay: the rest of a run's trace."""

import asyncio
import shutil
from datetime import UTC, datetime

import pytest
from msgspec import Raw

from tests.support.llm import FakeLLM
from tests.support.service import request
from turnout import InvalidRequest, LimitExceeded, NotFound
from turnout.app import AsyncService
from turnout.app.messages import (
    ClassifyRequest,
    GetRunRequest,
    ListRunsRequest,
    RecordStepRequest,
    ReplayRequest,
)
from turnout.classify import ClassifierSettings

PRIVATE = """\
inputs: {email: {type: string, sensitive: true}}
nodes: {START: greet, greet: END}
rules: [{id: known, at: START, when: '"@" in email', route: greet}]
"""


@pytest.fixture
def llm():
    with FakeLLM() as llm:
        yield llm


@pytest.fixture
def service(folder, serve, shipped_rules, llm):
    shutil.copytree(shipped_rules / "support", folder.root / "support")
    folder.write("1.0.0.yaml", PRIVATE, name="private")
    return serve(classifier=ClassifierSettings(llm_model="m", llm_url=llm.url))


def intake(amount, **fields):
    state = {"order": {"status": "paid", "amount": amount}}
    return request(state, ruleset="support", node="intake", **fields)


def intent(text="I want my money back", **fields):
    return ClassifyRequest(**{"ruleset": "support", "classifier": "intent", "text": text} | fields)


def test_a_run_holds_its_decisions_classifications_and_steps_in_order(service, llm):
    llm.answer("refund")
    service.decide(intake(900, run_id="r"))
    assert service.classify(intent(run_id="r")).label == "refund"
    step = RecordStepRequest(run_id="r", node="human_review", output=Raw(b'{"ok": true}'))
    step_id = service.record_step(step).step_id

    decision, classification, step = service.get_run(
        GetRunRequest(run_id="r", explain=True)
    ).records
    assert "order.amount 900 > params.auto_approve_cap 500" in decision["explanation"]
    assert (classification["label"], classification["status"]) == ("refund", "ok")
    assert (step["step_id"], step["output"], step["ruleset"]) == (step_id, {"ok": True}, "support")


@pytest.mark.parametrize("named", [{}, {"ruleset": "private"}])
def test_a_step_is_masked_by_its_runs_rules_on_any_replica(service, serve, tmp_path, named):
    service.decide(request({"email": "zoe@example.org"}, ruleset="private", run_id="r"))
    seen = Raw(b'{"email": "zoe@example.org", "n": 1}')
    serve().record_step(RecordStepRequest(run_id="r", node="greet", input=seen, **named))
    step = service.get_run(GetRunRequest(run_id="r")).records[-1]
    assert step["input"] == {"email": "[masked]", "n": 1}
    assert not any(b"zoe@" in file.read_bytes() for file in tmp_path.glob("traces.db*"))


def test_a_step_of_a_revoked_version_is_still_recorded(service, folder):
    digest = service.decide(intake(1, run_id="r")).digest
    folder.write("release.yaml", "live: 1.1.0\nrevoked: [1.0.0]", name="support")
    folder.reload(service, "support")
    step = RecordStepRequest(run_id="r", node="fulfill", ruleset="support", version=digest)
    service.record_step(step)
    assert service.get_run(GetRunRequest(run_id="r")).records[-1]["kind"] == "step"


@pytest.mark.parametrize(
    ("fields", "kind", "message"),
    [
        ({"run_id": ""}, InvalidRequest, "`run_id` is required"),
        ({"node": "a\nb"}, InvalidRequest, "control character"),
        ({"ruleset": "suport"}, NotFound, "did you mean"),
        ({"input": Raw(b"{")}, InvalidRequest, "`input` is not valid JSON"),
        ({"output": Raw(b"[" * 101 + b"]" * 101)}, LimitExceeded, "`output` nests"),
        ({"error": "\ud800"}, InvalidRequest, "lone surrogate"),
        ({"started_at": datetime(2025, 1, 1)}, InvalidRequest, "`started_at`.*offset"),
    ],
)
def test_a_bad_step_is_refused(service, fields, kind, message):
    with pytest.raises(kind, match=message):
        service.record_step(RecordStepRequest(**{"run_id": "r", "node": "n"} | fields))


@pytest.mark.parametrize(
    ("fields", "kind", "message"),
    [
        ({"classifier": "intnet"}, InvalidRequest, "did you mean `intent`"),
        ({"version": "sha256:" + "0" * 64}, NotFound, "has no version"),
        ({"text": "\ud800"}, InvalidRequest, "lone surrogate"),
        ({"text": "x" * 100_001}, LimitExceeded, "100,?000"),
    ],
)
def test_a_bad_classification_is_refused_before_any_model_is_called(
    service, llm, fields, kind, message
):
    with pytest.raises(kind, match=message):
        service.classify(intent(**fields))
    assert llm.requests == []


async def test_a_hung_model_holds_up_no_decision_and_its_timeout_is_traced(service, llm):
    service = AsyncService(service)
    llm.hang()
    waiting = asyncio.ensure_future(service.classify(intent(run_id="r"), 1.0))
    assert (await service.decide(intake(1))).node == "fulfill"
    assert not waiting.done()
    assert ((await waiting).label, waiting.result().status) == ("", "timeout")
    assert (await service.get_run(GetRunRequest(run_id="r"))).records[0]["status"] == "timeout"
    await service.close()


def test_runs_are_filtered_and_paged(service):
    for number, amount in enumerate((900, 1, 901, 902)):
        service.decide(intake(amount, run_id=f"r{number}"))
    first = service.list_runs(ListRunsRequest(rule="over-cap", page_size=2))
    rest = service.list_runs(ListRunsRequest(rule="over-cap", page_token=first.next_page_token))
    assert [run.run_id for run in first.runs + rest.runs] == ["r3", "r2", "r0"]
    assert service.list_runs(ListRunsRequest(since=datetime.now(UTC))).runs == []
    with pytest.raises(InvalidRequest, match="needs_input"):
        service.list_runs(ListRunsRequest(outcome="stuck"))
    with pytest.raises(NotFound):
        service.get_run(GetRunRequest(run_id="r9"))


async def test_a_replay_takes_a_version_or_a_files_text(service, shipped_rules):
    service.decide_batch([intake(amount) for amount in (100, 300, 400, 900)])
    *_, last = service.replay(ReplayRequest(ruleset="support", against="1.1.0"))
    assert (last.report.total, last.report.changed) == (4, 2)

    source = (shipped_rules / "support" / "1.0.0.yaml").read_text().replace("p: 500", "p: 350")
    service = AsyncService(service)
    events = [
        each async for each in service.replay(ReplayRequest(ruleset="support", source=source))
    ]
    assert events[-1].report.changed == 1
    await service.close()


def test_a_replay_cannot_name_a_file(service, shipped_rules):
    for file in (shipped_rules / "support" / "1.1.0.yaml", "1.1.0.yaml", "../support/1.1.0"):
        with pytest.raises(NotFound, match="has no version"):
            next(service.replay(ReplayRequest(ruleset="support", against=str(file))))


@pytest.mark.parametrize("given", [{}, {"against": "1.1.0", "source": "x"}, {"source": "rules: ["}])
def test_a_replay_needs_exactly_one_sound_candidate(service, given):
    with pytest.raises(InvalidRequest):
        next(service.replay(ReplayRequest(ruleset="support", **given)))


def test_a_step_without_a_version_is_masked_by_its_runs_and_not_by_the_live_one(folder, serve):
    folder.write("1.yaml", PRIVATE.replace("sensitive: true", "sensitive: false"))
    folder.write("2-rc.yaml", PRIVATE)
    service = serve()
    service.decide(request({"email": "a@b"}, version="2-rc", run_id="r"))
    seen = Raw(b'{"email": "a@b"}')
    service.record_step(RecordStepRequest(run_id="r", node="greet", ruleset="pay", input=seen))
    assert service.get_run(GetRunRequest(run_id="r")).records[-1]["input"] == {"email": "[masked]"}


def test_a_replica_that_did_not_see_the_run_stores_no_copy_of_a_sensitive_value(service, serve):
    service.decide(request({"email": "zoe@example.org"}, ruleset="private", run_id="r"))
    sent = Raw(b'{"to": "zoe@example.org", "ok": true, "tries": 2}')
    serve().record_step(RecordStepRequest(run_id="r", node="greet", output=sent))
    step = service.get_run(GetRunRequest(run_id="r")).records[-1]
    assert step["output"] == {"to": "[masked]", "ok": True, "tries": 2}
