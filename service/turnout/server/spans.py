"""One OpenTelemetry span for each call, as a child of the caller's `traceparent`."""

from turnout.engine.decision import Decision
from turnout.errors import TurnoutError
from turnout.extras import needs_extra
from turnout.server.access import Headers
from turnout.wire import kind_of

with needs_extra("otel", "--otlp-endpoint"):
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_PATH = "/v1/traces"


class Span:
    """Holds names and ids only: no state, no text, and no error's message."""

    def __init__(self, span: trace.Span) -> None:
        self._span = span

    def describe(self, ruleset: str, decision: Decision) -> None:
        self._span.set_attributes(
            {
                "turnout.ruleset": ruleset,
                "turnout.version": decision.version,
                "turnout.outcome": decision.outcome.value,
                "turnout.next_node": decision.node,
                "turnout.rule": decision.rule,
                "turnout.run_id": decision.run_id,
                "turnout.decision_id": decision.decision_id,
            }
        )

    def end(self, error: TurnoutError | None) -> None:
        if error:
            self._span.set_status(trace.StatusCode.ERROR)
            self._span.set_attribute("error.type", kind_of(error).code)
        self._span.end()


class Spans:
    def __init__(self, endpoint: str) -> None:
        named = Resource.create({"service.name": "turnout"})
        self._provider = TracerProvider(resource=named.merge(OTELResourceDetector().detect()))
        exporter = OTLPSpanExporter(endpoint.rstrip("/").removesuffix(_PATH) + _PATH)
        self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("turnout")
        self._propagator = TraceContextTextMapPropagator()

    def start(self, call: str, transport: str, headers: Headers) -> Span:
        span = self._tracer.start_span(
            f"turnout.{call}",
            self._propagator.extract(headers),
            trace.SpanKind.SERVER,
            {"turnout.transport": transport},
        )
        return Span(span)

    def close(self) -> None:
        self._provider.shutdown()
