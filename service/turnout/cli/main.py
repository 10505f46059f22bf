"""The command group. A command's module is imported only when it runs, to keep start-up short."""

import gc
from importlib import import_module
from typing import Any

import click

from turnout.errors import InvalidRequest, LimitExceeded, NotFound, SetupError, TurnoutError

FINDINGS = 1
MISUSE = 2

# Each names a module of this package that holds a click command of the same name.
COMMANDS = (
    "init",
    "check",
    "test",
    "decide",
    "classify",
    "verify",
    "diff",
    "replay",
    "serve",
    "traces",
    "graph",
    "schema",
    "demo",
)


class LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        # Modules live as long as the process, so searching them for garbage only slows start-up.
        gc.disable()
        command: click.Command = getattr(import_module(f"turnout.cli.{cmd_name}"), cmd_name)
        gc.freeze()
        gc.enable()
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TurnoutError as error:
            click.echo(error, err=True)
            misused = isinstance(error, InvalidRequest | LimitExceeded | NotFound | SetupError)
            ctx.exit(MISUSE if misused else FINDINGS)


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="turnout")
def main() -> None:
    """Rules decide an AI agent's next step: versioned, explained, traced and replayable."""
