"""The picture in docs/performance.md."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

OURS, THEIRS = "#1f6feb", "#9aa4af"


def draw(engines: dict[str, dict[str, float]], servers: dict[str, float], file: Path) -> None:
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    leads = {
        shape: min(t for name, t in times.items() if name != "Turnout") / times["Turnout"]
        for shape, times in engines.items()
    }
    _bars(left, leads, [OURS] * len(leads), "{:,.1f}x")
    left.set(xscale="log", title="In process: times faster than the best peer")
    left.axvline(1, color="black", linewidth=0.8)
    left.set_xlim(0.8, 4 * max(leads.values()))
    colors = [OURS if name.lower().startswith("turnout") else THEIRS for name in servers]
    _bars(right, servers, colors, "{:,.0f}")
    right.set(title="Served: decisions per CPU-second", xlim=(0, 1.15 * max(servers.values())))
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "turnout"}):
        figure.savefig(file, metadata={"Date": None})


def _bars(axes: Axes, values: dict[str, float], colors: list[str], label: str) -> None:
    bars = axes.barh(list(values), list(values.values()), color=colors)
    axes.bar_label(bars, fmt=label, padding=3)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
