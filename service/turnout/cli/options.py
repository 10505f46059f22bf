"""Options and output that several commands share."""

from pathlib import Path
from typing import Any

import click
import msgspec

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

rules_option = click.option(
    "--rules",
    type=click.Path(file_okay=False, path_type=Path),
    default="rules",
    envvar="TURNOUT_RULES",
    show_default=True,
    help="The folder that holds one folder per rule set.",
)

store_option = click.option(
    "--store",
    metavar="URL",
    default="sqlite:///.turnout/traces.db",
    envvar="TURNOUT_STORE",
    show_default=True,
    help="sqlite:///FILE or postgresql://...",
)

engine_option = click.option(
    "--engine",
    type=click.Choice(["compiled", "interpreter", "durable"]),
    default="compiled",
    envvar="TURNOUT_ENGINE",
    show_default=True,
    help="What evaluates the rules. All three give the same decisions.",
)


def echo_json(value: Any) -> None:
    """Print one value as one line."""
    click.echo(msgspec.json.encode(value))
