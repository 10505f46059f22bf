"""A report in words and tables, the same for the terminal, Markdown and the console."""

from collections.abc import Iterator
from typing import Any

import msgspec

from turnout.replay.report import Change, Difference, Report, Transition, Unknown
from turnout.traces.wording import counted

SHOWN_DAMAGED_LINES = 20
# Targets that are not nodes.
STOPS = {"step_limit", "invalid_state", "needs_input", "needs_classification", "invalid_request"}


def headline(report: Report) -> str:
    decisions, runs = counted(report.total, "decision"), counted(report.total_runs, "run")
    if not report.total:
        return "No recorded decisions were found."
    if not report.changed:
        return f"No change in {decisions} of {runs}."
    return f"{report.changed:,} of {decisions} changed, in {report.changed_runs:,} of {runs}."


def remarks(report: Report) -> Iterator[str]:
    """What a reader of the headline also needs to know."""
    if report.undecidable:
        yield f"{counted(report.undecidable, 'decision')} could not be judged."
    if report.hypothetical:
        yield (
            f"Hypothetical: {counted(report.hypothetical, 'change')} came after a run's first "
            "divergence, where the run might never have been."
        )
    if report.reattributed:
        yield f"{counted(report.reattributed, 'decision')} kept the same answer by another rule."
    if lines := report.damaged_lines:
        shown = ", ".join(map(str, lines[:SHOWN_DAMAGED_LINES]))
        more = ", ..." if len(lines) > SHOWN_DAMAGED_LINES else ""
        yield f"Skipped {counted(len(lines), 'damaged line')} of the traces file: {shown}{more}."


def rule_name(rule: str, target: str) -> str:
    """The rule behind an answer. An answer that stops the run may have none."""
    return rule or ("-" if target in STOPS else "(default)")


def lack(unknown: Unknown) -> str:
    return "masked value" if unknown.cause == "masked_value" else "no recorded label"


def shown(value: Any) -> str:
    return "(none)" if value is msgspec.UNSET else msgspec.json.encode(value).decode()


def difference(change: Difference) -> str:
    return f"{change.field}: {shown(change.old)} -> {shown(change.new)}"


def new_target(change: Change | Transition) -> str:
    return f"{change.new} (other data)" if change.kind == "effects" else change.new
