"""Conversions between the service's messages and protobuf, and between errors and statuses."""

from turnout.wire.convert import from_proto, parse_json, parse_proto, to_proto
from turnout.wire.decide import read_answer, request_from_proto, request_to_proto, write_answer
from turnout.wire.status import error_from_rpc, error_to_status, kind_of

__all__ = [
    "error_from_rpc",
    "error_to_status",
    "from_proto",
    "kind_of",
    "parse_json",
    "parse_proto",
    "read_answer",
    "request_from_proto",
    "request_to_proto",
    "to_proto",
    "write_answer",
]
