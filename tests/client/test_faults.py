import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest

from tests.client.flows import SUPPORT_NODES, hops, signing, steps, ticket
from tests.support.server import Server
from turnout.classify import ClassifierSettings
from turnout.client import connect, connect_async, embed
from turnout.errors import DeadlineExceeded, InvalidRequest, Unavailable


class LossyProxy(grpc.GenericRpcHandler):
    """Passes each call on, but loses the answer to a request that it has not seen before."""

    def __init__(self, channel, code):
        self.channel, self.code, self.requests = channel, code, []

    def service(self, details):
        def relay(request, context):
            answer = self.channel.unary_unary(details.method)(request)
            self.requests.append(request)
            if self.requests.count(request) == 1:
                context.abort(self.code, "lost")
            return answer

        return grpc.unary_unary_rpc_method_handler(relay)


@contextmanager
def losing_answers(server, code):
    with grpc.insecure_channel(server.address) as channel, ThreadPoolExecutor(2) as pool:
        proxy = LossyProxy(channel, code)
        listener = grpc.server(pool, [proxy])
        proxy.address = f"127.0.0.1:{listener.add_insecure_port('127.0.0.1:0')}"
        listener.start()
        yield proxy
        listener.stop(None).wait()


@pytest.mark.parametrize("code", [grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED])
async def test_a_lost_answer_is_asked_for_again_and_stored_once(server, code):
    with losing_answers(server, code) as proxy, connect(server.address) as reader:
        with connect(proxy.address, timeout=60) as client:
            first = client.start("support")
            first.drive(signing(SUPPORT_NODES), ticket())
        async with connect_async(proxy.address, timeout=60) as client:
            second = client.start("support")
            await second.drive(signing(SUPPORT_NODES), ticket())
        assert len(proxy.requests) == 2 * 2 * (3 + 2)
        for run in (first, second):
            assert len(hops(reader, run.id)) == 3
            assert len(steps(reader, run.id)) == 2


def test_a_refusal_is_not_retried(server):
    with losing_answers(server, grpc.StatusCode.INVALID_ARGUMENT) as proxy:
        with connect(proxy.address, timeout=60) as client, pytest.raises(InvalidRequest):
            client.decide("support", {})
        assert len(proxy.requests) == 1


def test_a_run_outlasts_a_restart(rules):
    with Server(rules) as server, connect(server.address, timeout=120) as client:
        with ThreadPoolExecutor(1) as pool:

            def crash(state):
                server.kill()
                pool.submit(server.start)

            run = client.start("support")
            run.drive(signing(SUPPORT_NODES) | {"intake": crash}, ticket())
        assert [step.node for step in steps(client, run.id)] == ["intake", "fulfill"]


@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
def test_the_deadline_ends_the_wait_and_the_error_names_the_address(listens):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        address = f"127.0.0.1:{port.getsockname()[1]}"
        with (
            connect(address, timeout=0.5) as client,
            pytest.raises((Unavailable, DeadlineExceeded), match=f"Turnout at {address}"),
        ):
            client.decide("support", {})


def test_a_hung_model_sends_the_run_to_the_fallback(rules, embedding, server, llm):
    llm.hang()
    for client in (
        embed(rules, classify_timeout=0.5, **embedding()),
        connect(server.address, classify_timeout=0.5),
    ):
        with client:
            decision = client.start("support").decide(ticket("money, slowly"), node="triage")
        assert (decision.node, decision.classifier) == ("human_review", "intent")


def test_without_a_model_the_run_takes_the_fallback_and_the_log_says_why(rules, tmp_path, caplog):
    absent = ClassifierSettings(local_model=str(tmp_path))
    with embed(rules, store=f"sqlite:///{tmp_path}/traces.db", classifier=absent) as client:
        decision = client.start("support").decide(ticket("my money"), node="triage")
    assert decision.node == "human_review"
    assert "--llm-model" in caplog.text
    assert "my money" not in caplog.text
