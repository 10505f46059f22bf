import json
import queue
import subprocess

import pytest
from google.rpc.error_details_pb2 import ErrorInfo
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_status import rpc_status

from tests.support.callers import BIG_ORDER, refused, request, stored_decisions
from tests.support.skips import program
from turnout.v1 import classifier_pb2, router_pb2, rulesets_pb2, traces_pb2


def test_a_decision_is_in_the_store_when_it_is_answered(server, caller):
    answer = caller.decide(explain=True)
    assert answer.outcome == router_pb2.OUTCOME_ROUTED
    assert (answer.node, answer.rule, answer.version) == ("human_review", "over-cap", "1.0.0")
    assert "over-cap" in answer.explanation
    assert answer.decision_id in {each["decision_id"] for each in stored_decisions(server.store)}


def test_blocked_decisions_say_what_blocks_them(caller):
    waiting = caller.decide({"order": {"status": "paid"}})
    assert (waiting.outcome, waiting.missing) == (router_pb2.OUTCOME_NEEDS_INPUT, ["order.amount"])
    (problem,) = caller.decide({"order": {"status": "paid", "amount": "900"}}).problems
    assert (problem.path, problem.got) == ("order.amount", "string")


def test_output_actions_and_branches_travel_as_exact_json(caller):
    answer = caller.decide({"value": 2**53 + 1, "items": [7, "é"]}, ruleset="echo", node="")
    assert json.loads(answer.output_json)["value"] == 2**53 + 1
    assert [(a.name, json.loads(a.params_json)) for a in answer.actions] == [
        ("notify", {"team": "ops"})
    ]
    assert [json.loads(b.payload_json) for b in answer.branches] == [{"item": 7}, {"item": "é"}]


def test_a_struct_gives_integers_and_refuses_those_it_may_have_rounded(caller):
    small = router_pb2.DecideRequest(ruleset="echo", state={"value": 3})
    assert '"value":3,' in caller.router.Decide(small).output_json.replace("}", ",")
    with refused(StatusCode.INVALID_ARGUMENT, "`state_json`"):
        caller.router.Decide(router_pb2.DecideRequest(ruleset="echo", state={"value": 2**53 + 1}))


@pytest.mark.parametrize(
    ("fields", "code", "saying"),
    [
        ({"ruleset": "suport"}, StatusCode.NOT_FOUND, "suport"),
        ({"version": "9.9"}, StatusCode.NOT_FOUND, "9.9"),
        ({"ruleset": "../support"}, StatusCode.NOT_FOUND, "rule set"),
        ({"node": "intkae"}, StatusCode.INVALID_ARGUMENT, "intkae"),
        ({"state_json": "{"}, StatusCode.INVALID_ARGUMENT, "JSON"),
        ({"now": "yesterday"}, StatusCode.INVALID_ARGUMENT, "now"),
    ],
)
def test_a_bad_request_gets_its_status_and_the_server_serves_on(caller, fields, code, saying):
    with refused(code, saying):
        caller.decide(**fields)
    assert caller.decide().node == "human_review"


def test_an_error_has_a_standard_rich_status(caller):
    with refused(StatusCode.NOT_FOUND) as failure:
        caller.decide(ruleset="nothing")
    info = ErrorInfo()
    assert rpc_status.from_call(failure.value).details[0].Unpack(info)
    assert (info.domain, info.reason) == ("turnout", "NOT_FOUND")


def test_a_call_without_a_readable_message_is_an_invalid_argument(caller):
    decide = caller.channel.stream_unary("/turnout.v1.RouterService/Decide")
    with refused(StatusCode.INVALID_ARGUMENT, "UTF-8"):
        decide(iter([b"\x0a\x01\xff"]))
    with refused(StatusCode.INVALID_ARGUMENT, "ended"):
        decide(iter([]))


def mixed_requests():
    rounded = router_pb2.DecideRequest(ruleset="echo", state={"value": 1e300})
    return [request(), request(ruleset="nothing"), rounded, request(node="")]


def outline(responses):
    return [response.error.code or response.node for response in responses]


def test_a_bad_item_of_a_batch_or_a_stream_fails_alone(caller):
    expected = ["human_review", "not_found", "invalid_request", "intake"]
    batch = router_pb2.DecideBatchRequest(requests=mixed_requests())
    assert outline(caller.router.DecideBatch(batch).responses) == expected
    assert outline(caller.router.DecideStream(iter(mixed_requests()))) == expected


def test_an_item_that_protobuf_cannot_parse_fails_alone(caller):
    batch = router_pb2.DecideBatchRequest(requests=[request(), request(run_id="@"), request()])
    decide_batch = caller.channel.unary_unary("/turnout.v1.RouterService/DecideBatch")
    answer = decide_batch(batch.SerializeToString().replace(b"@", b"\xff"))
    responses = router_pb2.DecideBatchResponse.FromString(answer).responses
    assert outline(responses) == ["human_review", "invalid_request", "human_review"]


def test_a_stream_keeps_its_order(caller):
    ids = [f"order-{number}" for number in range(1500)]
    answers = caller.router.DecideStream(request(decision_id=each) for each in ids)
    assert [answer.decision_id for answer in answers] == ids


def test_a_stream_answers_a_caller_that_waits_for_each_answer(caller):
    requests = queue.Queue()
    answers = caller.router.DecideStream(iter(requests.get, None), timeout=60)
    for node, following in [("", "intake"), ("intake", "human_review"), ("human_review", "END")]:
        requests.put(request(node=node))
        assert next(answers).node == following
    requests.put(None)
    assert list(answers) == []


def classify(caller, text, timeout=60, **fields):
    message = classifier_pb2.ClassifyRequest(
        ruleset="support", classifier="intent", text=text, **fields
    )
    return caller.classifier.Classify(message, timeout=timeout)


def test_a_whole_run_is_routed_recorded_and_read_back(caller, llm):
    state = {"message": "Money back, please"}
    asked = caller.decide(state, node="triage", run_id="whole")
    label = classify(caller, asked.text, version=asked.digest, run_id="whole")
    assert (label.label, label.status, label.HasField("confidence")) == ("refund", "ok", False)
    routed = caller.decide(state, node="triage", run_id="whole", labels={"intent": label.label})
    step = traces_pb2.RecordStepRequest(
        run_id="whole", node=routed.node, started_at="2026-01-01T00:00:00Z", output_json="[1]"
    )
    assert caller.traces.RecordStep(step).step_id

    run = caller.traces.GetRun(traces_pb2.GetRunRequest(run_id="whole"))
    records = [json.loads(record) for record in run.records_json]
    assert [r["kind"] for r in records] == ["decision", "classification", "decision", "step"]
    assert records[-1]["output"] == [1]
    listed = caller.traces.ListRuns(traces_pb2.ListRunsRequest(rule="wants-refund"))
    assert ("whole", 2) in [(summary.run_id, summary.decisions) for summary in listed.runs]


def test_a_hung_model_is_a_status_within_the_callers_deadline(caller, llm):
    classify(caller, "This call loads the SDK")
    llm.hang()
    assert classify(caller, "Is anyone there?", timeout=4).status == "timeout"


def test_a_replay_ends_with_its_report(caller):
    caller.decide({"order": BIG_ORDER["order"] | {"amount": 499}})
    replay = traces_pb2.ReplayRequest(ruleset="support", against="1.1.0")
    *progress, last = caller.traces.Replay(replay)
    assert {event.WhichOneof("event") for event in progress} <= {"progress"}
    assert json.loads(last.report_json)["changed"] >= 1


def test_a_replay_cannot_name_a_file(caller, shared_rules):
    file = str(shared_rules / "support/1.1.0.yaml")
    with refused(StatusCode.NOT_FOUND):
        list(caller.traces.Replay(traces_pb2.ReplayRequest(ruleset="support", against=file)))


def test_rule_sets_are_listed_described_and_checked(caller):
    listed = caller.rulesets.ListRuleSets(rulesets_pb2.ListRuleSetsRequest()).rulesets
    assert [(each.name, each.live) for each in listed] == [("echo", "1"), ("support", "1.0.0")]
    described = caller.rulesets.DescribeRuleSet(rulesets_pb2.DescribeRuleSetRequest(ruleset="echo"))
    assert described.digest == listed[0].digest
    source = "nodes: {START: nowhere}\nrules: []\n"
    checked = caller.rulesets.CheckRuleSet(rulesets_pb2.CheckRuleSetRequest(source=source))
    assert (checked.ok, checked.findings[0].line) == (False, 1)


@pytest.mark.parametrize("service", ["", "turnout.v1.RouterService"])
def test_standard_health_says_serving(caller, service):
    check = health_pb2_grpc.HealthStub(caller.channel).Check
    answer = check(health_pb2.HealthCheckRequest(service=service))
    assert answer.status == health_pb2.HealthCheckResponse.SERVING


def test_grpcurl_works_by_reflection_alone(server):
    data = json.dumps({"ruleset": "support", "node": "intake", "state": BIG_ORDER})
    command = [program("grpcurl"), "-plaintext", "-d", data, server.address]
    output = subprocess.check_output([*command, "turnout.v1.RouterService/Decide"])
    assert json.loads(output)["node"] == "human_review"
