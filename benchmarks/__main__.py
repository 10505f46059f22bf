"""Every benchmark, in turn. Each also runs alone, as `python -m benchmarks.NAME`."""

import subprocess
import sys
from pathlib import Path

import click

from benchmarks import chart, engines, servers

WITHOUT_PEERS = (
    "features",
    "clients",
    "replay",
    "console",
    "store",
    "loading",
    "reloading",
    "proofs",
)


@click.command(help=__doc__)
@click.option("--peers-only", is_flag=True, help="Stop after the comparisons.")
@click.option("--chart", "picture", type=Path, help="Draw the comparisons to this SVG file.")
@click.option("--banking77", help="The data set's folder, for the classifier's benchmark.")
def main(peers_only: bool, picture: Path | None, banking77: str | None) -> None:
    in_process = engines.main()
    print()
    served = servers.main(10)
    print()
    servers.main(1_000)
    if picture:
        chart.draw(in_process, served, picture)
    others = [] if peers_only else [[name] for name in WITHOUT_PEERS]
    for name, *arguments in others + ([["classifier", banking77]] if banking77 else []):
        print(f"\n{name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)


if __name__ == "__main__":
    main()
