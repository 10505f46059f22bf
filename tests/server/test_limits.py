import itertools
import json
import queue
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil
import pytest
from grpc import StatusCode

from tests.support.callers import BIG_ORDER, Caller, body, refused, request
from tests.support.server import Server, eventually
from turnout import limits
from turnout.v1 import classifier_pb2, router_pb2


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


def test_a_long_history_is_an_ordinary_request(caller):
    state = BIG_ORDER | {"history": "x" * (limits.REQUEST_BYTES - 1000)}
    assert caller.decide(state, ruleset="echo", node="").missing == ["value"]
    assert caller.post("decide", ruleset="echo", state=state).json()["missing"] == ["value"]


def test_a_streams_small_requests_do_not_push_a_large_one_past_the_limit(caller):
    sizes = [100_000, 100_000, limits.REQUEST_BYTES - 1000]
    requests = [request({"history": "x" * size}, ruleset="echo", node="") for size in sizes]
    assert [each.missing for each in caller.router.DecideStream(iter(requests))] == [["value"]] * 3


def test_a_request_past_the_size_limit_is_refused_by_name(caller):
    state = {"history": "x" * limits.REQUEST_BYTES}
    with refused(StatusCode.RESOURCE_EXHAUSTED, str(limits.REQUEST_BYTES)):
        caller.decide(state)
    content = json.dumps(body(state)).encode()
    for sent in (content, iter([content])):  # with a declared length, and without
        response = caller.http.post("/v1/decide", content=sent)
        assert response.status_code == 413
        assert "16 MiB" in response.json()["error"]["message"]


@pytest.mark.parametrize("depth", [limits.STATE_DEPTH + 1, 100_000])
def test_a_state_past_the_depth_limit_is_refused_by_name(caller, depth):
    assert caller.decide(state_json=nested(limits.STATE_DEPTH)).missing
    with refused(StatusCode.INVALID_ARGUMENT, str(limits.STATE_DEPTH)):
        caller.decide(state_json=nested(depth))
    content = f'{{"ruleset": "support", "state": {nested(depth)}}}'
    response = caller.http.post("/v1/decide", content=content)
    assert (response.status_code, str(limits.STATE_DEPTH) in response.text) == (413, True)


def test_a_batch_past_the_limit_is_refused_by_name(caller):
    size = limits.BATCH_SIZE
    full = router_pb2.DecideBatchRequest(requests=[request()] * size)
    assert len(caller.router.DecideBatch(full).responses) == size
    with refused(StatusCode.INVALID_ARGUMENT, "000 requests"):
        caller.router.DecideBatch(router_pb2.DecideBatchRequest(requests=[request()] * (size + 1)))
    assert caller.post("decide-batch", requests=[{}] * (size + 1)).status_code == 413


def test_a_text_past_the_limit_is_refused_by_name(caller):
    fields = {"ruleset": "support", "classifier": "intent", "text": "x" * 100_001}
    with refused(StatusCode.INVALID_ARGUMENT, "100,000"):
        caller.classifier.Classify(classifier_pb2.ClassifyRequest(**fields))
    assert caller.post("classify", **fields).status_code == 413


def test_headers_without_end_are_cut_off(server):
    with socket.create_connection(("127.0.0.1", server.http_port), timeout=60) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nx: " + b"x" * limits.HEADER_BYTES)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_calls_past_the_limit_are_shed_until_some_end(rules, shared_llm):
    shared_llm.hang()
    message = classifier_pb2.ClassifyRequest(ruleset="support", classifier="intent", text="Hello")
    flags = ["--llm-model", "fake", "--llm-url", shared_llm.url, "--llm-timeout", 200]
    with Server(rules, *flags) as server, Caller(server) as caller:
        calls = [caller.classifier.Classify.future(message) for _ in range(1100)]
        eventually(lambda: sum(call.done() for call in calls) == 1100 - limits.CONCURRENT_CALLS)
        with refused(StatusCode.RESOURCE_EXHAUSTED, "1,024 concurrent calls"):
            caller.decide()
        assert caller.post("decide", **body()).status_code == 429
        assert caller.http.get("/healthz").status_code == 200
        assert caller.metric("turnout_errors_total", code="overloaded") == 78
        shared_llm.answer("refund")
        assert sum(call.exception() is None for call in calls) == limits.CONCURRENT_CALLS
        assert caller.decide().node == "human_review"


def test_a_flood_of_large_requests_keeps_memory_bounded(rules):
    large = request(BIG_ORDER | {"history": "x" * 15 * limits.MIB}).SerializeToString()
    with Server(rules) as server, Caller(server) as caller:
        memory = psutil.Process(server.process.pid).memory_info
        decide = caller.channel.unary_unary("/turnout.v1.RouterService/Decide")
        calls = [decide.future(large) for _ in range(64)]
        peak = 0
        while not all(call.done() for call in calls):
            peak = max(peak, memory().rss)
            time.sleep(0.01)
        codes = {call.code() for call in calls}
        assert {StatusCode.OK} <= codes <= {StatusCode.OK, StatusCode.RESOURCE_EXHAUSTED}
        assert peak < 800 * limits.MIB  # the requests add up to 960


def test_a_stream_that_is_not_read_stalls_alone(server, caller):
    sent = itertools.count()
    bulky = request({"value": 1, "items": ["x" * 100_000]}, ruleset="echo", node="")
    seen = [-1]

    def requests():
        for seen[0] in itertools.islice(sent, 2_000):
            yield bulky

    def stalled():
        before = seen[0]
        time.sleep(1)
        return seen[0] == before > 0

    with Caller(server) as slow:
        answers = slow.router.DecideStream(requests())
        eventually(stalled)
        assert seen[0] < 1_000
        assert caller.decide().node == "human_review"
        assert next(answers).branches


def test_callers_that_never_send_their_message_do_not_block_others(server, caller):
    never = queue.Queue()
    with Caller(server) as silent:
        decide = silent.channel.stream_unary("/turnout.v1.RouterService/Decide")
        calls = [decide.future(iter(never.get, None)) for _ in range(8)]
        grpc.channel_ready_future(silent.channel).result(60)
        assert [caller.decide().node for _ in range(3)] == ["human_review"] * 3
        for _ in calls:
            never.put(None)


def test_other_callers_are_answered_during_a_heavy_batch(rules):
    (rules / "heavy").mkdir()
    (rules / "heavy/1.yaml").write_text(
        "nodes: {START: END, twin: END}\n"
        "rules: [{id: a, at: START, route: twin, when: 'any(a + b < 0 for a in xs for b in xs)'}]"
    )
    heavy = request({"xs": list(range(200))}, ruleset="heavy", node="")
    batch = router_pb2.DecideBatchRequest(requests=[heavy] * limits.BATCH_SIZE)
    with Server(rules) as server, Caller(server) as caller, ThreadPoolExecutor() as pool:
        running = pool.submit(caller.router.DecideBatch, batch)
        answered_meanwhile = 0
        while not running.done():
            answered_meanwhile += caller.decide().node == "human_review"
        assert {answer.node for answer in running.result().responses} == {"END"}
        assert answered_meanwhile >= 10
