"""How long the console's pages take on a large store: python -m benchmarks.console

Each page is fetched over loopback from a real server: once cold, then nine more times.
"""

import re
import statistics
import tempfile
import time
from collections.abc import Iterator

import click
import httpx
import psutil

from benchmarks.recorded import RULES, record
from tests.support.server import Server

REPEATS = 10


@click.command(help=__doc__)
@click.option("--decisions", default=1_000_000, show_default=True)
@click.option("--random-ids", is_flag=True, help="Give the runs random UUIDs.")
def main(decisions: int, random_ids: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = f"sqlite:///{folder}/traces.db"
        record(store, decisions, random_ids=random_ids)
        with Server(RULES, store=store) as server, httpx.Client(base_url=server.url) as client:
            process = psutil.Process(server.process.pid)
            print(f"{decisions:,} decisions; milliseconds")
            print(f"{'page':34}{'first':>8}{'median':>8}{'CPU':>8}")
            for name, address in _pages(client):
                cpu = sum(process.cpu_times()[:2])
                times = [_milliseconds(client, address) for _ in range(REPEATS)]
                cpu = (sum(process.cpu_times()[:2]) - cpu) / REPEATS * 1000
                print(f"{name:34}{times[0]:8.0f}{statistics.median(times):8.0f}{cpu:8.0f}")


def _pages(client: httpx.Client) -> Iterator[tuple[str, str]]:
    yield "rule sets", "/"
    yield "one rule set", "/ruleset?name=support"
    yield "runs", "/runs"
    run = re.findall(r'"/run\?id=([\w-]+)"', client.get("/runs").text)[-1]
    yield "runs of a rule", "/runs?ruleset=support&rule=complains"
    yield "runs through a node", "/runs?node=human_review"
    yield "runs of an outcome that none has", "/runs?outcome=step_limit"
    yield "runs by a short id prefix", f"/runs?id={run[:2]}"
    yield "runs by a long id prefix", f"/runs?id={run[:-2]}"
    yield "one run", f"/run?id={run}"
    decision = re.findall(r'id="decision-(\w+)"', client.get(f"/run?id={run}").text)[1]
    yield "try a recorded decision", f"/try?run={run}&decision={decision}"
    yield "replay form", "/replay?ruleset=support"


def _milliseconds(client: httpx.Client, address: str) -> float:
    started = time.perf_counter()
    client.get(address).raise_for_status()
    return (time.perf_counter() - started) * 1000


if __name__ == "__main__":
    main()
