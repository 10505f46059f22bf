"""How each class of error travels: as a code, a gRPC status and an HTTP status."""

from typing import Any, NamedTuple

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode

from turnout import errors
from turnout.errors import TurnoutError

DOMAIN = "turnout"
DETAILS_KEY = "grpc-status-details-bin"

# A status is sent twice, escaped, in trailers that clients cap at 8 KiB.
MESSAGE_BYTES = 1_500


class Kind(NamedTuple):
    code: str
    error: type[TurnoutError]
    grpc: StatusCode
    http: int


# Where two kinds share a gRPC code, the first is what a bare status means.
KINDS = (
    Kind("invalid_request", errors.InvalidRequest, StatusCode.INVALID_ARGUMENT, 400),
    Kind("limit_exceeded", errors.LimitExceeded, StatusCode.INVALID_ARGUMENT, 413),
    Kind("not_found", errors.NotFound, StatusCode.NOT_FOUND, 404),
    Kind("overloaded", errors.Overloaded, StatusCode.RESOURCE_EXHAUSTED, 429),
    Kind("unavailable", errors.Unavailable, StatusCode.UNAVAILABLE, 503),
    Kind("deadline_exceeded", errors.DeadlineExceeded, StatusCode.DEADLINE_EXCEEDED, 504),
    Kind("unauthenticated", errors.Unauthenticated, StatusCode.UNAUTHENTICATED, 401),
    Kind("permission_denied", errors.PermissionDenied, StatusCode.PERMISSION_DENIED, 403),
    Kind("not_set_up", errors.SetupError, StatusCode.FAILED_PRECONDITION, 501),
    Kind("internal", TurnoutError, StatusCode.INTERNAL, 500),
)


def kind_of(error: TurnoutError) -> Kind:
    return next(kind for kind in KINDS if isinstance(error, kind.error))


def error_from_code(code: str, message: str) -> TurnoutError:
    return next((kind.error for kind in KINDS if kind.code == code), TurnoutError)(message)


def error_to_status(error: TurnoutError) -> tuple[StatusCode, str, tuple[tuple[str, bytes]]]:
    """The arguments of `abort`. The trailer is a `google.rpc.Status` with an `ErrorInfo`."""
    kind = kind_of(error)
    message = str(error).encode(errors="replace")[:MESSAGE_BYTES].decode(errors="ignore")
    status = status_pb2.Status(code=kind.grpc.value[0], message=message)
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=kind.code.upper(), domain=DOMAIN))
    return kind.grpc, message, ((DETAILS_KEY, status.SerializeToString()),)


def error_from_rpc(failure: grpc.RpcError) -> TurnoutError:
    """The error that a failed call stands for, whether Turnout or gRPC itself ended it."""
    code, message = failure.code(), failure.details() or ""
    trailers: Any = failure.trailing_metadata() or ()
    for key, value in trailers:
        if key == DETAILS_KEY:
            info = error_details_pb2.ErrorInfo()
            details = status_pb2.Status.FromString(value).details
            if any(detail.Unpack(info) for detail in details) and info.domain == DOMAIN:
                return error_from_code(info.reason.lower(), message)
    if code is StatusCode.RESOURCE_EXHAUSTED and "larger than max" in message:
        return errors.LimitExceeded(message)
    if code is StatusCode.CANCELLED:  # what a stopping server does to the calls it cannot finish
        return errors.Unavailable(message)
    return next((kind.error for kind in KINDS if kind.grpc is code), TurnoutError)(message)
