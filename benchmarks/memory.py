"""A worker's resident memory over one million decisions. It exits 1 unless it is low and flat."""

import sys
from pathlib import Path

import psutil

from tests.support import load
from tests.support.callers import Caller
from tests.support.server import Server

RULES = Path(__file__).parent.parent / "rules"

ROUNDS = 10
# How each round's 100,000 decisions are sent: groups of 100, each with its own ids and states.
GROUPS = {load.batch: 970, load.stream: 20, load.unary: 5, load.http: 5}
GROUP = 100

CEILING_MB = 150
GROWTH_MB = 5


def main() -> int:
    sizes, sent = [], 0
    with Server(RULES) as server, Caller(server) as caller:
        worker = psutil.Process(server.process.pid)
        print(f"{'decisions':>10}{'MB':>8}\n{0:10}{worker.memory_info().rss / 1e6:8.1f}")
        for _ in range(ROUNDS):
            for way, groups in GROUPS.items():
                for _ in range(groups):
                    bodies = [load.numbered(way, sent + number) for number in range(GROUP)]
                    sent += sum(map(bool, way(caller, bodies)))
            sizes.append(worker.memory_info().rss / 1e6)
            print(f"{sent:10,}{sizes[-1]:8.1f}", flush=True)
    # The first rounds fill the store's page cache.
    return int(max(sizes) > CEILING_MB or sizes[-1] - sizes[ROUNDS // 2 - 1] > GROWTH_MB)


if __name__ == "__main__":
    sys.exit(main())
