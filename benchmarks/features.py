"""What each kind of decision, and each other call, costs through each interface.

    python -m benchmarks.features [--stored N]

Figures are CPU microseconds a decision: the caller's for the library, `embed` and the command line
(which reads many states in one process), and the server's for gRPC and HTTP.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import httpx

import turnout
from benchmarks import peer_servers
from benchmarks.load import Target, decisions_per_cpu_second, grpc_target
from benchmarks.recorded import RULES, record
from benchmarks.workloads import table
from tests.support.postgres import Postgres
from tests.support.server import Server
from turnout.v1 import router_pb2

SUPPORT = RULES / "support/1.0.0.yaml"
DECIDE = "turnout.v1.RouterService/Decide"
SECONDS = 1.0

SMALL = {"order": {"status": "paid", "amount": 120}, "message": "Where is my parcel?"}
SECRET = {"api_key": "sk-0123456789abcdef"}
SENTENCE = "The parcel left the depot on Tuesday and should be with you by Friday. "
HISTORY = {
    "messages": [
        {"id": f"m{n}", "role": "assistant", "content": SENTENCE * 13, "tool_calls": [], "n": n}
        for n in range(200)
    ]
}


@dataclass
class Case:
    state: dict[str, Any]
    node: str = "intake"
    explain: bool = False

    @property
    def is_large(self) -> bool:
        return "messages" in self.state


CASES = {
    "small state": Case(SMALL),
    "small, masked": Case(SMALL | SECRET),
    "small, explained": Case(SMALL, explain=True),
    "small, needs_classification": Case(SMALL, node="triage"),
    "200 KB state": Case(SMALL | HISTORY),
    "200 KB, masked": Case(SMALL | HISTORY | SECRET),
    "200 KB, explained": Case(SMALL | HISTORY, explain=True),
}


def in_process(call: Callable[[], Any]) -> float:
    calls, start = 0, time.process_time()
    while (spent := time.process_time() - start) < SECONDS / 2:
        for _ in range(50):
            call()
        calls += 50
    return spent / calls * 1e6


def served(target: Target) -> float:
    target.in_flight = 16 if len(target.body) > 10_000 else target.in_flight
    rate = decisions_per_cpu_second(target, 256)
    return 1e6 / decisions_per_cpu_second(target, max(256, int(rate * SECONDS)))


def whole_process(*arguments: object) -> tuple[float, float]:
    """The CPU and the wall time of the best of several runs, in milliseconds."""
    runs = []
    for _ in range(5):
        before, start = os.times(), time.perf_counter()
        command = [Path(sys.executable).with_name("turnout"), *map(str, arguments)]
        assert subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode < 2
        runs.append((sum(os.times()[2:4]) - sum(before[2:4]), time.perf_counter() - start))
    cpu, wall = map(min, zip(*runs, strict=True))
    return cpu * 1e3, wall * 1e3


def command_line(case: Case, folder: Path) -> float:
    states, count = folder / "states.jsonl", 1_000 if case.is_large else 20_000
    times = []
    for lines in (1, count + 1):
        states.write_text((json.dumps(case.state) + "\n") * lines)
        flags = ["--node", case.node, "--states", states, "--json", *["--explain"] * case.explain]
        times.append(whole_process("decide", SUPPORT, *flags)[0])
    return (times[1] - times[0]) / count * 1e3


def over_the_network(case: Case, server: Server) -> list[float]:
    fields = {"ruleset": "support", "node": case.node, "explain": case.explain}
    requests = [
        router_pb2.DecideRequest(**fields, state_json=json.dumps(case.state)),
        router_pb2.DecideRequest(**fields, state=case.state),
    ]
    pid = server.process.pid
    targets = [grpc_target(pid, server.address, DECIDE, [r.SerializeToString()]) for r in requests]
    body = json.dumps(fields | {"state": case.state}).encode()
    return [*map(served, targets), served(Target(pid, f"{server.url}/v1/decide", body))]


def decisions(server: Server, folder: Path) -> None:
    columns = ["library", "embed", "gRPC, state_json", "gRPC, Struct", "HTTP", "command line"]
    print(f"| µs a decision | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
    router = turnout.load(SUPPORT)
    with turnout.embed(RULES, store=f"sqlite:///{folder}/embedded.db") as client:
        for name, case in CASES.items():
            fields = {"state": case.state, "node": case.node, "explain": case.explain}
            times = [
                in_process(lambda fields=fields: router.decide(**fields)),
                in_process(lambda fields=fields: client.decide("support", **fields)),
                *over_the_network(case, server),
                command_line(case, folder),
            ]
            print(f"| {name} | {' | '.join(f'{t:,.1f}' for t in times)} |", flush=True)


def stores(full_store: str, stored: int, folder: Path) -> None:
    print(
        "\n| server's µs a decision | gRPC, state_json | gRPC, Struct | HTTP |\n|---|--:|--:|--:|"
    )
    with Postgres() as cluster:
        for name, store in {f"{stored:,} stored": full_store, "PostgreSQL": cluster.url}.items():
            with Server(RULES, store=store) as server:
                for size in ("small state", "200 KB state"):
                    times = over_the_network(CASES[size], server)
                    print(f"| {name}, {size} | {' | '.join(f'{t:,.1f}' for t in times)} |")
    with peer_servers.opa(table(10), folder) as opa:
        print(f"| OPA, 200 KB state | | | {served(opa.one(SMALL | HISTORY)):,.1f} |")


def other_calls(store: str, stored: int) -> None:
    print(f"\n| {stored:,} decisions stored | ms |\n|---|--:|")
    with Server(RULES, store=store) as server, httpx.Client(base_url=server.url) as http:
        run_id = http.post("/v1/list-runs", json={}).json()["runs"][0]["run_id"]
        text = {"ruleset": "support", "classifier": "intent", "text": "I want my money back"}
        calls = {
            "record-step": {"ruleset": "support", "run_id": "timed", "node": "intake"},
            "classify": text,
            "get-run": {"run_id": run_id, "explain": True},
            "list-runs": {"ruleset": "support", "rule": "over-cap"},
            "list-rule-sets": {},
            "describe-rule-set": {"ruleset": "support"},
            "check-rule-set": {"source": SUPPORT.read_text()},
        }
        for name, body in calls.items():
            replies = [http.post(f"/v1/{name}", json=body).raise_for_status() for _ in range(20)]
            best = min(reply.elapsed.total_seconds() for reply in replies)
            print(f"| `POST /v1/{name}` | {best * 1e3:,.1f} |")
    commands = {
        "decide": [SUPPORT, "--node", "intake", "--state", json.dumps(SMALL)],
        "check": [SUPPORT],
        "test": [SUPPORT],
        "graph": [SUPPORT],
        "verify": [SUPPORT],
        "diff": [SUPPORT, SUPPORT.with_stem("1.1.0")],
        "traces list": ["--store", store, "--rule", "over-cap"],
        "traces show": [run_id, "--store", store],
    }
    for name, arguments in commands.items():
        wall = whole_process(*name.split(), *arguments)[1]
        print(f"| `turnout {name}`, whole process | {wall:,.0f} |", flush=True)


@click.command(help=__doc__)
@click.option("--stored", default=1_000_000, show_default=True, help="The size of the full store.")
def main(stored: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with Server(RULES) as server:
            decisions(server, folder)
        store = f"sqlite:///{folder}/full.db"
        record(store, stored)
        stores(store, stored, folder)
        other_calls(store, stored)


if __name__ == "__main__":
    main()
