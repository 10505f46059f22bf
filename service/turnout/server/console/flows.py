"""The picture of a replay: at each fork, ribbons from the old targets to the new."""

from collections import Counter

from msgspec import Struct

from turnout.replay import Fork, Report, wording

MOST_FORKS = 8
MOST_RIBBONS = 12
TALLEST = 96
THINNEST = 2
LABEL_HEIGHT = 16
GAP = 22
CAPTION_HEIGHT = 36


class Bar(Struct):
    name: str
    count: int
    y: float
    height: float


class Ribbon(Struct):
    old: str
    new: str
    count: int
    old_y: float
    new_y: float
    height: float


class Flow(Struct):
    fork: Fork
    old: list[Bar]
    new: list[Bar]
    ribbons: list[Ribbon]
    height: float


def flows(report: Report) -> list[Flow]:
    """The forks that changed most."""
    changed = (fork for fork in report.forks if fork.changed)
    forks = sorted(changed, key=lambda fork: -fork.changed)[:MOST_FORKS]
    return [_flow(report, fork) for fork in forks]


def _flow(report: Report, fork: Fork) -> Flow:
    counts: Counter[tuple[str, str]] = Counter()
    for transition in report.transitions:
        if transition.node == fork.node:
            counts[transition.old, wording.new_target(transition)] += transition.count
    moved = dict(counts.most_common(MOST_RIBBONS))
    # For scale, what stays at the targets that lose or gain.
    order = list(dict.fromkeys(name for side in zip(*moved, strict=True) for name in side))
    stayed = {(name, name): fork.unchanged[name] for name in order if name in fork.unchanged}
    shown = sorted((moved | stayed).items(), key=lambda item: [*map(order.index, item[0])])
    scale = TALLEST / sum(count for _, count in shown)
    ribbons = [
        Ribbon(old, new, count, 0, 0, max(THINNEST, count * scale)) for (old, new), count in shown
    ]
    old, new = _stack(ribbons, "old", order), _stack(ribbons, "new", order)
    bottom = max(bar.y + bar.height for bar in (old[-1], new[-1]))
    return Flow(fork, old, new, ribbons, bottom + LABEL_HEIGHT)


def _stack(ribbons: list[Ribbon], side: str, order: list[str]) -> list[Bar]:
    """Stack the bars of one side, and fasten that end of each ribbon to its bar."""
    bars, top = [], float(CAPTION_HEIGHT)
    for name in sorted({getattr(ribbon, side) for ribbon in ribbons}, key=order.index):
        joined = [ribbon for ribbon in ribbons if getattr(ribbon, side) == name]
        height = sum(ribbon.height for ribbon in joined)
        y = top + max(0, LABEL_HEIGHT - height) / 2
        bars.append(Bar(name, sum(ribbon.count for ribbon in joined), y, height))
        for ribbon in joined:
            setattr(ribbon, f"{side}_y", y)
            y += ribbon.height
        top += max(height, LABEL_HEIGHT) + GAP
    return bars
