"""Where a rule set's nodes and edges go on the page. The `graph` macro draws them."""

import math
from functools import lru_cache
from itertools import pairwise
from typing import Any

import graphlay
from msgspec import Struct
from rich.cells import cell_len

from turnout.language import END, START, Edge, RuleSet, edges

# Laying out holds the interpreter's lock, so a graph that would stall decisions is not drawn.
MOST_NODES = 150
MOST_EDGES = 400
PAGE_WIDTH = 1_160

LONGEST_NAME = 28
CHARACTER_WIDTH = 7.6
ARROW = 8
CORNER = 9
MARGIN = 22
COUNT_SIZE = {"width": 34, "height": 14}
SPACING = {"layer_gap": 40, "node_gap": 20, "dummy_gap": 18, "port_gap": 12}

Point = complex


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


@lru_cache(maxsize=16)
def lay_out(ruleset: RuleSet) -> Layout | None:
    """Across the page if it fits, and otherwise down it. None if it is too large to draw."""
    joined = links(ruleset)
    if len(ruleset.nodes) > MOST_NODES or len(joined) > MOST_EDGES:
        return None
    across = _arrange(ruleset, joined, "leftright")
    if across.width <= PAGE_WIDTH:
        return across
    return min(across, _arrange(ruleset, joined, "topbottom"), key=lambda layout: layout.width)


def _arrange(ruleset: RuleSet, joined: list[Link], direction: str) -> Layout:
    boxes = [_box(name, joined) for name in (*ruleset.nodes, END)]
    graph = graphlay.Graph()
    for box in boxes:
        graph.node(box.name, width=box.width, height=box.height)
    for link in joined:
        graph.edge(link.source, link.target, label_size=COUNT_SIZE)
    drawn = graphlay.layout(graph, options={"direction": direction, "spacing": SPACING})
    for box, placed in zip(boxes, drawn.nodes, strict=True):
        box.center = _point(placed["center"])
    tracks = [_track(link, placed) for link, placed in zip(joined, drawn.edges, strict=True)]
    margin = Point(MARGIN, MARGIN)
    corner = _point(drawn.bounds["min"]) - margin
    size = _point(drawn.bounds["max"]) + margin - corner
    return Layout(boxes, tracks, corner, math.ceil(size.real), math.ceil(size.imag))


def _box(name: str, joined: list[Link]) -> Box:
    if name in (START, END):
        return Box(name, name, "", 0, 60, 30)
    ways = (way for link in joined if link.source == name for way in link.ways)
    asked = ", ".join(sorted({way.classifier for way in ways if way.classifier}))
    label, note = shortened(name), shortened(asked and f"asks {asked}")
    width = max(cell_len(label), cell_len(note)) * CHARACTER_WIDTH + 26
    return Box(name, label, note, 0, round(width), 50 if note else 34)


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
