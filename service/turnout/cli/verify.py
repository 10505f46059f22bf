"""`turnout verify`: what is true of a rule set for every possible state."""

from collections import Counter
from pathlib import Path

import click
from msgspec.structs import asdict

from turnout import analysis
from turnout.analysis import Finding, Verification, as_yaml
from turnout.cli.main import FINDINGS
from turnout.cli.options import echo_json, json_option
from turnout.cli.progress import progress_bar
from turnout.language import RuleError, read, rule_files
from turnout.traces.wording import counted


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--quiet", "-q", is_flag=True, help="Count the notices without printing them.")
@json_option
def verify(paths: tuple[Path, ...], quiet: bool, as_json: bool) -> None:
    """Prove the invariants, and find rules, nodes and labels that can play no part.

    PATH is a file or a folder; the default is `rules`. Exits 1 on any error or warning.
    """
    results = {}
    for file in rule_files(paths or ["rules"]):
        results[file] = result = _verify(file)
        if not as_json:
            _echo(file, result, quiet)
    ok = all(result.passed for result in results.values())
    if as_json:
        files = [
            {
                "file": str(file),
                "proved": result.proved,
                "findings": [{**asdict(f.diagnostic), "tests": f.tests} for f in result.findings],
            }
            for file, result in results.items()
        ]
        echo_json({"ok": ok, "files": files})
    if not ok:
        raise click.exceptions.Exit(FINDINGS)


def _verify(file: Path) -> Verification:
    try:
        ruleset = read(file)
    except RuleError as error:
        return Verification([Finding(diagnostic) for diagnostic in error.diagnostics], [])
    with progress_bar(f"Verifying {file}") as advance:
        return analysis.verify(ruleset, lambda fraction: advance(fraction, 1))


def _echo(file: Path, result: Verification, quiet: bool) -> None:
    for finding in result.findings:
        if not (quiet and finding.diagnostic.severity == "notice"):
            click.echo(finding.diagnostic)
            if finding.tests:
                click.echo(
                    f"  to reproduce it, paste this under `tests`:\n{as_yaml(finding.tests)}"
                )
    severities = Counter(finding.diagnostic.severity for finding in result.findings)
    summary = [counted(count, severity) for severity, count in sorted(severities.items())]
    if result.proved:
        summary.insert(0, f"{counted(len(result.proved), 'invariant')} proved")
    click.echo(f"{file}: {', '.join(summary) or 'nothing found'}")
