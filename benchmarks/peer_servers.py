"""OPA and Cerbos on loopback, with decision logs on and telemetry off."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc
import httpx
from google.protobuf import descriptor_pool, json_format, message_factory
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from benchmarks.load import Target, grpc_target
from benchmarks.workloads import Workload
from tests.support.ports import free_port
from tests.support.server import eventually

State = dict[str, Any]


@contextmanager
def running(folder: Path, port: int, *command: object) -> Iterator[int]:
    def is_listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    env = os.environ | {"CERBOS_NO_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
    with (
        (folder / f"{port}.log").open("wb") as log,
        subprocess.Popen(map(str, command), stdout=log, stderr=log, env=env) as process,
    ):
        try:
            eventually(is_listening)
            yield process.pid
        finally:
            process.terminate()


def rego(workload: Workload) -> str:
    """Separate rules, not an `else` chain: no two rows overlap, and this is what OPA indexes."""
    rules = [f'rule := "r{n}" if {{ {row.rego} }}' for n, row in enumerate(workload.rows)]
    batch = "batch := [found | some state in input.states; found := rule with input as state]"
    return "\n".join(["package router", 'default rule := ""', *rules, batch, ""])


class Opa:
    def __init__(self, pid: int, port: int) -> None:
        self.pid, self.url = pid, f"http://127.0.0.1:{port}/v1/data/router"

    def answers(self, states: list[State]) -> list[str]:
        with httpx.Client() as client:
            single = [client.post(f"{self.url}/rule", json={"input": s}).json() for s in states]
            batch = client.post(f"{self.url}/batch", json={"input": {"states": states}}).json()
        assert [reply["result"] for reply in single] == batch["result"]
        return batch["result"]

    def one(self, state: State) -> Target:
        return Target(self.pid, f"{self.url}/rule", json.dumps({"input": state}).encode())

    def batch(self, states: list[State]) -> Target:
        body = json.dumps({"input": {"states": states}}).encode()
        return Target(self.pid, f"{self.url}/batch", body, len(states), in_flight=8)


@contextmanager
def opa(workload: Workload, folder: Path, *, logs: bool = True) -> Iterator[Opa]:
    policy, port = folder / "router.rego", free_port()
    policy.write_text(rego(workload))
    # At the default level OPA would also log each request and response, which is not asked of it.
    flags = ["--disable-telemetry", "--log-level=error"]
    flags += ["--set=decision_logs.console=true"] * logs
    command = ["opa", "run", "--server", f"--addr=127.0.0.1:{port}", *flags, policy]
    with running(folder, port, *command) as pid:
        yield Opa(pid, port)


class Cerbos:
    METHOD = "cerbos.svc.v1.CerbosService/CheckResources"

    def __init__(self, pid: int, port: int) -> None:
        self.pid, self.address = pid, f"127.0.0.1:{port}"
        self.channel = grpc.insecure_channel(self.address)
        pool = descriptor_pool.DescriptorPool(ProtoReflectionDescriptorDatabase(self.channel))
        self.request, self.response = (
            message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
            for name in (
                "cerbos.request.v1.CheckResourcesRequest",
                "cerbos.response.v1.CheckResourcesResponse",
            )
        )

    def encode(self, state: State) -> bytes:
        resource = {"kind": "router", "id": "1", "attr": state}
        fields = {
            "principal": {"id": "agent", "roles": ["agent"]},
            "resources": [{"actions": ["route"], "resource": resource}],
        }
        return json_format.ParseDict(fields, self.request()).SerializeToString()

    def answers(self, states: list[State]) -> list[str]:
        call = self.channel.unary_unary(f"/{self.METHOD}", None, self.response.FromString)
        results = (call(self.encode(state)).results[0] for state in states)
        return ["".join(out.val.string_value for out in result.outputs) for result in results]

    def one(self, state: State) -> Target:
        return grpc_target(self.pid, self.address, self.METHOD, [self.encode(state)])


@contextmanager
def cerbos(workload: Workload, folder: Path) -> Iterator[Cerbos]:
    rules = [
        {
            "actions": ["route"],
            "effect": "EFFECT_ALLOW",
            "roles": ["agent"],
            "condition": {
                "match": {"expr": row.rego.replace("input", "R.attr").replace(";", " &&")}
            },
            "output": {"when": {"ruleActivated": f'"r{n}"'}},
        }
        for n, row in enumerate(workload.rows)
    ]
    policy = {"resource": "router", "version": "default", "rules": rules}
    policies, port = folder / "policies", free_port()
    policies.mkdir()
    document = {"apiVersion": "api.cerbos.dev/v1", "resourcePolicy": policy}
    (policies / "router.json").write_text(json.dumps(document))
    config = {
        "server": {
            "grpcListenAddr": f"127.0.0.1:{port}",
            "httpListenAddr": f"127.0.0.1:{free_port()}",
        },
        "storage": {"driver": "disk", "disk": {"directory": str(policies)}},
        "audit": {
            "enabled": True,
            "accessLogsEnabled": False,
            "decisionLogsEnabled": True,
            "backend": "file",
            "file": {"path": str(folder / "audit.log")},
        },
        "telemetry": {"disabled": True},
    }
    (folder / "cerbos.yaml").write_text(json.dumps(config))
    command = ["cerbos", "server", f"--config={folder / 'cerbos.yaml'}", "--log-level=error"]
    with running(folder, port, *command) as pid:
        peer = Cerbos(pid, port)
        with peer.channel:
            yield peer


@contextmanager
def empty_handler(folder: Path) -> Iterator[tuple[int, str]]:
    port = free_port()
    address = f"127.0.0.1:{port}"
    with running(folder, port, sys.executable, "-m", "benchmarks.empty_server", address) as pid:
        yield pid, address
