"""Where a rule set's nodes and edges go on the page. The `graph` macro draws them."""

import math
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import graphlay
from msgspec import Struct, json
from rich.cells import cell_len

from turnout.language import END, Edge, RuleSet, edges

ACROSS, DOWN = "leftright", "topbottom"
FEW_EDGES = 30
MOST_EDGES = 400
PAGE_WIDTH = 1_160

LONGEST_NAME = 28
CHARACTER_WIDTH = 7.6
ARROW = 8
CORNER = 9
MARGIN = 22
COUNT_SIZE = {"width": 40, "height": 16}
PORT_GAP = 12
SPACING = {"node_gap": 22, "dummy_gap": 22, "port_gap": PORT_GAP}
LAYER_GAPS = {ACROSS: 84, DOWN: 46}

Point = complex

_one_at_a_time = ThreadPoolExecutor(1, "turnout-layout")


class Link(Struct):
    """Every way from one node to another."""

    source: str
    target: str
    ways: list[Edge]

    @property
    def classified(self) -> bool:
        return any(way.classifier for way in self.ways)

    @property
    def reasons(self) -> list[str]:
        return [reason for way in self.ways for reason in way.rules or (f"({way.kind})",)]


class Box(Struct):
    name: str
    label: str
    note: str  # the classifiers that the fork after this node asks
    center: Point
    width: float
    height: float


class Track(Struct):
    link: Link
    path: str
    arrow: str
    label_at: Point


class Layout(Struct):
    boxes: list[Box]
    tracks: list[Track]
    corner: Point
    width: int
    height: int


def links(ruleset: RuleSet) -> list[Link]:
    found: dict[tuple[str, str], Link] = {}
    for edge in edges(ruleset):
        ends = (edge.source, edge.target)
        found.setdefault(ends, Link(*ends, [])).ways.append(edge)
    return list(found.values())


def lay_out(ruleset: RuleSet) -> Layout | None:
    """None if the graph is too large or too tangled to draw."""
    return _once(ruleset).result()


@lru_cache(maxsize=16)
def _once(ruleset: RuleSet) -> Future[Layout | None]:
    return _one_at_a_time.submit(_best, ruleset)


def _best(ruleset: RuleSet) -> Layout | None:
    """The first direction that fits the page, or else the narrower. Small graphs go across it."""
    joined = links(ruleset)
    if len(joined) > MOST_EDGES:
        return None
    tried = []
    for direction in (ACROSS, DOWN) if len(joined) <= FEW_EDGES else (DOWN, ACROSS):
        if not (layout := _arrange(ruleset, joined, direction)):
            break
        tried.append(layout)
        if layout.width <= PAGE_WIDTH:
            break
    return min(tried, key=lambda layout: layout.width, default=None)


def _arrange(ruleset: RuleSet, joined: list[Link], direction: str) -> Layout | None:
    boxes = [_box(name, joined, direction) for name in (*ruleset.nodes, END)]
    graph = graphlay.Graph()
    for box in boxes:
        graph.node(box.name, width=box.width, height=box.height)
    for link in joined:
        graph.edge(link.source, link.target, label_size=COUNT_SIZE)
    options = {
        "direction": direction,
        "effort": "balanced" if len(joined) <= FEW_EDGES else "fast",
        "labels": {"clearance": 1},
        "spacing": SPACING | {"layer_gap": LAYER_GAPS[direction]},
    }
    arranger = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("arranger.py")],
        input=json.encode([graph.to_dict(), options]),
        capture_output=True,
    )
    return None if arranger.returncode else _layout(json.decode(arranger.stdout), boxes, joined)


def _layout(drawn: dict[str, Any], boxes: list[Box], joined: list[Link]) -> Layout:
    for box, placed in zip(boxes, drawn["nodes"], strict=True):
        box.center = _point(placed["center"])
    tracks = [_track(link, placed) for link, placed in zip(joined, drawn["edges"], strict=True)]
    margin = Point(MARGIN, MARGIN)
    corner = _point(drawn["bounds"]["min"]) - margin
    size = _point(drawn["bounds"]["max"]) + margin - corner
    return Layout(boxes, tracks, corner, math.ceil(size.real), math.ceil(size.imag))


def _box(name: str, joined: list[Link], direction: str) -> Box:
    leaving = [link for link in joined if link.source == name]
    ways = (way for link in leaving for way in link.ways)
    asked = ", ".join(sorted({way.classifier for way in ways if way.classifier}))
    label, note = shortened(name), shortened(asked and f"asks {asked}")
    width = max(cell_len(label), cell_len(note)) * CHARACTER_WIDTH + 26
    height = 50 if note else 34
    # The side that the edges meet grows with their number, so that the arrows stay apart.
    ports = PORT_GAP * (1 + max(len(leaving), sum(link.target == name for link in joined)))
    if direction == ACROSS:
        return Box(name, label, note, 0, round(width), max(height, ports))
    return Box(name, label, note, 0, round(max(width, ports)), height)


def shortened(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def _track(link: Link, placed: dict[str, Any]) -> Track:
    points = list(dict.fromkeys(map(_point, placed["points"])))
    tip = points[-1]
    back = _toward(tip, points[-2], ARROW) - tip
    points[-1] = tip + back
    path = [f"M{_xy(points[0])}"]
    for (before, bend), (_, after) in pairwise(pairwise(points)):
        radius = min(CORNER, abs(bend - before) / 2, abs(after - bend) / 2)
        enter, leave = _toward(bend, before, radius), _toward(bend, after, radius)
        path.append(f"L{_xy(enter)}Q{_xy(bend)} {_xy(leave)}")
    path.append(f"L{_xy(points[-1])}")
    arrow = " ".join(map(_xy, (tip, tip + back * (1 + 0.55j), tip + back * (1 - 0.55j))))
    return Track(link, "".join(path), arrow, _point(placed["label_anchor"]))


def _toward(start: Point, goal: Point, distance: float) -> Point:
    return start + (goal - start) / (abs(goal - start) or 1) * distance


def _point(placed: dict[str, float]) -> Point:
    return Point(placed["x"], placed["y"])


def _xy(point: Point) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"
