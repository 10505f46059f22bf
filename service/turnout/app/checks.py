"""What a request must be, checked once for every interface. No message quotes a caller's data."""

import gc
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Raw

from turnout import limits
from turnout.errors import InvalidRequest, LimitExceeded
from turnout.language.values import is_unicode, parse_datetime

if TYPE_CHECKING:  # `turnout decide` reads states with this module, and must start quickly
    from turnout.app.messages import DecideRequest

# Shorter JSON has too few brackets to nest past the limit.
SHALLOW_BYTES = 2 * limits.STATE_DEPTH

_NOT_A_NUMBER = re.compile(rb"[:,\[] ?-?(NaN|Infinity)\b")  # as Python's json.dumps writes them
_CONTROL_OR_SURROGATE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")


def check_identifiers(**fields: str | Iterable[str]) -> None:
    for field, given in fields.items():
        values = [given] if isinstance(given, str) else list(given)
        if max(map(len, values), default=0) > limits.IDENTIFIER_CHARACTERS:
            limit = limits.IDENTIFIER_CHARACTERS
            raise LimitExceeded(f"`{field}` has a name past the limit of {limit} characters")
        if found := _CONTROL_OR_SURROGATE.search("".join(values)):
            what = "a control character" if is_unicode(found[0]) else "a lone surrogate"
            raise InvalidRequest(f"`{field}` holds {what} (U+{ord(found[0]):04X})")


def check_required(**fields: str) -> None:
    for field, value in fields.items():
        if not value:
            raise InvalidRequest(f"`{field}` is required")
    check_identifiers(**fields)


def check_names_in(request: "DecideRequest") -> None:
    check_required(ruleset=request.ruleset)
    check_identifiers(
        version=request.version,
        node=request.node,
        run_id=request.run_id,
        decision_id=request.decision_id,
        path=request.path,
        labels=[*request.labels, *request.labels.values()],
    )


def check_batch(requests: Sequence["DecideRequest"]) -> None:
    check_batch_size(len(requests))
    check_size(sum([len(each.state_json or each.state) for each in requests]), "the batch")


def check_batch_size(count: int) -> None:
    if count > limits.BATCH_SIZE:
        raise LimitExceeded(f"the batch is past the limit of {limits.BATCH_SIZE} requests")


def check_size(size: int, what: str) -> None:
    if size > limits.REQUEST_BYTES:
        raise LimitExceeded(f"{what} is past the limit of {limits.REQUEST_BYTES // limits.MIB} MiB")


def utf8(text: str, field: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise InvalidRequest(f"`{field}` holds a lone surrogate") from None


def read_json(data: bytes | Raw, field: str) -> Any:
    size = len(data)
    if size > SHALLOW_BYTES:
        check_size(size, f"`{field}`")
    try:
        value = msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        reason = str(error).removeprefix("JSON is malformed: ")
        if _NOT_A_NUMBER.search(bytes(data)):
            reason += "; JSON has no NaN or Infinity, so write null"
        raise InvalidRequest(f"`{field}` is not valid JSON: {reason}") from None
    except RecursionError:
        raise _too_deep(field) from None
    if size > SHALLOW_BYTES and _nests_too_deeply(value):
        raise _too_deep(field)
    return value


def read_state(data: bytes | Raw) -> dict[str, Any]:
    state = read_json(data, "state")
    if type(state) is not dict:
        raise InvalidRequest("`state` must be a JSON object")
    return state


def read_time(time: datetime | str | None, field: str) -> datetime | None:
    if not time:
        return None
    moment = parse_datetime(time) if isinstance(time, str) else time
    if moment is None or moment.utcoffset() is None:
        raise InvalidRequest(f"`{field}` must be RFC 3339 with an offset: 2025-01-31T09:00:00Z")
    return moment


def _nests_too_deeply(value: Any) -> bool:
    # The collector lists the contents of many containers in one C call: a whole level at a time.
    level = [value]
    for _ in range(limits.STATE_DEPTH):
        level = gc.get_referents(*level)
        if not level:
            return False
    return not {dict, list}.isdisjoint(map(type, level))


def _too_deep(field: str) -> LimitExceeded:
    return LimitExceeded(f"`{field}` nests past the limit of {limits.STATE_DEPTH} levels")
