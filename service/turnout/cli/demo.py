"""`turnout demo`."""

import logging
import signal
from contextlib import suppress

import click

from turnout.cli.options import json_option


@click.command()
@click.option("--keep", is_flag=True, help="Leave the server up, to look at its console.")
@json_option
def demo(keep: bool, as_json: bool) -> None:
    """Route runs through a real server, edit a rule, and replay a change. Needs no API key."""
    from turnout.cli.tour.script import give_tour
    from turnout.cli.tour.stage import staged
    from turnout.cli.tour.view import JsonView, TerminalView, View

    # SIGTERM unwinds as Ctrl-C does, so that the server and its folder never outlive the demo.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.getLogger("turnout").setLevel(logging.ERROR)  # the tour itself says if no model loads
    view: View = JsonView() if as_json else TerminalView()
    with staged() as stage:
        give_tour(stage, view)
        if not keep:
            view.closing(
                "Next, `turnout demo --keep` opens these runs in the console, "
                "and `turnout init` starts a rule set of your own."
            )
            return
        with suppress(KeyboardInterrupt):
            view.console(stage)
            stage.wait()
