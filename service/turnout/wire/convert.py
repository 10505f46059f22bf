"""Any message Struct to the protobuf message with the same field names, and back.

Two spellings differ: a JSON value `x` travels as the string `x_json`, and a time as RFC 3339.
"""

from datetime import datetime
from functools import cache
from typing import Any, TypeVar

import msgspec
from google.protobuf.message import DecodeError, Message
from msgspec import Raw, Struct

from turnout import limits
from turnout.errors import InvalidRequest, LimitExceeded

JSON_SUFFIX = "_json"

M = TypeVar("M", bound=Message)
S = TypeVar("S", bound=Struct)
T = TypeVar("T")


def parse_json(data: bytes | str | Raw, expected: type[T], what: str = "the request") -> T:
    try:
        return msgspec.json.decode(data, type=expected)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidRequest(f"cannot read {what}: {error}") from None
    except RecursionError:
        raise LimitExceeded(f"{what} is nested more than {limits.STATE_DEPTH} deep") from None


def parse_proto(data: bytes, message_type: type[M]) -> M:
    try:
        return message_type.FromString(data)
    except DecodeError:
        raise InvalidRequest(
            f"cannot read the {message_type.__name__}: it is damaged, holds text that is not "
            "UTF-8, or has a Struct nested past 32 levels, which needs `state_json`"
        ) from None


def json_text(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def to_proto(struct: Struct, message_type: type[M]) -> M:
    return message_type(**_proto_fields(struct, message_type.DESCRIPTOR))


def from_proto(message: Message, struct_type: type[S]) -> S:
    """Goes by way of JSON, so that gRPC and HTTP accept and refuse the same things."""
    absent_if_empty = _fields_with_defaults(struct_type)
    fields = {
        name: value
        for name, value in _json_fields(message).items()
        if value != "" or name not in absent_if_empty
    }
    return parse_json(msgspec.json.encode(fields), struct_type, f"the {type(message).__name__}")


def _proto_fields(struct: Struct, descriptor: Any) -> dict[str, Any]:
    fields = {}
    for field in descriptor.fields:
        value = getattr(struct, field.name.removesuffix(JSON_SUFFIX))
        if value is not None:
            fields[field.name] = _proto_value(value, field)
    return fields


def _proto_value(value: Any, field: Any) -> Any:
    if isinstance(value, list):
        return [_proto_value(item, field) for item in value]
    if field.name.endswith(JSON_SUFFIX):
        return json_text(value)
    if isinstance(value, Struct):
        return _proto_fields(value, field.message_type)
    return msgspec.to_builtins(value) if isinstance(value, datetime) else value


def _json_fields(message: Message) -> dict[str, Any]:
    return {
        field.name.removesuffix(JSON_SUFFIX): _json_value(getattr(message, field.name), field.name)
        for field in message.DESCRIPTOR.fields
        if not field.has_presence or message.HasField(field.name)
    }


def _json_value(value: Any, name: str) -> Any:
    if isinstance(value, Message):
        return _json_fields(value)
    if not isinstance(value, str | int | float):
        return [_json_value(item, name) for item in value]
    if name.endswith(JSON_SUFFIX) and isinstance(value, str) and value:
        return parse_json(value, Raw, f"`{name}`")
    return value


@cache
def _fields_with_defaults(struct_type: type[Struct]) -> frozenset[str]:
    return frozenset(f.name for f in msgspec.structs.fields(struct_type) if not f.required)
