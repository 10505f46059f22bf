"""Runs as plain text, for a terminal."""

from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec import json

from turnout.traces.records import NULL, ClassificationRecord, DecisionRecord, StepRecord, encode
from turnout.traces.search import RunPage, RunSummary
from turnout.traces.timeline import Event

_LONGEST_VALUE = 160
_SHOWN_FIELDS = {
    DecisionRecord: ("state", "labels", "output", "actions", "branches"),
    ClassificationRecord: ("text",),
    StepRecord: ("input", "output", "error"),
}


def tell_page(page: RunPage) -> Iterator[str]:
    if not page.runs:
        yield "No runs match."
        return
    rows = [("RUN", "STARTED (UTC)", "RULE SET", "OUTCOME", "PATH"), *map(_row, page.runs)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
    if page.next_page_token:
        yield f"There are more: add --page-token={page.next_page_token}"


def tell_run(events: list[Event], full: bool) -> Iterator[str]:
    start = events[0].record
    yield f"run {start.run_id}, from {_clock(start.time)} UTC"
    for event in events:
        record = event.record
        margin = f"{(record.time - start.time).total_seconds():+8.3f}s  "
        heading, *reasons = _describe(event).split("\n")
        yield ""
        yield margin + heading
        yield from (" " * len(margin) + reason for reason in reasons)
        for field in _SHOWN_FIELDS[type(record)]:
            if (value := getattr(record, field)) and value != NULL:
                text = json.format(encode(value), indent=0).decode()
                shown = text if full or len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"
                yield f"{' ' * len(margin)}  {field}: {shown}"


def printable(line: str) -> str:
    """Callers' text must not move the cursor or change the terminal."""
    if line.isprintable():
        return line
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _describe(event: Event) -> str:
    record = event.record
    if isinstance(record, ClassificationRecord):
        tokens = record.input_tokens + record.output_tokens
        facts = (
            record.status,
            record.model,
            "cached" if record.cached else "",
            counted(tokens, "token") if tokens else "",
            f"{record.duration_ms:,.0f} ms",
        )
        label = record.label or "no label"
        return f"classified {record.classifier}: {label} ({', '.join(filter(None, facts))})"
    if isinstance(record, StepRecord):
        took = ""
        if record.started_at and record.finished_at:
            took = f" in {(record.finished_at - record.started_at).total_seconds() * 1000:,.0f} ms"
        return f"step {record.node} {'failed' if record.error else 'finished'}{took}"
    return event.explanation


def _row(run: RunSummary) -> tuple[str, ...]:
    outcome = " ".join(filter(None, (run.outcome, "(a step failed)" if run.failed else "")))
    ruleset = f"{run.ruleset} {run.version}"
    return (run.run_id, _clock(run.started_at), ruleset, outcome, " -> ".join(run.path))


def _clock(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
