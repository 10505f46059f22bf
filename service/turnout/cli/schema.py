"""`turnout schema`: the JSON Schema of a rule file."""

import click
import msgspec

from turnout.cli.options import echo_json, json_option


@click.command()
@json_option
def schema(as_json: bool) -> None:
    """Print the JSON Schema with which editors complete and check rule files."""
    from turnout.language.schema import json_schema  # `turnout --help` need not wait for pydantic

    if as_json:
        echo_json(json_schema())
    else:
        click.echo(msgspec.json.format(msgspec.json.encode(json_schema())))
