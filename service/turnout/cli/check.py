"""`turnout check`: everything that is wrong with rule files, without running them."""

from collections.abc import Iterator
from pathlib import Path

import click
from msgspec.structs import replace

from turnout.cli.options import echo_json, json_option
from turnout.language import Diagnostic, RuleError, lint, read, rule_files
from turnout.language.diagnostics import in_file_order
from turnout.language.files import is_release


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@json_option
@click.pass_context
def check(ctx: click.Context, paths: tuple[Path, ...], strict: bool, as_json: bool) -> None:
    """Check rule files, or every one under a folder (by default, `rules`).

    Prints nothing if all is well, and exits 1 if any file has an error.
    """
    paths = paths or (Path("rules"),)
    files = rule_files(paths)
    folders = {file.parent for file in files if file not in paths}
    folders.update(path.parent for path in paths if is_release(path) and path.is_file())
    diagnostics = in_file_order(
        [
            *(found for file in files for found in _in_file(file)),
            *(found for folder in folders for found in _in_release(folder)),
        ]
    )
    failed = any(strict or each.severity == "error" for each in diagnostics)
    if as_json:
        echo_json({"ok": not failed, "files": [*map(str, files)], "diagnostics": diagnostics})
    elif diagnostics:
        click.echo("\n".join(map(str, diagnostics)))
    ctx.exit(int(failed))


def _in_file(file: Path) -> list[Diagnostic]:
    try:
        return lint(read(file))
    except RuleError as error:
        return error.diagnostics


def _in_release(folder: Path) -> Iterator[Diagnostic]:
    """What a server would say of the folder's versions and its release.yaml."""
    # The catalog brings in the engine, which checking one file has no need to wait for.
    from turnout.catalog.folder import fingerprint, read_files
    from turnout.catalog.listing import list_files
    from turnout.catalog.release import NO_RELEASE

    for found in list_files(folder, read_files(fingerprint(folder))).errors:
        yield replace(found, severity="warning") if found.code == NO_RELEASE else found
