"""Speed and memory of `turnout replay` from SQLite: python -m benchmarks.replay [--decisions N]

The whole command is measured, start-up included. CPU time is that of all its processes, and
memory is the highest sum of their resident sets. A million decisions take about 0.5 GB of disk.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import click
import psutil

from benchmarks.recorded import RULES, record
from turnout import language

SAMPLE_SECONDS = 0.1


@click.command(help=__doc__)
@click.option("--decisions", default=1_000_000, show_default=True)
@click.option("--random-ids", is_flag=True, help="Give the runs random UUIDs.")
def main(decisions: int, random_ids: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = f"sqlite:///{folder}/traces.db"
        record(store, decisions, random_ids=random_ids)
        everything = _changes_everything(Path(folder))
        print(f"{decisions:,} decisions, {os.cpu_count()} cores")
        print(f"{'case':30}{'changed':>12}{'a CPU-second':>14}{'seconds':>9}{'peak MB':>9}")
        for case, flags in {
            "lower cap, one process": ["--against", "1.1.0", "--workers", "1"],
            "lower cap, all cores": ["--against", "1.1.0"],
            "new output on all, all cores": ["--against", str(everything)],
        }.items():
            changed, cpu, seconds, peak = _measure(store, flags, decisions)
            print(f"{case:30}{changed:12,}{decisions / cpu:14,.0f}{seconds:9.1f}{peak / 1e6:9.0f}")


def _changes_everything(folder: Path) -> Path:
    """The worst case: each answer differs, and only a look at its data shows that."""
    recorded = language.read(RULES / "support/1.0.0.yaml")
    rule = f"  - {{id: stamp, at: [{', '.join(recorded.nodes)}], output: {{stamped: true}}}}\n"
    file = folder / "stamped.yaml"
    file.write_text(recorded.source.decode().replace("\nrules:\n", f"\nrules:\n{rule}"))
    return file


def _measure(store: str, flags: list[str], decisions: int) -> tuple[int, float, float, int]:
    command = [sys.executable, "-m", "turnout", "replay", "support", "--json", *flags]
    before, started, peak = os.times(), time.monotonic(), 0
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen([*command, "--rules", RULES, "--store", store], stdout=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(SAMPLE_SECONDS)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        report = json.load(output)
    after = os.times()
    assert report["total"] == decisions
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return report["changed"], cpu, time.monotonic() - started, peak


if __name__ == "__main__":
    main()
