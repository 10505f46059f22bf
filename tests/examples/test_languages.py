"""Each example is built from the protos and run against the real server."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.client.flows import decisions, steps, ticket
from tests.support.server import Server
from tests.support.skips import program
from tests.support.tls import Certificates, variables
from turnout.client import connect

pytestmark = pytest.mark.timeout(900)  # the first build downloads its libraries

TOKEN = "0123456789abcdef"

# The commands that build each example, and then the one that runs it.
COMMANDS = {
    "go": ["go generate", "go build -o gen/support", "gen/support"],
    "typescript": [
        "npm install --no-audit --prefer-offline",
        "npm run build",
        "node gen/js/main.js",
    ],
    "java": ["mvn -B -q compile", "java -cp target/classes:target/dependency/* Support"],
}


@pytest.fixture(scope="module", params=COMMANDS)
def example(request, checkout):
    folder = checkout / "examples" / request.param
    *builds, run = (command.split() for command in COMMANDS[request.param])
    env = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    }
    for tool, *arguments in builds:
        subprocess.run([program(tool), *arguments], cwd=folder, env=env, check=True)

    def run_ticket(state, **access):
        return subprocess.run(
            [*run, json.dumps(state)],
            cwd=folder,
            env=env | variables(**access),
            capture_output=True,
            text=True,
        )

    return run_ticket


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def server(checkout, llm):
    with Server(checkout / "rules", "--llm-model", "test", "--llm-url", llm.url) as server:
        yield server


@pytest.fixture(scope="module")
def guarded(checkout, certificates):
    tokens = {"TURNOUT_TOKENS": f"{TOKEN} decide"}
    with Server(checkout / "rules", *certificates.mutual_flags, env=tokens) as server:
        yield server


@pytest.mark.parametrize(
    ("message", "label", "agent"),
    [("my money", "refund", "refund_agent"), ("hm", "", "human_review")],
)
def test_the_whole_support_flow_runs_and_is_traced(example, server, message, label, agent):
    result = example(ticket(message), address=server.address)
    assert result.returncode == 0, result.stderr
    *visited, run_id = (line.split()[1] for line in result.stdout.splitlines())
    assert visited == ["intake", "triage", agent]
    with connect(server.address) as client:
        first, *rest = decisions(client, run_id)
        outputs = [step.output for step in steps(client, run_id)]
    assert outputs == [{"handled_by": node} for node in visited]
    assert {decision.requested_version for decision in rest} == {first.digest}
    assert [decision.labels for decision in rest] == [{}, {}, {"intent": label}, {}]
    assert rest[-1].path == visited


def test_a_missing_input_stops_the_run(example, server):
    result = example({"order": {"status": "paid"}}, address=server.address)
    assert result.returncode == 1
    assert "order.amount" in result.stderr


def test_mutual_tls_and_a_token_are_set_up_by_variables(example, guarded, certificates):
    access = {"address": guarded.address, "ca": certificates.ca, **certificates.client}
    result = example(ticket(), token=TOKEN, **access)
    assert "-> fulfill" in result.stdout, result.stderr
    assert "send a valid token" in example(ticket(), **access).stderr
