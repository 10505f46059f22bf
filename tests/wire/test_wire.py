from datetime import UTC, datetime
from types import SimpleNamespace

import msgspec
import pytest
from grpc import StatusCode
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Raw

from turnout import errors, wire
from turnout.app import messages
from turnout.engine.decision import Action, Branch, Decision, Outcome, Problem
from turnout.server.calls import CALLS, DECIDE, DECIDE_BATCH
from turnout.server.rpc import SERVICES
from turnout.v1 import classifier_pb2, router_pb2, rulesets_pb2, traces_pb2

METHODS = {method.name: method for service in SERVICES for method in service.methods}
ERRORS = [each for each in vars(errors).values() if isinstance(each, type)]


def json_values(numbers):
    return st.recursive(
        st.none() | st.booleans() | st.text() | numbers,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
        max_leaves=8,
    )


def assert_same_fields(info, descriptor):
    on_the_wire = {field.name.removesuffix("_json"): field for field in descriptor.fields}
    assert on_the_wire.keys() == {field.name for field in info.fields}, descriptor.name
    for field in info.fields:
        if nested := on_the_wire[field.name].message_type:
            inner = getattr(field.type, "item_type", None) or field.type.types[0]
            assert_same_fields(inner, nested)


@pytest.mark.parametrize(
    "call", [call for call in CALLS if call not in (DECIDE, DECIDE_BATCH)], ids=lambda c: c.name
)
def test_the_protos_and_the_json_have_the_same_fields(call):
    assert_same_fields(msgspec.inspect.type_info(call.request), METHODS[call.name].input_type)
    assert_same_fields(msgspec.inspect.type_info(call.response), METHODS[call.name].output_type)


def test_decides_own_conversions_cover_every_field():
    request, response = METHODS["Decide"].input_type, METHODS["Decide"].output_type
    assert set(request.fields_by_name) == set(messages.DecideRequest.__struct_fields__)
    answered = {name.removesuffix("_json") for name in response.fields_by_name}
    assert answered == {*Decision.__struct_fields__, "error"}


def test_a_decide_request_survives_the_wire():
    names = ("ruleset", "version", "node", "state_json", "run_id", "decision_id", "now")
    sent = messages.DecideRequest(
        **{name: name for name in names}, labels={"intent": ""}, path=["a", "b"], explain=True
    )
    assert wire.request_from_proto(wire.request_to_proto(sent)) == sent


@given(st.dictionaries(st.text(), json_values(st.integers() | st.floats(-1e300, 1e300))))
def test_a_decision_survives_the_wire(data):
    names = ("version", "digest", "node", "rule", "classifier", "text", "run_id", "decision_id")
    decision = Decision(
        Outcome.FAN_OUT,
        **{name: name for name in names},
        fired=["a", "b"],
        output=data,
        actions=[Action("notify", data)],
        branches=[Branch("work", data)],
        missing=["x"],
        problems=[Problem("y", "number", "string")],
        explanation="because",
    )
    message = router_pb2.DecideResponse()
    wire.write_answer(decision, message)
    assert wire.read_answer(message) == decision


@given(st.dictionaries(st.text(), json_values(st.integers(1 - 2**53, 2**53 - 1) | st.just(0.5))))
def test_a_struct_becomes_the_same_json_as_its_text(state):
    request = wire.request_from_proto(router_pb2.DecideRequest(state=state))
    assert bytes(request.state) == msgspec.json.encode(state, order="sorted")


@pytest.mark.parametrize("number", [2**53, -(2**53), 1e300, float("inf"), float("nan")])
def test_a_struct_number_that_may_be_rounded_is_refused(number):
    with pytest.raises(errors.InvalidRequest, match="`state_json`"):
        wire.request_from_proto(router_pb2.DecideRequest(state={"ids": [number]}))


@pytest.mark.parametrize(
    ("struct", "proto"),
    [
        (messages.RecordStepRequest(run_id="", node=""), traces_pb2.RecordStepRequest),
        (
            messages.RecordStepRequest(
                run_id="run",
                node="node",
                started_at=datetime(2026, 1, 2, 3, 4, 5, 6, UTC),
                input=Raw(b"[9007199254740993]"),
                output=Raw(b'""'),
            ),
            traces_pb2.RecordStepRequest,
        ),
        (messages.ClassifyResponse(label="", status="unsure"), classifier_pb2.ClassifyResponse),
        (
            messages.ClassifyResponse(label="a", status="ok", confidence=0.0),
            classifier_pb2.ClassifyResponse,
        ),
        (
            messages.ListRuleSetsResponse(
                [
                    messages.RuleSetInfo(name="bare"),
                    messages.RuleSetInfo(
                        name="full",
                        canary=messages.CanaryInfo(version="2", digest="d", percent=2.5),
                        versions=[messages.VersionInfo(version="1", digest="c", revoked=True)],
                    ),
                ]
            ),
            rulesets_pb2.ListRuleSetsResponse,
        ),
    ],
)
def test_other_messages_survive_the_wire(struct, proto):
    assert wire.from_proto(wire.to_proto(struct, proto), type(struct)) == struct


def test_a_json_field_cannot_spill_into_its_neighbours():
    message = traces_pb2.RecordStepRequest(input_json='1, "node": "other"')
    with pytest.raises(errors.InvalidRequest, match="`input_json`"):
        wire.from_proto(message, messages.RecordStepRequest)


def failed_call(code, details, trailers=()):
    return SimpleNamespace(
        code=lambda: code, details=lambda: details, trailing_metadata=lambda: trailers
    )


@pytest.mark.parametrize("kind", ERRORS)
def test_every_error_keeps_its_class_as_a_status_and_as_an_item(kind):
    message = router_pb2.DecideResponse()
    wire.write_answer(kind("déjà vu"), message)
    as_status = wire.error_from_rpc(failed_call(*wire.error_to_status(kind("déjà vu"))))
    for received in (as_status, wire.read_answer(message)):
        assert (type(received), str(received)) == (kind, "déjà vu")


@pytest.mark.parametrize(
    ("code", "details", "kind"),
    [
        (StatusCode.UNAVAILABLE, "failed to connect", errors.Unavailable),
        (StatusCode.CANCELLED, "Cancelling all calls", errors.Unavailable),
        (StatusCode.DEADLINE_EXCEEDED, "Deadline Exceeded", errors.DeadlineExceeded),
        (StatusCode.RESOURCE_EXHAUSTED, "Received message larger than max", errors.LimitExceeded),
        (StatusCode.UNIMPLEMENTED, "Method not found!", errors.TurnoutError),
    ],
)
def test_a_status_that_grpc_made_has_a_class_too(code, details, kind):
    assert type(wire.error_from_rpc(failed_call(code, details))) is kind
