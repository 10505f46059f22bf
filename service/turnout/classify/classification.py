"""What a provider is asked, what it answers, and the interface between them."""

from enum import StrEnum
from typing import Protocol

from msgspec import Struct

from turnout.language.model import LabelDefinition


class Question(Struct, frozen=True, cache_hash=True):
    """The part of a classifier that a model sees. Editing anything else keeps its answers."""

    description: str
    labels: tuple[LabelDefinition, ...]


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
    @property
    def name(self) -> str:
        """The model, for traces and people."""

    async def identity(self) -> str:
        """The model, for cache keys. Loads what it needs, or raises `SetupError`."""

    async def classify(self, question: Question, text: str) -> Classification: ...

    async def aclose(self) -> None: ...
