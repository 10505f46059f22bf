import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from grpc import StatusCode
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.callers import Caller, body, refused, request
from tests.support.llm import INPUT_TOKENS
from tests.support.server import Server, eventually
from turnout.v1 import router_pb2

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


def test_decisions_and_latency_are_counted_on_every_route(caller):
    fork = {"ruleset": "support", "node": "intake", "outcome": "routed"}

    def counts():
        timed = caller.metric("turnout_call_seconds_count", call="Decide")
        return caller.metric("turnout_decisions_total", **fork), timed

    decisions, timed = counts()
    caller.decide()
    caller.post("decide", **body())
    caller.router.DecideBatch(router_pb2.DecideBatchRequest(requests=[request()] * 5))
    list(caller.router.DecideStream(iter([request()] * 3)))
    assert counts() == (decisions + 10, timed + 2)


def test_nothing_that_a_caller_makes_up_becomes_a_label(caller, llm):
    for field in ("ruleset", "version", "node", "run_id"):
        caller.post("decide", **body(**{field: "made-up"}))
    caller.post("classify", ruleset="support", classifier="made-up", text="Hello")
    caller.post("record-step", run_id="made-up", node="made-up")
    caller.post("made-up")
    assert "made-up" not in caller.http.get("/metrics").text


def test_the_classifiers_tokens_cache_and_breaker_are_measured(rules, llm):
    flags = ["--llm-model", "fake", "--llm-url", llm.url]
    with Server(rules, *flags) as server, Caller(server) as caller:

        def status(text):
            answer = caller.post("classify", ruleset="support", classifier="intent", text=text)
            return answer.json()["status"]

        assert status("Refund me") == status("Refund me") == "ok"
        assert caller.metric("turnout_classifier_tokens_total", direction="input") == INPUT_TOKENS
        assert caller.metric("turnout_classifier_cache_hits_total") == 1
        assert caller.metric("turnout_classifier_circuit_open") == 0
        llm.fail(500)
        eventually(lambda: status("Something new") == "circuit_open")
        eventually(lambda: caller.metric("turnout_classifier_circuit_open") == 1)


@pytest.fixture
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            content = self.rfile.read(int(self.headers["content-length"]))
            listener.exports.append(ExportTraceServiceRequest.FromString(content))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.exports = []
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield listener
        listener.shutdown()


def test_spans_join_the_callers_trace_and_hold_no_state(rules, collector):
    parent = {"traceparent": f"00-{TRACE}-{PARENT}-01"}
    state = {"order": {"status": "refunded"}, "message": "private words"}
    endpoint = f"http://127.0.0.1:{collector.server_port}"
    with Server(rules, "--otlp-endpoint", endpoint) as server, Caller(server) as caller:
        caller.router.Decide(request(state), metadata=list(parent.items()))
        caller.http.post("/v1/decide", json=body(state), headers=parent)
        with refused(StatusCode.NOT_FOUND):
            caller.router.Decide(request(ruleset="private"), metadata=list(parent.items()))
    spans = [s for e in collector.exports for s in e.resource_spans[0].scope_spans[0].spans]
    assert [(s.name, s.trace_id.hex(), s.parent_span_id.hex()) for s in spans] == [
        ("turnout.Decide", TRACE, PARENT)
    ] * 3
    attributes = [{a.key: a.value.string_value for a in span.attributes} for span in spans]
    assert [each.get("turnout.rule") or each["error.type"] for each in attributes] == [
        "already-refunded",
        "already-refunded",
        "not_found",
    ]
    assert "private" not in str(collector.exports)
