"""The shapes that Python callers keep their state in, as plain JSON."""

import gc
from collections.abc import Mapping, Sequence
from decimal import Decimal
from math import isfinite
from typing import Any

import msgspec

from turnout.errors import InvalidRequest

_ENCODER = msgspec.json.Encoder(decimal_format="number")
_MAY_HOLD_NAN = {dict, list, tuple, float}


def encode_state(state: Any) -> bytes:
    """A dict, dataclass or pydantic model, with messages and datetimes inside, as JSON."""
    try:
        fields = msgspec.to_builtins(state, builtin_types=(Decimal,), enc_hook=_as_builtin)
        encoded = _ENCODER.encode(fields)
    except RecursionError:
        raise InvalidRequest("the state nests too deeply, or holds itself") from None
    except UnicodeEncodeError:
        raise InvalidRequest("the state holds a lone surrogate, which is not text") from None
    except TypeError as error:
        raise InvalidRequest(f"the state cannot be written as JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InvalidRequest(f"the state must be an object, not a `{type(state).__name__}`")
    # The encoder writes NaN as null, which a default would then cover as if nothing had come.
    if b"null" in encoded and not _all_finite(fields):
        raise InvalidRequest("the state holds NaN or an infinity, which JSON cannot carry")
    return encoded


def plain_state(state: Any) -> dict[str, Any]:
    """The state just as a server would receive it."""
    try:
        return msgspec.json.decode(encode_state(state), type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise InvalidRequest(f"the state cannot be written as JSON: {error}") from None


def _as_builtin(value: Any) -> Any:
    if hasattr(value, "model_dump"):  # pydantic, and so LangChain's messages
        return value.model_dump()
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence):
        return str(value) if isinstance(value, str) else list(value)
    raise TypeError(f"it holds a `{type(value).__name__}`")


def _all_finite(fields: dict[Any, Any]) -> bool:
    # The collector lists the contents of many containers in one C call: a whole level at a time.
    level: list[Any] = [fields]
    while level := [each for each in gc.get_referents(*level) if type(each) in _MAY_HOLD_NAN]:
        if not all(isfinite(each) for each in level if type(each) is float):
            return False
    return True
