"""What a provider answers, and the one call that every provider has."""

from enum import StrEnum
from typing import Protocol

from msgspec import Struct

from turnout.language.model import Classifier


class Status(StrEnum):
    OK = "ok"
    UNSURE = "unsure"
    REFUSED = "refused"
    TRUNCATED = "truncated"
    INVALID_LABEL = "invalid_label"
    TIMEOUT = "timeout"
    PROVIDER_ERROR = "provider_error"
    CIRCUIT_OPEN = "circuit_open"

    @property
    def failed(self) -> bool:
        """`unsure` is an answer, "none of these": asking again must not change the route."""
        return self not in (Status.OK, Status.UNSURE)


class Classification(Struct, frozen=True, kw_only=True):
    label: str = ""  # empty unless the status is OK
    status: Status
    confidence: float | None = None  # only the embedded model has one
    cached: bool = False
    model: str = ""
    input_tokens: int = 0  # spent by this call: none for a cached or shared answer
    output_tokens: int = 0
    duration_ms: float = 0.0
    detail: str = ""  # why there is no label, in Turnout's words and never the provider's


class Provider(Protocol):
    name: str  # for traces and people

    async def identity(self) -> str:
        """Everything about the provider that can change an answer. Loads what it needs."""

    async def classify(self, definition: Classifier, text: str) -> Classification: ...

    async def aclose(self) -> None: ...
