"""`turnout serve` beside OPA and Cerbos: decisions per CPU-second of the server, and latency.

python -m benchmarks.servers [NUMBER OF RULES]
"""

import json
import os
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import grpc
import httpx

from benchmarks import peer_servers
from benchmarks.load import Target, decisions_per_cpu_second, grpc_target, latency
from benchmarks.workloads import Workload, table
from tests.support.server import Server
from turnout.v1 import router_pb2, router_pb2_grpc

ROUNDS = 5
FIXED_RATE = 500
SERVICE = "turnout.v1.RouterService"


def write_rules(workload: Workload, rules: Path) -> Path:
    (rules / "bench").mkdir(parents=True)
    (rules / "bench" / "1.json").write_bytes(workload.rule_file())
    return rules


def request(state: dict[str, Any]) -> router_pb2.DecideRequest:
    return router_pb2.DecideRequest(ruleset="bench", state_json=json.dumps(state))


def turnout_answers(server: Server, states: list[dict[str, Any]]) -> list[str]:
    requests = [request(state) for state in states]
    with grpc.insecure_channel(server.address) as channel, httpx.Client() as client:
        stub = router_pb2_grpc.RouterServiceStub(channel)
        batch = stub.DecideBatch(router_pb2.DecideBatchRequest(requests=requests)).responses
        ways = (map(stub.Decide, requests), stub.DecideStream(iter(requests)), batch)
        bodies = [{"ruleset": "bench", "state": state} for state in states]
        rules = [client.post(f"{server.url}/v1/decide", json=b).json()["rule"] for b in bodies]
        assert all([response.rule for response in way] == rules for way in ways)
    return rules


def targets(
    workload: Workload, server: Server, folder: Path, stack: ExitStack
) -> dict[str, Target]:
    unlogged_opa = stack.enter_context(peer_servers.opa(workload, folder, logs=False))
    opa = stack.enter_context(peer_servers.opa(workload, folder))
    cerbos = stack.enter_context(peer_servers.cerbos(workload, folder))
    empty = stack.enter_context(peer_servers.empty_handler(folder))

    states = workload.states[:100]
    answers = turnout_answers(server, states)
    assert answers == opa.answers(states) == cerbos.answers(states), "the servers disagree"
    state = states[answers.index(max(answers))]  # One that a rule matches.
    one = [request(state).SerializeToString()]
    batch = router_pb2.DecideBatchRequest(requests=map(request, states)).SerializeToString()
    stream = [request(each).SerializeToString() for each in states * 5]
    ours = (server.process.pid, server.address)
    body = json.dumps({"ruleset": "bench", "state": state}).encode()
    return {
        "Turnout Decide": grpc_target(*ours, f"{SERVICE}/Decide", one),
        "empty grpc.aio handler": grpc_target(*empty, f"{SERVICE}/Decide", one),
        "Cerbos gRPC": cerbos.one(state),
        "Turnout HTTP": Target(server.process.pid, f"{server.url}/v1/decide", body),
        "OPA HTTP": opa.one(state),
        "Turnout DecideStream": grpc_target(
            *ours, f"{SERVICE}/DecideStream", stream, decisions=len(stream), in_flight=4
        ),
        "Turnout DecideBatch": grpc_target(
            *ours, f"{SERVICE}/DecideBatch", [batch], decisions=len(states), in_flight=8
        ),
        "OPA, 100 a call": opa.batch(states),
        "OPA, 100 a call, no log": unlogged_opa.batch(states),
    }


def calls_for(target: Target, rate: float) -> int:
    """About two CPU-seconds' worth."""
    return max(target.in_flight, int(2 * rate / target.decisions))


def replayed_per_cpu_second(store: str, rules: Path) -> float:
    """The whole command, over all that the load has left in the store."""
    flags = ["--against", "1", "--rules", rules, "--store", store, "--workers", "1", "--json"]
    before = sum(os.times()[2:4])
    printed = subprocess.check_output([sys.executable, "-m", "turnout", "replay", "bench", *flags])
    report = json.loads(printed)
    assert report["changed"] == 0
    return report["total"] / (sum(os.times()[2:4]) - before)


def main(rules: int | str = 10) -> dict[str, float]:
    with ExitStack() as stack:
        workload, folder = table(int(rules)), Path(stack.enter_context(TemporaryDirectory()))
        server = stack.enter_context(Server(write_rules(workload, folder / "rules")))
        entered = targets(workload, server, folder, stack)
        warm = {
            name: decisions_per_cpu_second(target, calls_for(target, 1_000 * target.decisions**0.5))
            for name, target in entered.items()
        }
        rounds = [
            {n: decisions_per_cpu_second(t, calls_for(t, warm[n])) for n, t in entered.items()}
            for _ in range(ROUNDS)
        ]
        rates = {name: statistics.median(each[name] for each in rounds) for name in entered}
        print(f"| {rules} rules | decisions per CPU-second | p50 ms | p99 ms |\n|---|--:|--:|--:|")
        for name, target in entered.items():
            keeps_up = target.decisions == 1 and rates[name] > 2 * FIXED_RATE
            times = [f"{ms:.2f}" for ms in latency(target, FIXED_RATE, 8)] if keeps_up else ["", ""]
            print(f"| {name} | {rates[name]:,.0f} | {' | '.join(times)} |", flush=True)
        rates["turnout replay"] = replayed_per_cpu_second(server.store, folder / "rules")
        print(f"| turnout replay | {rates['turnout replay']:,.0f} | | |", flush=True)
    return rates


if __name__ == "__main__":
    main(*sys.argv[1:])
