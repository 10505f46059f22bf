"""Decisions, their traces and their limits, the same from a thread and from an event loop."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from msgspec import Raw

from tests.support.service import cap_of, capped, request
from turnout import InvalidRequest, LimitExceeded, NotFound, Unavailable, limits
from turnout.app import AsyncService, Observer
from turnout.app.messages import DecideRequest, GetRunRequest, ListRunsRequest

CLOCK = """\
nodes: {START: END}
rules: [{id: tell, at: START, output: {now: = now()}}]
"""


class Awaited:
    """An AsyncService, called as if it were a Service."""

    def __init__(self, service, runner):
        self._service, self._runner = service, runner

    def __getattr__(self, name):
        return lambda *arguments: self._runner.run(getattr(self._service, name)(*arguments))


@pytest.fixture(params=["blocking", "async"])
def service(request, folder, serve):
    folder.write("1.0.0.yaml", capped(100))
    folder.write("1.0.0.yaml", CLOCK, name="clock")
    if request.param == "blocking":
        yield serve()
        return
    with asyncio.Runner() as runner:
        service = Awaited(AsyncService(serve()), runner)
        yield service
        service.close()


def records(service, run_id):
    return service.get_run(GetRunRequest(run_id=run_id)).records


def raw(state_json, **fields):
    return DecideRequest(ruleset="pay", state_json=state_json, **fields)


def nested(depth):
    return '{"amount": 1, "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


def test_an_answered_decision_is_in_the_store_with_its_exact_state(service):
    decision = service.decide(request({"amount": 300, "id": 9007199254740993}))
    (record,) = records(service, decision.run_id)
    assert (record["decision_id"], record["rule"]) == (decision.decision_id, "over-cap")
    assert record["state"] == {"amount": 300, "id": 9007199254740993}


def test_a_retry_stores_one_trace_even_without_a_run_id(service):
    first, second = (service.decide(request(decision_id="d-1")) for _ in range(2))
    assert first == second
    assert len(records(service, first.run_id)) == 1


def test_now_is_the_requests_or_else_the_clocks(service):
    given = service.decide(request(ruleset="clock", now="2025-01-31T09:00:00Z"))
    assert datetime.fromisoformat(given.output["now"]) == datetime(2025, 1, 31, 9, tzinfo=UTC)
    before = datetime.now(UTC)
    filled = service.decide(request(ruleset="clock"))
    assert before <= datetime.fromisoformat(filled.output["now"]) <= datetime.now(UTC)


def test_no_state_is_an_empty_one(service):
    assert service.decide(DecideRequest(ruleset="pay")).missing == ["amount"]


def test_a_try_is_explained_and_leaves_no_trace(service):
    assert "over-cap" in service.try_decide(request(explain=True)).explanation
    assert service.list_runs(ListRunsRequest()).runs == []


BAD_REQUESTS = [
    (request(ruleset=""), InvalidRequest, "`ruleset` is required"),
    (request(ruleset="pey"), NotFound, "did you mean `pay`"),
    (request(node="aprove"), InvalidRequest, "did you mean `approve`"),
    (request(labels={"intent": "x"}), InvalidRequest, "unknown classifier"),
    (request(now="yesterday"), InvalidRequest, "RFC 3339"),
    (request(now="2025-01-01T09:00:00"), InvalidRequest, "with an offset"),
    (raw("{"), InvalidRequest, "not valid JSON"),
    (raw('{"amount": NaN}'), InvalidRequest, "JSON has no NaN"),
    (raw('{"amount": 1e999}'), InvalidRequest, "not valid JSON"),
    (raw('{"amount": ' + "9" * 5000 + "}"), InvalidRequest, "not valid JSON"),
    (raw('{"a": "\\ud800"}'), InvalidRequest, "not valid JSON"),
    (raw('{"a": "\ud800"}'), InvalidRequest, "lone surrogate"),
    (raw("", state=Raw(b'{"a": "\xff"}')), InvalidRequest, "(?i)utf-8"),
    (raw("[]"), InvalidRequest, "must be a JSON object"),
    (raw("{}", state=Raw(b"{}")), InvalidRequest, "not both"),
    (raw(nested(limits.STATE_DEPTH + 1)), LimitExceeded, "100 levels"),
    (raw(nested(200_000)), LimitExceeded, "100 levels"),
    (request(run_id="r" * 257), LimitExceeded, "`run_id`.*256"),
    (request(ruleset="r" * 100_000), LimitExceeded, "`ruleset`.*256"),
    (request(decision_id="a\0"), InvalidRequest, r"`decision_id`.*U\+0000"),
    (request(version="sha256:\0"), InvalidRequest, r"`version`.*U\+0000"),
    (request(version="sha256:\ud800"), InvalidRequest, "`version` holds a lone surrogate"),
    (request(ruleset="\0", version="sha256:" + "0" * 64), InvalidRequest, "`ruleset` holds"),
    (request(node="review", path=["\ud800", "review"]), InvalidRequest, "`path` holds a lone"),
    (request(labels={"\ud800": ""}), InvalidRequest, "`labels` holds a lone"),
]


def test_each_bad_request_is_refused_clearly(service):
    for bad, kind, message in BAD_REQUESTS:
        with pytest.raises(kind, match=message):
            service.decide(bad)
    assert service.list_runs(ListRunsRequest()).runs == []


def test_bad_items_of_a_batch_fail_alone(service):
    mixed = [each for bad, _, _ in BAD_REQUESTS for each in (bad, request(run_id="good"))]
    answers = service.decide_batch(mixed)
    assert [type(answer) for answer in answers[::2]] == [kind for _, kind, _ in BAD_REQUESTS]
    stored = [record["decision_id"] for record in records(service, "good")]
    assert stored == [answer.decision_id for answer in answers[1::2]]


@pytest.mark.parametrize(
    "at_a_limit",
    [
        raw(nested(limits.STATE_DEPTH)),
        request({"amount": 1, "text": "[" * 500 + "\0"}),
        request({"amount": 1, "history": [{"content": "é" * 1000}] * 400}),
        request({"amount": 1}, run_id="é\u00a0" * 128, decision_id="d" * 256),
    ],
)
def test_a_request_within_the_limits_is_decided_and_stored(service, at_a_limit):
    decision = service.decide(at_a_limit)
    assert decision.node == "approve"
    assert len(records(service, decision.run_id)) == 1


def test_oversized_states_and_batches_are_refused(service):
    half = "x" * (limits.REQUEST_BYTES // 2)
    with pytest.raises(LimitExceeded, match="16 MiB"):
        service.decide(request({"a": half, "b": half}))
    with pytest.raises(LimitExceeded, match="16 MiB"):
        service.decide_batch([request({"a": half})] * 2)
    with pytest.raises(LimitExceeded, match="1000 requests"):
        service.decide_batch([request()] * 1001)
    assert len(service.decide_batch([request()] * 1000)) == 1000
    assert service.decide_batch([]) == []


def test_the_observer_hears_of_committed_decisions_only(folder, serve, monkeypatch):
    class Commits(Observer):
        sizes = ()

        def decided(self, records):
            self.sizes += (len(records),)

    def full_disk(_):
        raise Unavailable("the disk is full")

    folder.write("1.0.0.yaml", capped(100))
    service = serve(commits := Commits())
    service.decide_batch([request(), raw("{"), request()])
    service.try_decide(request())
    monkeypatch.setattr(service.recorder, "write", full_disk)
    with pytest.raises(Unavailable):
        service.decide(request())
    assert commits.sizes == (2,)


def test_threads_share_one_service(folder, serve):
    folder.write("1.0.0.yaml", capped(100))
    service = serve()
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: service.decide(request(run_id="r")).decision_id, range(400)))
    assert {record["decision_id"] for record in records(service, "r")} == ids
    assert len(ids) == 400


async def test_a_slow_archive_holds_up_only_the_runs_that_need_it(folder, serve, monkeypatch):
    old = folder.write("1.0.0.yaml", capped(100))
    serve()
    folder.write("1.0.0.yaml", capped(200))
    service = AsyncService(serve())
    released, look_ups, archived = threading.Event(), [], service.blocking.recorder.archived

    def stalled(*key):
        look_ups.append(key)
        assert released.wait(60)
        return archived(*key)

    monkeypatch.setattr(service.blocking.recorder, "archived", stalled)
    pinned = asyncio.gather(*(service.decide(request(version=old)) for _ in range(10)))
    while not look_ups:
        await asyncio.sleep(0.01)
    assert (await service.decide(request())).output == {"cap": 200}
    released.set()
    assert {decision.output["cap"] for decision in await pinned} == {100}
    assert len(look_ups) == 1
    await service.close()


async def test_a_batch_gives_way_to_others_and_keeps_its_version(folder, serve, monkeypatch):
    monkeypatch.setattr("turnout.app.asynchronous.TURN_SECONDS", 0)
    folder.write("1.0.0.yaml", capped(100))
    service = AsyncService(serve())
    batch = asyncio.ensure_future(service.decide_batch([request()] * 100))
    await asyncio.sleep(0)
    folder.write("1.0.0.yaml", capped(200))
    folder.reload(service.blocking)
    assert (cap_of(service.blocking), batch.done()) == (200, False)
    assert {decision.output["cap"] for decision in await batch} == {100}
    await service.close()
