import json
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from tests.support.service import BROKEN, capped
from turnout.cli.main import main

PASSES = "{name: small, state: {amount: 1}, expect: {node: approve}}"
FAILS = '{name: "big <&\\e>", state: {amount: 50}, expect: {node: review}}'


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def turnout(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def write(version, text):
    Path("rules/pay").mkdir(parents=True, exist_ok=True)
    Path(f"rules/pay/{version}.yaml").write_text(text)


def test_a_failure_is_located_and_explained():
    write("1", capped(100, f"tests:\n- {PASSES}\n- {FAILS}"))
    result = turnout("test", "rules")
    assert result.exit_code == 1
    assert "rules/pay/1.yaml:7: FAILED big" in result.stdout
    assert 'node: expected "review", got "approve"' in result.stdout
    assert "no   over-cap" in result.stdout
    assert result.stdout.endswith("1 passed, 1 failed\n")


def test_coverage_names_the_rules_that_never_fired_and_can_gate():
    write("1", capped(100, f"tests: [{PASSES}]"))
    assert "1 of 2 rules covered\n  never fired: over-cap" in turnout("test").stdout
    assert [turnout("test", "--min-coverage", least).exit_code for least in ("50", "51")] == [0, 1]


def test_json_and_junit_report_every_file_even_after_a_broken_one():
    write("1", BROKEN)
    write("2", capped(100, f"tests: [{PASSES}, {FAILS}]"))
    write("3", capped(100))
    report = json.loads(turnout("test", "--json", "--junit", "out/junit.xml").stdout)
    assert (report["ok"], report["passed"], report["failed"]) == (False, 1, 1)
    assert [len(each["errors"]) for each in report["files"]] == [1, 0, 0]
    assert report["files"][2]["uncovered"] == ["tell-cap", "over-cap"]

    junit = ElementTree.parse("out/junit.xml").getroot()
    assert junit.attrib == {"tests": "3", "failures": "1", "errors": "1"}
    assert junit.find(".//testcase[failure]").get("name") == "big <&\ufffd>"


def test_a_path_that_does_not_exist_is_misuse():
    result = turnout("test", "nowhere")
    assert (result.exit_code, result.stderr) == (2, "`nowhere` does not exist\n")


@pytest.mark.parametrize(
    ("arguments", "folder"),
    [((), "rules/starter"), (("my flow",), "rules/my flow"), (("a/b/flow",), "a/b/flow")],
)
def test_the_starter_is_clean_and_the_commands_that_it_suggests_work(arguments, folder):
    _, test, decide, _ = turnout("init", *arguments).stdout.splitlines()
    assert turnout("check", "--strict", folder).exit_code == 0
    assert turnout(*shlex.split(test)[1:], "--min-coverage", "100").exit_code == 0
    assert "intake -> review" in turnout(*shlex.split(decide)[1:]).stdout


def test_init_never_touches_an_existing_rule_set():
    write("2.0.0", "mine")
    assert turnout("init", "pay").exit_code == 2
    assert [file.name for file in Path("rules/pay").iterdir()] == ["2.0.0.yaml"]
    assert json.loads(turnout("init", "--json").stdout)["file"] == "rules/starter/1.0.0.yaml"
