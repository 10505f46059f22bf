"""`turnout init`: a first rule set that works, to be edited into your own."""

import shlex
from importlib.resources import files
from pathlib import Path

import click

from turnout.catalog.folder import fingerprint
from turnout.cli.options import echo_json, json_option, rules_option
from turnout.errors import InvalidRequest, SetupError
from turnout.language.files import is_litter


@click.command()
@click.argument("name", default="starter")
@rules_option
@json_option
def init(name: str, rules: Path, as_json: bool) -> None:
    """Write a starter rule set with tests. NAME is its name in --rules, or a path to a folder."""
    folder = rules / name if Path(name).name == name else Path(name)
    if not name or is_litter(folder):
        raise InvalidRequest(f"`{name}` cannot name a rule set: such a folder would be ignored")
    if fingerprint(folder):
        raise InvalidRequest(f"`{folder}` is taken, and was left as it is: choose another name")
    file = folder / "1.0.0.yaml"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file.write_bytes(files("turnout.cli").joinpath("starter.yaml").read_bytes())
    except OSError as error:
        raise SetupError(f"cannot write `{file}`: {error.strerror}") from None

    if as_json:
        echo_json({"ruleset": folder.name, "file": str(file)})
        return
    quoted, root = shlex.quote(str(file)), shlex.quote(str(folder.parent))
    click.echo(f"""\
Wrote {file}. Try:
  turnout test {quoted}
  turnout decide {quoted} --node intake --state '{{"amount": 900}}' --explain
  turnout serve --rules {root}""")
