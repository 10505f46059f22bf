"""Decide's conversions. They are the hot path, so each field is spelled out."""

from datetime import datetime
from typing import Any

import msgspec
from google.protobuf import struct_pb2
from msgspec import Raw

from turnout.app.messages import DecideRequest
from turnout.engine.decision import Action, Branch, Decision, Outcome, Problem
from turnout.errors import InvalidRequest, TurnoutError
from turnout.v1 import router_pb2
from turnout.wire.convert import json_text
from turnout.wire.status import error_from_code, kind_of

# From here on a double no longer tells neighbouring integers apart.
EXACT_DOUBLES = 2**53

_NUMBERS = {outcome: router_pb2.Outcome.Value(f"OUTCOME_{outcome.name}") for outcome in Outcome}
_OUTCOMES = {number: outcome for outcome, number in _NUMBERS.items()}


def request_to_proto(request: DecideRequest) -> router_pb2.DecideRequest:
    now = request.now
    return router_pb2.DecideRequest(
        ruleset=request.ruleset,
        version=request.version,
        node=request.node,
        state_json=request.state_json or str(request.state, "utf-8"),
        labels=request.labels,
        path=request.path,
        run_id=request.run_id,
        decision_id=request.decision_id,
        now=now.isoformat() if isinstance(now, datetime) else now or "",
        explain=request.explain,
    )


def request_from_proto(message: router_pb2.DecideRequest) -> DecideRequest:
    request = DecideRequest(
        ruleset=message.ruleset,
        version=message.version,
        node=message.node,
        state_json=message.state_json,
        path=message.path[:],
        run_id=message.run_id,
        decision_id=message.decision_id,
        now=message.now,
        explain=message.explain,
    )
    if labels := message.labels:
        request.labels = dict(labels)
    if not request.state_json and message.HasField("state"):
        request.state = Raw(msgspec.json.encode(_plain_object(message.state)))
    return request


def write_answer(answer: Decision | TurnoutError, message: router_pb2.DecideResponse) -> None:
    """Fill an empty message in place, which spares a batch the copy of each item."""
    if isinstance(answer, TurnoutError):
        message.error.code = kind_of(answer).code
        message.error.message = str(answer)
        return
    message.outcome = _NUMBERS[answer.outcome]
    message.node = answer.node
    message.rule = answer.rule
    message.output_json = json_text(answer.output) if answer.output else "{}"
    message.version = answer.version
    message.digest = answer.digest
    message.decision_id = answer.decision_id
    message.run_id = answer.run_id
    if answer.fired:
        message.fired.extend(answer.fired)
    for action in answer.actions:
        message.actions.add(name=action.name, params_json=json_text(action.params))
    if answer.classifier:
        message.classifier = answer.classifier
        message.text = answer.text
    if answer.explanation:
        message.explanation = answer.explanation
    if answer.outcome is not Outcome.ROUTED:
        message.missing.extend(answer.missing)
        for branch in answer.branches:
            message.branches.add(node=branch.node, payload_json=json_text(branch.payload))
        for problem in answer.problems:
            message.problems.add(path=problem.path, expected=problem.expected, got=problem.got)


def read_answer(message: router_pb2.DecideResponse) -> Decision | TurnoutError:
    """Only an item of a batch or a stream can be an error."""
    if message.HasField("error"):
        return error_from_code(message.error.code, message.error.message)
    decode = msgspec.json.decode
    return Decision(
        outcome=_OUTCOMES[message.outcome],
        version=message.version,
        digest=message.digest,
        node=message.node,
        rule=message.rule,
        fired=message.fired[:],
        output=decode(message.output_json),
        actions=[Action(item.name, decode(item.params_json)) for item in message.actions],
        branches=[Branch(item.node, decode(item.payload_json)) for item in message.branches],
        missing=message.missing[:],
        problems=[Problem(item.path, item.expected, item.got) for item in message.problems],
        classifier=message.classifier,
        text=message.text,
        decision_id=message.decision_id,
        run_id=message.run_id,
        explanation=message.explanation,
    )


def _plain_object(struct: struct_pb2.Struct) -> dict[str, Any]:
    """A Struct's keys come in no order, so sort them: the same request stores the same state."""
    fields = struct.fields
    return {key: _plain_value(fields[key]) for key in sorted(fields)}


def _plain_value(value: struct_pb2.Value) -> Any:
    match value.WhichOneof("kind"):
        case "string_value":
            return value.string_value
        case "number_value":
            return _exact_number(value.number_value)
        case "bool_value":
            return value.bool_value
        case "struct_value":
            return _plain_object(value.struct_value)
        case "list_value":
            return [_plain_value(item) for item in value.list_value.values]
    return None


def _exact_number(number: float) -> int | float:
    if not abs(number) < EXACT_DOUBLES:  # true of NaN as well
        raise InvalidRequest(
            "`state` holds a number that is not finite, or is past 2^53 where a Struct "
            "loses digits: send the state as `state_json`"
        )
    return int(number) if number.is_integer() else number
