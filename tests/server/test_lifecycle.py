import queue
import signal

import psutil
import pytest
from grpc import StatusCode

from tests.support.callers import Caller, body, refused, request, stored_decisions
from tests.support.server import Server, ServerFailed, eventually
from turnout.cli.serve import serve
from turnout.v1 import classifier_pb2


def test_every_flag_is_also_a_variable():
    variables = {option.opts[0]: option.envvar for option in serve.params}
    assert variables == {f: "TURNOUT_" + f[2:].replace("-", "_").upper() for f in variables}


def test_by_default_it_listens_on_loopback_and_logs_both_addresses(server):
    (ready,) = server.events("ready")
    assert (ready["grpc"], ready["http"]) == (server.address, server.url)
    sockets = psutil.Process(server.process.pid).net_connections()
    hosts = {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
    assert {host.removeprefix("::ffff:") for host in hosts} == {"127.0.0.1"}


def start_failure(*arguments):
    with pytest.raises(ServerFailed) as failure, Server(*arguments):
        pass
    assert "Traceback" not in failure.value.log
    return failure.value


@pytest.fixture(scope="module")
def two_workers(shared_rules):
    with Server(shared_rules, "--workers", 2) as server:
        yield server


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("flag", ["--port", "--http-port"])
def test_a_second_server_on_a_shared_port_says_why_it_exits(two_workers, rules, workers, flag):
    port = two_workers.port if flag == "--port" else two_workers.http_port
    failure = start_failure(rules, flag, port, "--workers", workers)
    assert failure.exit_code == 2
    assert f"port {port}: address already in use" in failure.log


@pytest.mark.parametrize("workers", [1, 2])
def test_rules_that_never_loaded_stop_the_start_with_their_errors(rules, workers):
    (rules / "echo/1.yaml").write_text("nodes: {START: nowhere}\nrules: []\n")
    failure = start_failure(rules, "--workers", workers)
    assert failure.exit_code == 1
    assert "1.yaml:1:" in failure.log


def test_an_edit_is_served_and_a_broken_one_is_only_logged(rules):
    file = rules / "echo/1.yaml"
    with Server(rules) as server, Caller(server) as caller:
        file.write_text("nodes: {START: edited, edited: END}\nrules: []\n")
        eventually(lambda: caller.decide(ruleset="echo", node="").node == "edited")
        file.write_text("nodes: {START: nowhere}\nrules: []\n")
        eventually(lambda: caller.metric("turnout_reloads_total", result="failed"))
        assert caller.decide(ruleset="echo", node="").node == "edited"
        eventually(lambda: "1.yaml" in server.log and "nowhere" in server.log)


@pytest.mark.parametrize(
    ("workers", "stop"), [(1, signal.SIGTERM), (1, signal.SIGINT), (2, signal.SIGTERM)]
)
def test_a_signal_drains_calls_ends_streams_and_exits_cleanly(rules, llm, workers, stop):
    llm.hang()
    message = classifier_pb2.ClassifyRequest(ruleset="support", classifier="intent", text="Hi")
    flags = ["--workers", workers, "--llm-model", "fake", "--llm-url", llm.url]
    with Server(rules, *flags) as server, Caller(server) as caller:
        requests = queue.Queue()
        requests.put(request())
        stream = caller.router.DecideStream(iter(requests.get, None))
        assert next(stream).node == "human_review"
        in_flight = caller.classifier.Classify.future(message)
        eventually(lambda: llm.in_flight)

        server.process.send_signal(stop)
        with refused(StatusCode.UNAVAILABLE, "stopping"):
            next(stream)
        requests.put(None)
        llm.answer("refund")
        assert in_flight.result().label == "refund"
        assert server.process.wait(60) == 0
        assert '"level": "error"' not in server.log


def worker_of(server, caller):
    """The process at the other end of a caller's gRPC connection."""

    def holds_it(worker):
        theirs = {each.raddr.port for each in worker.net_connections() if each.raddr}
        return theirs & ours

    before = {each.laddr.port for each in psutil.Process().net_connections()}
    digest = caller.decide().digest
    ours = {each.laddr.port for each in psutil.Process().net_connections()} - before
    return next(filter(holds_it, server.workers())).pid, digest


def test_workers_share_the_ports_the_digest_the_store_and_the_metrics(two_workers):
    served, made = set(), 0
    while len(served) < 2 and made < 200:
        with Caller(two_workers) as caller:
            served.add(worker_of(two_workers, caller))
            caller.post("decide", **body()).raise_for_status()
            made += 2
            assert caller.metric("turnout_decisions_total") == made
    assert {pid for pid, _ in served} == {worker.pid for worker in two_workers.workers()}
    assert len({digest for _, digest in served}) == 1
    assert len(stored_decisions(two_workers.store)) == made


def test_dead_workers_are_replaced_and_none_outlives_its_parent(rules):
    with Server(rules, "--workers", 2) as server:
        with Caller(server) as caller:
            caller.decide()
        for worker in server.workers():
            worker.kill()
        eventually(lambda: len(server.events("worker restarted")) == 2)
        with Caller(server) as caller:
            assert caller.decide().node == "human_review"
            assert caller.metric("turnout_decisions_total") == 2

        orphans = psutil.Process(server.process.pid).children()
        server.kill()
        eventually(lambda: all(map(has_ended, orphans)))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
