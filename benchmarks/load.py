"""Load on loopback from h2load, since a Python client would mostly measure itself."""

import re
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psutil

CONNECTIONS = 4
CALLS_IN_FLIGHT = 64


@dataclass
class Target:
    """One call to repeat, and the process that answers it."""

    pid: int
    url: str
    body: bytes
    decisions: int = 1  # in each call
    is_grpc: bool = False
    in_flight: int = CALLS_IN_FLIGHT


def grpc_target(pid: int, address: str, method: str, messages: list[bytes], **more: int) -> Target:
    framed = b"".join(b"\0" + len(message).to_bytes(4, "big") + message for message in messages)
    return Target(pid, f"http://{address}/{method}", framed, is_grpc=True, **more)


def decisions_per_cpu_second(target: Target, calls: int) -> float:
    before = _cpu_seconds(target.pid)
    _h2load(target, calls)
    return calls * target.decisions / (_cpu_seconds(target.pid) - before)


def latency(target: Target, calls_a_second: int, seconds: int) -> tuple[float, float]:
    """The 50th and 99th percentile at a fixed rate, in milliseconds."""
    with tempfile.NamedTemporaryFile("r") as log:
        pace = [f"--rps={calls_a_second / CONNECTIONS}", f"--log-file={log.name}"]
        _h2load(target, calls_a_second * seconds, *pace, connections=CONNECTIONS)
        cuts = statistics.quantiles((int(line.split()[2]) / 1e3 for line in log), n=100)
    return cuts[49], cuts[98]


def _cpu_seconds(pid: int) -> float:
    process = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))


def _h2load(target: Target, calls: int, *flags: str, connections: int = 0) -> None:
    if target.is_grpc:
        streams = max(1, target.in_flight // CONNECTIONS)
        kind = ["-Hcontent-type: application/grpc", "-Hte: trailers", f"-m{streams}"]
        connections = min(CONNECTIONS, target.in_flight)
    else:
        kind = ["--h1", "-Hcontent-type: application/json"]
        connections = connections or target.in_flight
    with tempfile.NamedTemporaryFile() as body:
        Path(body.name).write_bytes(target.body)
        command = ["h2load", f"-n{calls}", f"-c{connections}", f"-d{body.name}", *kind, *flags]
        report = subprocess.run(
            [*command, target.url], capture_output=True, text=True, timeout=300, check=True
        ).stdout
    # A refused gRPC call is still HTTP 200, but it has no body.
    answered = int(re.search(r"\((\d+)\) data", report)[1])
    assert f"{calls} 2xx" in report and answered >= 5 * calls, report
