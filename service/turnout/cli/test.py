"""`turnout test`: runs rule files' own tests, and says which rules they leave untested."""

import re
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import click
from msgspec import Struct

from turnout.catalog import run_tests, uncovered_rules
from turnout.cli.main import FINDINGS
from turnout.cli.options import echo_json, engine_option, json_option
from turnout.engine import Router
from turnout.errors import SetupError
from turnout.language import Diagnostic, RuleError, read, rule_files

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class CaseReport(Struct):
    name: str
    line: int
    passed: bool
    failures: tuple[str, ...]
    explanation: str


class FileReport(Struct):
    file: str
    errors: list[Diagnostic] = []  # why it did not load
    tests: list[CaseReport] = []
    rules: int = 0
    uncovered: list[str] = []

    @property
    def failed(self) -> list[CaseReport]:
        return [case for case in self.tests if not case.passed]

    def covers(self, percent: float) -> bool:
        return 100 * (self.rules - len(self.uncovered)) >= percent * self.rules


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--min-coverage",
    metavar="PERCENT",
    type=click.FloatRange(0, 100),
    default=0,
    help="Fail a file whose tests fire a smaller share of its rules.",
)
@click.option(
    "--junit", type=click.Path(dir_okay=False, path_type=Path), help="Write a JUnit XML report."
)
@engine_option
@json_option
def test(
    paths: tuple[Path, ...], min_coverage: float, junit: Path | None, engine: str, as_json: bool
) -> None:
    """Run the tests in rule files. PATH is a file or a folder; the default is `rules`."""
    reports = [_run(file, engine) for file in rule_files(paths or ["rules"])]
    ok = all(not (each.errors or each.failed) and each.covers(min_coverage) for each in reports)
    failed = sum(len(each.failed) for each in reports)
    passed = sum(len(each.tests) for each in reports) - failed
    if as_json:
        echo_json({"ok": ok, "passed": passed, "failed": failed, "files": reports})
    else:
        for report in reports:
            _echo(report, min_coverage)
        unloaded = sum(bool(each.errors) for each in reports)
        click.echo(
            f"{passed} passed, {failed} failed" + f", {unloaded} not loaded" * bool(unloaded)
        )
    if junit:
        _write_junit(reports, min_coverage, junit)
    if not ok:
        raise click.exceptions.Exit(FINDINGS)


def _run(file: Path, engine: str) -> FileReport:
    try:
        ruleset = read(file)
    except RuleError as error:
        return FileReport(str(file), errors=error.diagnostics)
    results = run_tests(Router(ruleset, engine))
    cases = [
        CaseReport(
            each.test.name, each.test.location.line, each.passed, each.failures, each.explanation
        )
        for each in results
    ]
    uncovered = uncovered_rules(ruleset, results)
    return FileReport(str(file), tests=cases, rules=len(ruleset.rules), uncovered=uncovered)


def _echo(report: FileReport, min_coverage: float) -> None:
    for error in report.errors:
        click.echo(error)
    if report.errors:
        return
    for case in report.failed:
        click.echo(f"{report.file}:{case.line}: {click.style('FAILED', 'red')} {case.name}")
        click.echo(textwrap.indent(_details(case), "  "))
    passed = f"{len(report.tests) - len(report.failed)} of {len(report.tests)} passed"
    click.echo(f"{report.file}: {passed if report.tests else 'no tests'}, {_coverage(report)}")
    if report.uncovered:
        click.echo(f"  never fired: {textwrap.shorten(', '.join(report.uncovered), 400)}")
    if not report.covers(min_coverage):
        click.echo(f"  {click.style('FAILED', 'red')} coverage is under {min_coverage:g}%")


def _details(case: CaseReport) -> str:
    return "\n".join((*case.failures, case.explanation)).strip()


def _coverage(report: FileReport) -> str:
    return f"{report.rules - len(report.uncovered)} of {report.rules} rules covered"


def _write_junit(reports: list[FileReport], min_coverage: float, file: Path) -> None:
    root = ElementTree.Element("testsuites")
    root.extend(_suite(report, min_coverage) for report in reports)
    _count(root)
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(_NOT_IN_XML.sub("\ufffd", text) + "\n", encoding="utf-8")
    except OSError as error:
        raise SetupError(f"cannot write `{file}`: {error.strerror}") from None


def _suite(report: FileReport, min_coverage: float) -> ElementTree.Element:
    suite = ElementTree.Element("testsuite", name=report.file)

    def add(name: str, line: int = 1) -> ElementTree.Element:
        file = report.file
        return ElementTree.SubElement(
            suite, "testcase", name=name, classname=file, file=file, line=str(line)
        )

    for case in report.tests:
        element = add(case.name, case.line)
        if not case.passed:
            failure = ElementTree.SubElement(element, "failure", message=case.failures[0])
            failure.text = _details(case)
    if report.errors:
        error = ElementTree.SubElement(add("loads"), "error", message=report.errors[0].message)
        error.text = "\n".join(map(str, report.errors))
    if not report.covers(min_coverage):
        failure = ElementTree.SubElement(add("coverage"), "failure", message=_coverage(report))
        failure.text = f"never fired: {', '.join(report.uncovered)}"
    _count(suite)
    return suite


def _count(element: ElementTree.Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        element.set(attribute, str(len(list(element.iter(tag)))))
