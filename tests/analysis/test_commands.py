import json
import os
import pty
import subprocess
import sys

import pytest
from click.testing import CliRunner

from turnout.cli.main import main

RULES = """
nodes: {START: fulfill, review: END, fulfill: END}
rules:
  - {id: over-cap, at: START, when: %s, route: review}
"""
INVARIANT = "invariants: [{id: capped, at: START, when: amount > 500, never: fulfill}]\n"


@pytest.fixture
def write(tmp_path):
    def write(version, when, rest=""):
        file = tmp_path / f"{version}.yaml"
        file.write_text(RULES % json.dumps(when) + rest)
        return str(file)

    return write


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_verify_says_what_it_proved(write):
    file = write(1, "amount > 500", INVARIANT)
    result = run("verify", file)
    assert (result.exit_code, result.output) == (0, f"{file}: 1 invariant proved\n")


def test_the_test_that_verify_prints_can_be_pasted_as_it_stands(write):
    result = run("verify", write(1, "amount > 600", INVARIANT))
    assert result.exit_code == 1
    printed = result.output.split("under `tests`:\n")[1].splitlines()[:-1]
    pasted = write(2, "amount > 600", "tests:\n" + "\n".join(printed))
    assert run("test", pasted).output.endswith("1 passed, 0 failed\n")


def test_verify_reports_a_file_that_does_not_load_and_goes_on(write, tmp_path):
    write(1, "amount >")
    write(2, "amount > 1 and amount < 1")
    result = run("verify", str(tmp_path), "--json")
    first, second = json.loads(result.output)["files"]
    assert result.exit_code == 1
    assert [finding["severity"] for finding in first["findings"]] == ["error"]
    assert [finding["code"] for finding in second["findings"]] == [
        "unreachable-node",
        "never-holds",
    ]


def test_notices_do_not_fail_verify_and_quiet_only_counts_them(write):
    file = write(1, "amount > 500", "  - {at: START, when: vip, route: END}")
    assert "notice: overlap" in run("verify", file).output
    result = run("verify", "--quiet", file)
    assert (result.exit_code, result.output) == (0, f"{file}: 1 notice\n")


@pytest.mark.parametrize(
    ("new", "code", "equivalent"),
    [
        ("matches(q, 'a+') and true", 0, True),
        ("matches(q, 'b')", 1, False),
        ("matches(q, 'a')", 1, None),
    ],
)
def test_diff_exits_zero_only_on_a_proof(write, new, code, equivalent):
    result = run("diff", write(1, "matches(q, 'a+')"), write(2, new), "--json")
    assert (result.exit_code, json.loads(result.output)["equivalent"]) == (code, equivalent)


def test_diff_gives_the_fork_the_state_and_both_decisions(write):
    result = run("diff", write(1, "amount > 500"), write(2, "amount >= 500"), "--json")
    (change,) = json.loads(result.output)["changes"]
    assert (change["node"], change["state"]) == ("START", {"amount": 500})
    assert (change["old"]["node"], change["new"]["node"]) == ("fulfill", "review")


def test_text_from_rules_stays_text_in_the_markdown(write, tmp_path):
    report = tmp_path / "report.md"
    run(
        "diff",
        write(1, "q == '' and false"),
        write(2, "q == '``` | <b>@all'"),
        "--report",
        str(report),
    )
    lines = report.read_text().splitlines()
    row = next(line for line in lines if "@all" in line)
    assert row.startswith('| `START` | ```` {"q": "``` \\| <b>@all"} ```` | `fulfill` (default) |')
    assert "````yaml" in lines


def test_misuse_exits_two_with_one_message(write, tmp_path):
    file = write(1, "true")
    assert run("diff", file, str(tmp_path / "absent.yaml")).exit_code == 2
    assert run("verify", str(tmp_path / "absent")).exit_code == 2
    result = run("diff", file, file, "--report", str(tmp_path / "absent" / "report.md"))
    assert (result.exit_code, "cannot write" in result.stderr) == (2, True)


def test_a_terminal_gets_a_progress_bar(write):
    ours, theirs = pty.openpty()
    command = [
        sys.executable,
        "-m",
        "turnout",
        "diff",
        write(1, "x > 1"),
        write(2, "x > 2"),
        "--json",
    ]
    ran = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    )
    shown = os.read(ours, 65_536).decode(errors="replace")
    os.close(ours)
    os.close(theirs)
    assert "Comparing" in shown
    assert json.loads(ran.stdout)["equivalent"] is False
