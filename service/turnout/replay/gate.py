"""Whether a report lets a change of rules through."""

from collections.abc import Iterator

from turnout.replay.report import Report
from turnout.traces.wording import counted


def objections(report: Report, max_changed: int, allow_undecidable: bool) -> Iterator[str]:
    """Each reason to fail. A gate that saw nothing, or only a part, has proved nothing."""
    if not report.total:
        yield f"no decisions of `{report.ruleset}` were found to replay"
    if report.changed > max_changed:
        yield f"{counted(report.changed, 'decision')} changed, and the limit is {max_changed:,}"
    if report.undecidable and not allow_undecidable:
        yield (
            f"{counted(report.undecidable, 'decision')} could not be judged; "
            "--allow-undecidable accepts that"
        )
    if report.damaged_lines:
        yield f"the traces file has {counted(len(report.damaged_lines), 'damaged line')}"
