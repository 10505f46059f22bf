"""`turnout diff`: what a new version does differently, for every possible state."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from turnout.analysis import MOST_CHANGES, Change, Comparison, as_yaml, compare
from turnout.cli.main import FINDINGS
from turnout.cli.options import echo_json, json_option
from turnout.cli.progress import progress_bar
from turnout.engine import Decision, Outcome
from turnout.errors import SetupError
from turnout.language import RuleSet, read
from turnout.language.diagnostics import quote
from turnout.replay.tables import MARKDOWN_ROWS, code_span
from turnout.traces.wording import counted

_CELL_WIDTH = 300

rule_file = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("old_file", type=rule_file)
@click.argument("new_file", type=rule_file)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write Markdown for a pull request to this file.",
)
@click.option(
    "--max-changes",
    type=click.IntRange(min=1),
    default=MOST_CHANGES,
    show_default=True,
    help="Stop looking after this many.",
)
@json_option
def diff(
    old_file: Path, new_file: Path, report: Path | None, max_changes: int, as_json: bool
) -> None:
    """Prove that two versions decide alike, or show one state for each distinct change.

    Exits 0 only if they are proved equivalent.
    """
    old, new = read(old_file), read(new_file)
    with progress_bar("Comparing") as advance:
        comparison = compare(old, new, max_changes, lambda fraction: advance(fraction, 1))
    if as_json:
        echo_json(comparison)
    else:
        click.echo("\n".join(_text(comparison)))
    if report:
        try:
            report.write_text("\n".join(_markdown(old, new, comparison)) + "\n", encoding="utf-8")
        except OSError as error:
            raise SetupError(f"cannot write `{report}`: {error.strerror}") from None
    if not comparison.equivalent:
        raise click.exceptions.Exit(FINDINGS)


def _headline(comparison: Comparison) -> str:
    if comparison.equivalent:
        return "Equivalent: proved for every state."
    if not comparison.changes:
        return "Undecided: no change was found, but there may be one."
    others = "There may be others." if comparison.undecided else "Proved that there is no other."
    return f"{counted(len(comparison.changes), 'change')}. {others}"


def _text(comparison: Comparison) -> Iterator[str]:
    for change in comparison.changes:
        yield f"at {change.node}, given {_given(change)}"
        for side, decision in (("old", change.old), ("new", change.new)):
            yield f"  {side}: {_result(decision)}{_cause(decision, quote)}"
        if change.test:
            yield f"  to keep the new result, paste this under `tests`:\n{as_yaml([change.test])}"
        yield ""
    yield from (f"undecided: {reason}" for reason in comparison.undecided)
    yield from (f"note: {note}" for note in comparison.notes)
    yield _headline(comparison)


def _markdown(old: RuleSet, new: RuleSet, comparison: Comparison) -> Iterator[str]:
    name, before, after = map(code_span, (new.name, old.version, new.version))
    yield f"## Changes to {name} from {before} to {after}"
    yield f"\n**{_headline(comparison)}**"
    shown = comparison.changes[:MARKDOWN_ROWS]
    if shown:
        yield "\n| After | Given | Old | New |\n| --- | --- | --- | --- |"
    for change in shown:
        results = [_cell(_result(d)) + _cause(d, code_span) for d in (change.old, change.new)]
        yield f"| {' | '.join([_cell(change.node), _cell(_given(change)), *results])} |"
    if unshown := len(comparison.changes) - len(shown):
        yield f"\nAnd {unshown:,} more."
    for title, remarks in (("Undecided", comparison.undecided), ("Notes", comparison.notes)):
        if remarks:
            yield from (f"\n### {title}\n", *_fenced("text", "\n".join(remarks)))
    if tests := [change.test for change in shown if change.test]:
        yield "\n<details><summary>Tests that keep the new results</summary>\n"
        yield from _fenced("yaml", as_yaml(tests))
        yield "\n</details>"


def _cell(text: str) -> str:
    return code_span(text if len(text) <= _CELL_WIDTH else f"{text[:_CELL_WIDTH]}...")


def _fenced(language: str, text: str) -> tuple[str, str, str]:
    fence = "`" + max(["``", *re.findall("`+", text)], key=len)
    return fence + language, text, fence


def _given(change: Change) -> str:
    extras = {"labels": change.labels, "path": change.path, "now": change.now}
    return ", ".join([_json(change.state), *(f"{k} {_json(v)}" for k, v in extras.items() if v)])


def _result(decision: Decision | None) -> str:
    if decision is None:
        return "no such label"
    details = {
        "missing": decision.missing,
        "problems": [problem.path for problem in decision.problems],
        "text": decision.text,
        "branches": decision.branches,
        "output": decision.output,
        "actions": decision.actions,
    }
    where = decision.node if decision.outcome is Outcome.ROUTED else decision.outcome.value
    return ", ".join(
        [where, *(f"{name} {_json(value)}" for name, value in details.items() if value)]
    )


def _cause(decision: Decision | None, name: Callable[[str], str]) -> str:
    if decision is None or not (decision.node or decision.classifier):
        return ""
    if decision.classifier:
        return f" ({'fallback of' if decision.node else 'by'} {name(decision.classifier)})"
    return f" (rule {name(decision.rule)})" if decision.rule else " (default)"


def _json(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
