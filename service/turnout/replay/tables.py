"""A report as tables of text, drawn for a terminal or as Markdown for a pull request."""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from turnout.replay import wording
from turnout.replay.report import Report

# A comment on a pull request holds 65,536 characters. The JSON report has every row.
MARKDOWN_ROWS = 30
TERMINAL_ROWS = 10
UNFOLDED_WIDTH = 400


class Table(NamedTuple):
    title: str
    headers: tuple[str, ...]
    rows: list[tuple[str | int, ...]]
    total: int  # the number of rows that there are, of which `rows` may hold only the first


def print_report(report: Report) -> None:
    from rich import box, table
    from rich.console import Console
    from rich.text import Text

    # A log or a pipe has no width, and a name that is folded there cannot be searched for.
    console = Console(width=None if sys.stdout.isatty() else UNFOLDED_WIDTH)
    console.print(Text(_printable(f"{report.ruleset} against {report.version}"), style="bold"))
    for line in (wording.headline(report), *wording.remarks(report)):
        console.print(Text(line))
    for title, headers, rows, total in _tables(report, TERMINAL_ROWS):
        grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for header, cell in zip(headers, rows[0], strict=True):
            side = "right" if isinstance(cell, int) else "left"
            grid.add_column(header, justify=side, overflow="fold")  # type: ignore[arg-type]
        for row in rows:
            grid.add_row(*(Text(_printable(cell)) for cell in row))
        console.print(Text(f"\n{title}", style="bold"), grid, sep="\n")
        if total > len(rows):
            console.print(Text(f"and {total - len(rows):,} more", style="dim"))


def to_markdown(report: Report) -> str:
    lines = [f"## Replay of {code_span(report.ruleset)} against {code_span(report.version)}", ""]
    lines += [f"**{wording.headline(report)}**", *wording.remarks(report)]
    for title, headers, rows, total in _tables(report, MARKDOWN_ROWS):
        rulers = ("--:" if isinstance(cell, int) else "---" for cell in rows[0])
        lines += ["", f"### {title}", ""]
        for row in (headers, rulers, *(map(code_span, row) for row in rows)):
            lines.append(f"| {' | '.join(row)} |")
        if total > len(rows):
            lines += ["", f"And {total - len(rows):,} more."]
    return "\n".join(lines) + "\n"


def _tables(report: Report, most_rows: int) -> Iterator[Table]:
    for table in (_transitions(report), _examples(report), _unknowns(report), _runs(report)):
        if table.rows:
            yield table._replace(rows=table.rows[:most_rows])


def _transitions(report: Report) -> Table:
    rows: list[tuple[str | int, ...]] = [
        (
            each.node,
            each.old,
            wording.rule_name(each.old_rule, each.old),
            wording.new_target(each),
            wording.rule_name(each.new_rule, each.new),
            each.count,
            each.hypothetical,
        )
        for each in report.transitions
    ]
    headers = ("After", "Old", "Old rule", "New", "New rule", "Count", "Hypothetical")
    return Table("Changes", headers, rows, len(rows))


def _examples(report: Report) -> Table:
    rows: list[tuple[str | int, ...]] = [
        (example.node, example.new, example.run_id, wording.difference(difference))
        for transition in report.transitions
        for example in transition.examples[:1]
        for difference in example.differences
    ]
    return Table("Examples", ("After", "New", "Run", "Difference"), rows, len(rows))


def _unknowns(report: Report) -> Table:
    rows: list[tuple[str | int, ...]] = [
        (each.node, wording.lack(each), each.name, each.count) for each in report.unknowns
    ]
    return Table("Undecidable", ("After", "Cause", "Name", "Count"), rows, len(rows))


def _runs(report: Report) -> Table:
    rows: list[tuple[str | int, ...]] = [
        (each.run_id, each.node, each.old, wording.new_target(each)) for each in report.runs
    ]
    headers = ("Run", "After", "Old", "New")
    return Table("First divergence of each run", headers, rows, report.changed_runs)


def _printable(cell: str | int) -> str:
    """One line with no control characters, which could move a cursor or end a table row."""
    if isinstance(cell, int):
        return f"{cell:,}"
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in cell)


def code_span(cell: str | int) -> str:
    """Text goes in a code span, where markup, links and @mentions all stay text."""
    text = _printable(cell)
    if isinstance(cell, int):
        return text
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text else ""
    return fence + padding + text.replace("|", r"\|") + padding + fence
