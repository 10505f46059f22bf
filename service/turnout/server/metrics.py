"""Prometheus metrics. Every label comes from the loaded rules or a fixed list, never a caller."""

import os
from collections import Counter as Tally
from collections.abc import Sequence
from functools import cache
from operator import attrgetter

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from turnout.app import Observer
from turnout.app.messages import ClassifyResponse
from turnout.traces import DecisionRecord

# Where it is set, each worker keeps its values in a file of this folder, and a scrape adds them up.
FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_fork = attrgetter("ruleset", "node", "outcome")


class Metrics(Observer):
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        decisions = self._counter("decisions", "Committed decisions", "ruleset", "node", "outcome")
        latency = Histogram(
            "turnout_call_seconds",
            "Time from admitting a call to its answer",
            ("call", "transport"),
            buckets=_SECONDS,
            registry=self._registry,
        )
        # Cached, since `labels` costs more than the count itself.
        self._decisions = cache(decisions.labels)
        self.latency = cache(latency.labels)
        self._errors = self._counter(
            "errors", "Failed calls and items", "call", "transport", "code"
        )
        self._reloads = self._counter("reloads", "Loads of changed rules", "ruleset", "result")
        self._classifications = self._counter(
            "classifications", "Classified texts", "ruleset", "classifier", "status"
        )
        self._cache_hits = self._counter(
            "classifier_cache_hits", "Labels that came from the cache", "ruleset", "classifier"
        )
        self._tokens = self._counter(
            "classifier_tokens", "Tokens spent on the LLM", "ruleset", "classifier", "direction"
        )
        self.spool_depth = self._gauge("spool_depth", "Records that wait for the store")
        self.circuit_open = self._gauge("classifier_circuit_open", "1 while the LLM is not called")

    def decided(self, records: Sequence[DecisionRecord]) -> None:
        if len(records) == 1:
            self._decisions(*_fork(records[0])).inc()
            return
        for fork, count in Tally(map(_fork, records)).items():
            self._decisions(*fork).inc(count)

    def reloaded(self, ruleset: str, ok: bool) -> None:
        self._reloads.labels(ruleset, "ok" if ok else "failed").inc()

    def classified(self, ruleset: str, classifier: str, response: ClassifyResponse) -> None:
        self._classifications.labels(ruleset, classifier, response.status).inc()
        self._cache_hits.labels(ruleset, classifier).inc(response.cached)
        self._tokens.labels(ruleset, classifier, "input").inc(response.input_tokens)
        self._tokens.labels(ruleset, classifier, "output").inc(response.output_tokens)

    def failed(self, call: str, transport: str, code: str) -> None:
        self._errors.labels(call, transport, code).inc()

    def render(self) -> bytes:
        if FOLDER_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        all_workers = CollectorRegistry()
        MultiProcessCollector(all_workers)  # type: ignore[no-untyped-call]
        return generate_latest(all_workers)

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(f"turnout_{name}", description, labels, registry=self._registry)

    def _gauge(self, name: str, description: str) -> Gauge:
        return Gauge(
            f"turnout_{name}", description, registry=self._registry, multiprocess_mode="livemax"
        )
