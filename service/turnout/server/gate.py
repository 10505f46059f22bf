"""What every call passes through, on either transport: its token, the load, and telemetry."""

from time import perf_counter
from types import TracebackType
from typing import TYPE_CHECKING

import structlog

from turnout import limits
from turnout.errors import Overloaded, TurnoutError
from turnout.server.access import Headers, Tokens
from turnout.server.calls import METRICS, Access
from turnout.server.metrics import Metrics
from turnout.wire import kind_of

if TYPE_CHECKING:
    from turnout.server.spans import Span, Spans

# Small requests pass even when large ones have used up the room. The cap on calls bounds them.
SMALL_BYTES = limits.IN_FLIGHT_BYTES // limits.CONCURRENT_CALLS

log = structlog.get_logger()


class Gate:
    """One worker's count of the work in flight."""

    def __init__(self, tokens: Tokens | None, metrics: Metrics, spans: "Spans | None") -> None:
        self.tokens = tokens
        self.metrics = metrics
        self.spans = spans
        self.calls = 0
        self.bytes = 0


class Visit:
    """One call, as a context manager. Only a TurnoutError or a cancellation comes out of it."""

    __slots__ = ("_call", "_gate", "_headers", "_held", "_started", "_transport", "span")

    def __init__(self, gate: Gate, transport: str, call: Access, headers: Headers) -> None:
        self._gate = gate
        self._transport = transport
        self._call = call
        self._headers = headers
        self._held = 0
        self.span: Span | None = None

    def __enter__(self) -> "Visit":
        gate = self._gate
        try:
            if gate.tokens:
                gate.tokens.authorize(self._headers, self._call.scopes)
            # Overload is when the metrics are wanted most.
            if gate.calls >= limits.CONCURRENT_CALLS and self._call is not METRICS:
                raise Overloaded(
                    f"the limit of {limits.CONCURRENT_CALLS:,} concurrent calls is reached"
                )
        except TurnoutError as error:
            self.count(error)
            raise
        if gate.spans:
            self.span = gate.spans.start(self._call.name, self._transport, self._headers)
        gate.calls += 1
        self._started = perf_counter()
        return self

    def hold(self, size: int) -> None:
        """Count received bytes as in flight, until they are released or the call ends."""
        if self._held + size > SMALL_BYTES and self._gate.bytes + size > limits.IN_FLIGHT_BYTES:
            raise Overloaded(
                f"the limit of {limits.IN_FLIGHT_BYTES // limits.MIB} MiB "
                "of requests in flight is reached"
            )
        self._held += size
        self._gate.bytes += size

    def release(self, size: int) -> None:
        self._held -= size
        self._gate.bytes -= size

    def count(self, error: TurnoutError) -> None:
        self._gate.metrics.failed(self._call.name, self._transport, kind_of(error).code)

    def __exit__(
        self, _: type[BaseException] | None, error: BaseException | None, __: TracebackType | None
    ) -> None:
        gate = self._gate
        gate.calls -= 1
        gate.bytes -= self._held
        gate.metrics.latency(self._call.name, self._transport).observe(
            perf_counter() - self._started
        )
        failure = self._failure(error) if isinstance(error, Exception) else None
        if self.span:
            self.span.end(failure)
        if failure and failure is not error:
            raise failure from None

    def _failure(self, error: Exception) -> TurnoutError:
        if not isinstance(error, TurnoutError):
            log.error("call failed", call=self._call.name, exc_info=error)
            error = TurnoutError("internal error: see the server's log")
        self.count(error)
        return error
