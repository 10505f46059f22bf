"""`turnout decide`: one decision, or one for each line of a file, here or on a server."""

import os
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

import click
import msgspec

from turnout import limits
from turnout.app.checks import read_state, read_time
from turnout.catalog import resolve
from turnout.cli.main import FINDINGS
from turnout.cli.options import echo_json, engine_option, json_option, rules_option
from turnout.engine import Decision, Outcome, Router
from turnout.engine.explain import destination
from turnout.errors import InvalidRequest, LimitExceeded, TurnoutError
from turnout.language import START
from turnout.language.values import is_unicode

Decide = Callable[[dict[str, Any]], Decision]


def _labels(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write NAME=LABEL, or NAME= for a classifier that failed")
    return dict(pair.split("=", 1) for pair in pairs)


def _path(_: click.Context, __: click.Parameter, nodes: str) -> list[str]:
    return [node.strip() for node in nodes.split(",") if node.strip()]


@click.command()
@click.argument("target", metavar="FILE|NAME")
@click.option(
    "--node", help="The node that just finished.  [default: the last of --path, or START]"
)
@click.option("--state", metavar="JSON", help="The run's state.")
@click.option(
    "--states",
    metavar="FILE.jsonl",
    type=click.File(encoding="utf-8-sig", errors="surrogateescape"),
    help="One state a line; - reads standard input.",
)
@click.option(
    "--label",
    "labels",
    metavar="NAME=LABEL",
    multiple=True,
    callback=_labels,
    help="A classifier's answer.",
)
@click.option(
    "--path", metavar="A,B,C", default="", callback=_path, help="The nodes finished since START."
)
@click.option("--now", metavar="TIME", help="What now() gives, in RFC 3339.  [default: the clock]")
@click.option("--version", default="", help="A label or a digest.  [default: the live version]")
@click.option("--explain", is_flag=True, help="Say why, rule by rule.")
@click.option("--server", metavar="ADDRESS", help="Ask this server, which records the decision.")
@click.option("--token", help="For --server. TURNOUT_TOKEN keeps it out of the process list.")
@click.option("--tls/--no-tls", default=None, help="For --server.  [default: TLS beyond loopback]")
@click.option("--ca", metavar="FILE", help="For --server: the authority to trust.")
@click.option("--client-cert", metavar="FILE", help="For --server, with mutual TLS.")
@click.option("--client-key", metavar="FILE", help="For --server, with mutual TLS.")
@rules_option
@engine_option
@json_option
def decide(
    target: str,
    node: str | None,
    state: str | None,
    states: IO[str] | None,
    labels: dict[str, str],
    path: list[str],
    now: str | None,
    version: str,
    explain: bool,
    server: str | None,
    rules: Path,
    engine: str,
    as_json: bool,
    **access: Any,
) -> None:
    """Decide where a run goes next. No model is called.

    NAME is a rule set in --rules, or on --server.
    """
    if (state is None) == (states is None):
        raise click.UsageError("give either --state or --states")
    request: dict[str, Any] = {
        "node": node or (path[-1] if path else START),
        "path": path,
        "labels": labels,
        "now": read_time(now, "--now"),
        "explain": explain,
    }
    show = echo_json if as_json else _echo_text
    if server:
        decide_one = _on_server(server, access, target, request | {"version": version})
    else:
        decide_one = _here(Router(resolve(target, rules, version), engine), request)
    if state is not None:
        show(decide_one(read_state(os.fsencode(state))))
        return

    assert states is not None
    bad_lines = 0
    for number, found in _states_in(states):
        if isinstance(found, TurnoutError):
            bad_lines += 1
            click.echo(f"{states.name}:{number}: {found}", err=True)
            if as_json:  # so that answers still line up with their states
                echo_json({"line": number, "error": str(found)})
        else:
            show(decide_one(found))
    if bad_lines:
        raise click.exceptions.Exit(FINDINGS)


def _here(router: Router, request: dict[str, Any]) -> Decide:
    request = request | {"now": request["now"] or datetime.now(UTC)}
    return lambda state: router.decide(state, **request)


def _on_server(address: str, access: dict[str, Any], name: str, request: dict[str, Any]) -> Decide:
    from turnout.client import connect

    given = {option: value for option, value in access.items() if value is not None}
    client = click.get_current_context().with_resource(connect(address, **given))
    return lambda state: client.decide(name, state, **request)


def _states_in(file: IO[str]) -> Iterator[tuple[int, dict[str, Any] | TurnoutError]]:
    for number, line in enumerate(_lines(file), 1):
        if not line.strip():
            continue
        try:
            if not is_unicode(line):
                raise InvalidRequest("the line is not UTF-8 text: save the file as UTF-8")
            yield number, read_state(line.encode())
        except (InvalidRequest, LimitExceeded) as error:
            yield number, error


def _lines(file: IO[str]) -> Iterator[str]:
    """Of a line that is past the limit, only enough to refuse it."""
    while line := file.readline(limits.REQUEST_BYTES + 1):
        yield line
        while line and not line.endswith("\n"):
            line = file.readline(limits.MIB)


def _echo_text(decision: Decision) -> None:
    lines = [decision.explanation or _headline(decision)]
    lines += [f"  branch  {each.node} {_json(each.payload)}" for each in decision.branches]
    lines += [f"  output  {_json(decision.output)}"] if decision.output else []
    lines += [f"  action  {each.name} {_json(each.params)}" for each in decision.actions]
    click.echo("\n".join(lines))


def _headline(decision: Decision) -> str:
    if decision.outcome is Outcome.NEEDS_CLASSIFICATION:
        return f"{destination(decision)} (give --label {decision.classifier}=LABEL)"
    return destination(decision) + f" (rule {decision.rule})" * bool(decision.rule)


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
