"""`turnout traces`: find, read, move and remove recorded runs."""

import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import wraps
from typing import Any, BinaryIO

import click

from turnout.cli.main import FINDINGS
from turnout.cli.options import echo_json, json_option, store_option
from turnout.engine import Outcome
from turnout.errors import InvalidRequest
from turnout.traces import (
    RunFilter,
    as_line,
    export_lines,
    import_lines,
    open_store,
    parse_age,
    timeline,
)
from turnout.traces.forks import FAILED_STEP
from turnout.traces.search import LARGEST_PAGE
from turnout.traces.wording import counted, printable, tell_page, tell_run


class Time(click.ParamType[datetime]):
    name = "time"

    def convert(self, value: Any, param: Any, ctx: Any) -> datetime:
        with suppress(InvalidRequest):
            return datetime.now(UTC) - parse_age(value)
        try:
            time = datetime.fromisoformat(value.strip())
        except ValueError:
            self.fail(f"`{value}` is not a time (2027-01-31T09:00Z), a date, or an age (90m, 7d)")
        return time if time.tzinfo else time.replace(tzinfo=UTC)


TIME = Time()


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command one `RunFilter`, as `wanted`."""

    @click.option("--ruleset", default="", metavar="NAME")
    @click.option("--node", default="", metavar="NODE", help="Decided at, or chosen.")
    @click.option("--rule", default="", metavar="ID", help="Any rule that fired.")
    @click.option(
        "--outcome",
        type=click.Choice([*(outcome.value for outcome in Outcome), FAILED_STEP]),
        help=f"A decision's outcome, or `{FAILED_STEP}` for a step that failed.",
    )
    @click.option("--since", type=TIME, help="A time (UTC unless it says), or an age: 7d.")
    @click.option("--until", type=TIME, help="Before this time or age.")
    @click.option("--run", "run_prefix", default="", metavar="PREFIX", help="How the id starts.")
    @wraps(command)
    def with_filter(**options: Any) -> None:
        given = {name: options.pop(name) for name in RunFilter.__struct_fields__}
        wanted = RunFilter(**{name: value for name, value in given.items() if value})
        command(wanted=wanted, **options)

    return with_filter


@click.group()
def traces() -> None:
    """Find, read, move and remove recorded runs."""


@traces.command("list")
@filter_options
@click.option("--limit", type=click.IntRange(1, LARGEST_PAGE), default=50, show_default=True)
@click.option("--page-token", default="", metavar="TOKEN", help="Go on from an earlier page.")
@store_option
@json_option
def list_runs(wanted: RunFilter, limit: int, page_token: str, store: str, as_json: bool) -> None:
    """List runs, newest first."""
    with open_store(store, create=False) as opened:
        page = opened.runs(wanted, limit, page_token)
    if as_json:
        echo_json(page)
    else:
        click.echo("\n".join(map(printable, tell_page(page))))


@traces.command()
@click.argument("run_id", metavar="RUN")
@click.option("--full", is_flag=True, help="Do not shorten long values.")
@store_option
@json_option
def show(run_id: str, full: bool, store: str, as_json: bool) -> None:
    """Show a run's timeline, and why each decision went its way."""
    with open_store(store, create=False) as opened:
        events = timeline(opened, run_id)
    if as_json:
        click.echo(b"".join(as_line(event.as_json()) for event in events), nl=False)
    else:
        click.echo("\n".join(map(printable, tell_run(events, full))))


@traces.command()
@filter_options
@store_option
@json_option
def export(wanted: RunFilter, store: str, as_json: bool) -> None:
    """Print whole runs, and the rule versions behind them, as JSON lines."""
    with open_store(store, create=False) as opened:
        sys.stdout.buffer.writelines(export_lines(opened, wanted))


@traces.command("import")
@click.argument("file", type=click.File("rb"), default="-")
@store_option
@json_option
def import_file(file: BinaryIO, store: str, as_json: bool) -> None:
    """Add an export to the store. What it has already is not added twice."""
    with open_store(store) as opened:
        imported = import_lines(opened, file)
    if as_json:
        echo_json(imported)
    else:
        for damage in imported.damaged:
            click.echo(printable(f"{file.name}:{damage.line}: skipped: {damage.reason}"), err=True)
        click.echo(f"Imported {counted(imported.records, 'record')}.")
    if imported.damaged:
        sys.exit(FINDINGS)


@traces.command()
@click.option(
    "--before",
    "--older-than",
    type=TIME,
    required=True,
    help="Remove the runs whose last record is before this time, or older than this age: 30d.",
)
@store_option
@json_option
def prune(before: datetime, store: str, as_json: bool) -> None:
    """Remove old runs, whole. Rule versions stay."""
    with open_store(store, create=False) as opened:
        removed = opened.prune(before)
    if as_json:
        echo_json({"removed_runs": removed})
    else:
        click.echo(f"Removed {counted(removed, 'run')}.")
