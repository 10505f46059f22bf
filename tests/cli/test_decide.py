import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.support.server import Server
from tests.support.service import BROKEN
from turnout import limits
from turnout.cli.main import main

BIG = '{"order": {"status": "paid", "amount": 300}}'


@pytest.fixture
def decide(shipped_rules, monkeypatch):
    monkeypatch.chdir(shipped_rules.parent)

    def run(*arguments, **options):
        return CliRunner().invoke(
            main, ["decide", *map(str, arguments)], catch_exceptions=False, **options
        )

    return run


@pytest.mark.parametrize(
    ("target", "version", "node"),
    [
        (["support"], "1.0.0", "fulfill"),
        (["rules/support"], "1.0.0", "fulfill"),
        (["rules/support/release.yaml"], "1.0.0", "fulfill"),
        (["support", "--engine", "interpreter"], "1.0.0", "fulfill"),
        (["support", "--version", "1.1.0"], "1.1.0", "human_review"),
        (["rules/support/1.1.0.yaml"], "1.1.0", "human_review"),
    ],
)
def test_a_target_is_a_name_a_folder_or_a_file(decide, target, version, node):
    decision = json.loads(decide(*target, "--node", "intake", "--state", BIG, "--json").stdout)
    assert (decision["version"], decision["node"]) == (version, node)


@pytest.mark.parametrize(
    ("arguments", "output"),
    [
        (["support", "--state", "{}"], "intake (the default)"),
        (["support", "--node", "intake", "--state", BIG, "--explain"], "no   over-cap"),
        (["support", "--node", "intake", "--state", "{}"], "needs_input: order.status"),
        (["support", "--node", "intake", "--state", '{"order": 1}'], "invalid_state: order"),
        (["support", "--node", "triage", "--state", '{"message": "hi"}'], "--label intent=LABEL"),
        (["support", "--node", "triage", "--state", "{}", "--label", "intent="], "the fallback"),
        (["research", "--node", "plan", "--state", '{"queries": ["é"]}'], 'search {"query":"é"'),
        (
            ["research", "--path", "reflect,reflect, reflect", "--state", '{"sufficient": false}'],
            'write_report (rule out-of-budget)\n  output  {"complete":false}',
        ),
    ],
)
def test_every_outcome_is_an_answer(decide, arguments, output):
    result = decide(*arguments)
    assert output in result.stdout
    assert result.exit_code == 0


def test_now_is_the_clock_unless_it_is_given(decide):
    segment = {"departs_at": "2025-03-05T08:00:00Z", "status": "scheduled", "fare": 89}
    state = json.dumps({"booking": {"booked_at": "2025-03-01T09:00:00Z", "segments": [segment]}})
    arguments = ("cancellation", "--node", "load_booking", "--state", state)
    assert 'action  notify {"team":"ticketing"}' in decide(*arguments).stdout
    assert '{"refund":89}' in decide(*arguments, "--now", "2025-03-01T10:00:00Z").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["suport", "--state", "{}"], "did you mean `support`?"),
        (["nowhere.yaml", "--state", "{}"], "cannot read `nowhere.yaml`"),
        (["support", "--state", "{}", "--version", "1.2.0"], "has no version `1.2.0`"),
        (["rules/support/1.0.0.yaml", "--state", "{}", "--version", "1.1.0"], "is one version"),
        (["support"], "--state or --states"),
        (["support", "--state", "{amount: 1}"], "not valid JSON"),
        (["support", "--state", "[]"], "must be a JSON object"),
        (["support", "--state", "{}", "--node", "intak"], "did you mean `intake`?"),
        (["support", "--state", "{}", "--label", "refund"], "NAME=LABEL"),
        (["support", "--state", "{}", "--now", "today"], "RFC 3339"),
        (["support", "--states", "nowhere.jsonl"], "No such file"),
    ],
)
def test_misuse_gets_one_message_and_exit_2(decide, arguments, message):
    result = decide(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_broken_live_version_is_reported_and_no_lower_one_answers(decide, tmp_path):
    (tmp_path / "pay").mkdir()
    (tmp_path / "pay" / "1.0.0.yaml").write_text("nodes: {START: END}\nrules: []")
    (tmp_path / "pay" / "1.1.0.yaml").write_text(BROKEN)
    result = decide("pay", "--rules", tmp_path, "--state", "{}")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "1.1.0.yaml:4:" in result.stderr


def test_a_file_of_states_is_read_as_saved_and_bad_lines_are_named(decide, tmp_path):
    lines = [
        b'\xef\xbb\xbf{"query": "2+2"}',
        b"",
        b'{"query": ',
        '{"query": "find a café\u2028nearby"}'.encode(),
        b'{"query": "caf\xe9"}',
        b'{"query": "' + b"x" * limits.REQUEST_BYTES + b'"}',
        b'{"query": "a user"}',
    ]
    (file := tmp_path / "states.jsonl").write_bytes(b"\r\n".join(lines))
    result = decide("query_router", "--states", file, "--json")
    answers = [json.loads(line) for line in result.stdout_bytes.splitlines()]
    assert [each.get("node") or each["line"] for each in answers] == [
        "calculator", 3, "search", 5, 6, "database",
    ]  # fmt: skip
    assert f"{file}:5: the line is not UTF-8" in result.stderr
    assert result.exit_code == 1


def test_a_server_decides_and_records(decide, shipped_rules):
    with Server(shipped_rules) as server:
        options = ("--server", server.address, "--node", "intake", "--json")
        result = decide("support", *options, "--version", "1.1.0", "--states", "-", input=BIG)
        assert decide("suport", *options, "--state", "{}").exit_code == 2
    decision = json.loads(result.stdout)
    assert decision["node"] == "human_review"
    assert decision["run_id"]


def test_deciding_here_loads_no_store_network_or_terminal_library(shipped_rules):
    command = [sys.executable, "-X", "importtime", "-m", "turnout", "decide", "support"]
    done = subprocess.run(
        [*command, "--state", "{}"], cwd=shipped_rules.parent, capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "yaml" in imported
    assert not imported & {"grpc", "rich", "sqlite3", "structlog", "watchdog", "z3"}
