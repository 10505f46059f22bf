"""`turnout replay`: what another version would have done with the recorded runs."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import click
import msgspec
from click.core import ParameterSource

from turnout import replay as replaying
from turnout.catalog import resolve
from turnout.cli.main import FINDINGS
from turnout.cli.options import echo_json, json_option, rules_option, store_option
from turnout.cli.progress import progress_bar
from turnout.cli.traces import TIME
from turnout.errors import InvalidRequest, NotFound
from turnout.language import RuleSet, parse, read
from turnout.language.files import SUFFIXES
from turnout.replay import Job, Progress, Report
from turnout.replay.gate import objections
from turnout.replay.tables import print_report, to_markdown
from turnout.replay.wording import SHOWN_DAMAGED_LINES
from turnout.traces import import_lines, open_store

REPORT_SUFFIXES = (".md", ".html", ".json", ".jsonl")


@click.command()
@click.argument("name")
@click.option(
    "--against",
    required=True,
    metavar="VERSION|FILE",
    help="The rules to try: a label, a digest or a rule file.",
)
@rules_option
@store_option
@click.option(
    "--traces",
    type=click.File("rb"),
    metavar="FILE.jsonl",
    help="Read what `turnout traces export` wrote, and no store.",
)
@click.option("--since", type=TIME, help="Only decisions from this time on, or this age: 7d.")
@click.option("--until", type=TIME, help="Only decisions before this time.")
@click.option(
    "--max-changed",
    type=click.IntRange(min=0),
    metavar="N",
    help="Fail if more than N decisions change, if any is undecidable, or if none is found.",
)
@click.option("--allow-undecidable", is_flag=True, help="Let undecidable decisions pass the gate.")
@click.option(
    "--report",
    "report_files",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    multiple=True,
    metavar="FILE",
    help="Write a .md, .html or .json report, or every changed run as .jsonl. Repeatable.",
)
@click.option(
    "--workers", type=click.IntRange(min=1), metavar="N", help="Processes.  [default: all cores]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
@json_option
def replay(
    name: str,
    against: str,
    rules: Path,
    store: str,
    traces: BinaryIO | None,
    since: datetime | None,
    until: datetime | None,
    max_changed: int | None,
    allow_undecidable: bool,
    report_files: tuple[Path, ...],
    workers: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Show which recorded runs another version would change.

    No model is called and no tool is run.
    """
    context = click.get_current_context()
    if traces and context.get_parameter_source("store") is ParameterSource.COMMANDLINE:
        raise click.UsageError("give --store or --traces, not both")
    if scheduler and (traces or store.startswith("sqlite:")):
        raise click.UsageError("--scheduler needs a PostgreSQL --store that its workers can read")
    _check_reports(report_files, read_from=[against, getattr(traces, "name", "")])

    with ExitStack() as stack:
        damaged: list[int] = []
        if traces:
            store, damaged = stack.enter_context(_imported(traces))
        candidate = _candidate(name, against, rules, store)
        job = Job(store, name, candidate.version, candidate.source, since, until)
        streams = [stack.enter_context(_opened(f)) for f in report_files if f.suffix == ".jsonl"]

        def write_line(divergence: replaying.Change) -> None:
            for stream in streams:
                stream.write(msgspec.json.encode(divergence) + b"\n")

        report = _watch(
            replaying.replay(
                job,
                workers=workers,
                scheduler=scheduler,
                on_divergence=write_line if streams else None,
            )
        )
    report.damaged_lines = damaged

    if as_json:
        echo_json(report)
    else:
        print_report(report)
    for file in report_files:
        if file.suffix != ".jsonl":
            with _opened(file) as stream:
                stream.write(_formatted(report, file.suffix).encode())
    failures = [] if max_changed is None else [*objections(report, max_changed, allow_undecidable)]
    for failure in failures:
        click.echo(f"gate failed: {failure}", err=True)
    if failures or damaged:
        context.exit(FINDINGS)


def _check_reports(files: Iterable[Path], read_from: list[str]) -> None:
    """Before the work, so that a long replay is not lost to a slip in a name."""
    for file in files:
        if file.suffix not in REPORT_SUFFIXES:
            raise click.UsageError(
                f"--report takes a file that ends in {', '.join(REPORT_SUFFIXES)}"
            )
        if file.resolve() in (Path(source).resolve() for source in read_from):
            raise click.UsageError(f"--report would overwrite `{file}`, which the replay reads")
        if not file.parent.is_dir():
            raise click.UsageError(f"--report: there is no folder `{file.parent}`")


@contextmanager
def _imported(traces: BinaryIO) -> Iterator[tuple[str, list[int]]]:
    """A store that lasts as long as the replay, and the numbers of the lines that it lacks."""
    with tempfile.TemporaryDirectory(prefix="turnout-replay-") as folder:
        url = f"sqlite:///{folder}/traces.db"
        with open_store(url) as store:
            damaged = import_lines(store, traces).damaged
        for damage in damaged[:SHOWN_DAMAGED_LINES]:
            click.echo(f"{traces.name}: line {damage.line}: {damage.reason}", err=True)
        yield url, [damage.line for damage in damaged]


def _candidate(name: str, against: str, rules: Path, url: str) -> RuleSet:
    """A file, a version in the rules folder or, failing those, one that the store archived."""
    if Path(against).suffix.lower() in SUFFIXES:
        return read(Path(against))
    if not against:
        raise click.UsageError("--against is empty")
    try:
        return resolve(name, rules, against)
    except NotFound:
        with open_store(url, create=False) as store:
            for label, digest in reversed(store.archived_versions(name)):
                if against in (label, digest) and (archived := store.archived(name, digest)):
                    return parse(archived.source.encode(), name=name, version=label, file=label)
        raise


def _watch(events: Iterable[Progress | Report]) -> Report:
    with progress_bar("Replaying") as show:
        for event in events:
            if isinstance(event, Report):
                report = event
            else:
                show(event.done, event.total)
    return report


def _formatted(report: Report, suffix: str) -> str:
    if suffix == ".html":
        from turnout.server.console import report_page

        return report_page(report)
    if suffix == ".md":
        return to_markdown(report)
    return msgspec.json.format(msgspec.json.encode(report)).decode() + "\n"


@contextmanager
def _opened(file: Path) -> Iterator[BinaryIO]:
    try:
        with file.open("wb") as stream:
            yield stream
    except OSError as error:
        raise InvalidRequest(f"cannot write `{file}`: {error.strerror}") from error
