import json
import resource
import subprocess
import sys

import grpc
import pytest
from grpc import StatusCode

from tests.support.callers import Caller, body, refused, stored_decisions
from tests.support.load import Load
from tests.support.postgres import Postgres
from tests.support.server import Server, eventually

SECRETS = {"email": "ada@private.example", "password": "private-password"}


@pytest.fixture
def postgres():
    with Postgres() as cluster:
        yield cluster


def more_answers(load, count=300):
    target = len(load.answered) + count
    eventually(lambda: len(load.answered) >= target)


def test_sigkill_under_load_loses_no_answered_decision(rules):
    with Server(rules) as server:
        with Load(server) as load:
            for _ in range(2):
                more_answers(load)
                server.kill()
                server.start()
            more_answers(load)
            server.kill()
        assert not any(load.audit().values())


def test_decisions_go_on_while_postgresql_is_down_and_arrive_once(rules, postgres):
    with Server(rules, store=postgres.url) as server, Caller(server) as caller:
        with Load(server, pause=0.02) as load:
            more_answers(load)
            postgres.stop()
            more_answers(load)
            assert not load.failures
            server.kill()
            server.start()
            more_answers(load)
            eventually(lambda: caller.metric("turnout_spool_depth") >= 300)
            assert caller.post("list-runs").status_code == 503
            postgres.start()
            more_answers(load)
        eventually(lambda: caller.metric("turnout_spool_depth") == 0)
        assert not any(load.audit().values())


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_is_unavailable_until_there_is_room_again(rules):
    def allow_files_of(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with Server(rules) as server, Caller(server) as caller:
        caller.decide(decision_id="before")
        allow_files_of(1)  # the store, the spool and the log all fail alike
        with refused(StatusCode.UNAVAILABLE, "cannot be committed"):
            caller.decide(decision_id="during")
        assert caller.post("decide", **body(decision_id="during")).status_code == 503
        allow_files_of(resource.RLIM_INFINITY)
        caller.decide(decision_id="after")
        eventually(lambda: len(stored_decisions(server.store)) == 2)
        assert {r["decision_id"] for r in stored_decisions(server.store)} == {"before", "after"}


def test_two_replicas_serve_one_pinned_run_by_turns(rules, shared_rules, postgres):
    file = rules / "support/1.0.0.yaml"
    file.write_text(file.read_text() + "# Only the first replica has this edit.\n")
    with (
        Server(rules, store=postgres.url) as one,
        Server(shared_rules, store=postgres.url) as other,
        Caller(one) as first,
        Caller(other) as second,
    ):
        answer = first.decide(node="", run_id="run")
        digest = answer.digest
        assert second.decide().digest != digest
        for caller in (second, first):
            answer = caller.decide(node=answer.node, run_id="run", version=digest)
        assert answer.node == "END"
        records = second.post("get-run", run_id="run").json()["records"]
        assert [(r["node"], r["digest"]) for r in records] == [
            (node, digest) for node in ("START", "intake", "human_review")
        ]


def test_masked_values_reach_the_caller_and_no_file_log_or_error(rules):
    state = SECRETS | {"value": 1}
    with Server(rules) as server, Caller(server) as caller:
        answer = caller.decide(state, ruleset="echo", node="", run_id="run", explain=True)
        assert json.loads(answer.output_json)["email"] == SECRETS["email"]
        caller.post("record-step", run_id="run", node="work", ruleset="echo", input=state)

        bad = [{"node": "nowhere"}, {"now": "never"}, {"state_json": json.dumps(state)[:-1]}]
        said = [caller.post("decide", ruleset="echo", state=[state]).text]
        for fields in bad:
            with pytest.raises(grpc.RpcError) as failure:
                caller.decide(state, **{"ruleset": "echo", "node": ""} | fields)
            said.append(str(failure.value))
        source = "nodes: {START: END}\nrules: [{id: leak, at: START, output: {all: = state}}]"
        said.append(caller.post("replay", ruleset="echo", source=source).raise_for_status().text)
        said.append(caller.post("get-run", run_id="run", explain=True).raise_for_status().text)
        said.append(caller.http.get("/metrics").text)

        files = [file.read_bytes() for file in server.folder.rglob("*") if file.is_file()]
        assert b"private" not in b"".join(files) + "".join(said).encode()


def test_a_stores_password_stays_out_of_the_log(rules, postgres):
    url = postgres.url + ("&" if "?" in postgres.url else "?") + "password=private-password"
    with Server(rules, store=url) as server, Caller(server) as caller:
        postgres.stop()
        caller.decide()
        assert "spooling" in server.log
        assert "private" not in server.log + caller.post("list-runs").text


BUGGY = """
from turnout.server.calls import DECIDE
from turnout.server.gate import Gate, Visit
from turnout.server.logs import configure_logs
from turnout.server.metrics import Metrics

configure_logs(as_json=True)
try:
    with Visit(Gate(None, Metrics(), None), "grpc", DECIDE, {}):
        float(input())
except Exception as error:
    print(error)
"""


def test_a_bug_is_logged_by_its_place_and_never_by_its_message():
    command = [sys.executable, "-c", BUGGY]
    ran = subprocess.run(command, input="private", capture_output=True, text=True, check=True)
    assert ran.stdout.startswith("internal error")
    assert json.loads(ran.stderr)["exception"].endswith("ValueError")
    assert "private" not in ran.stdout + ran.stderr
