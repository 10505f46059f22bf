from itertools import combinations

import pytest

from tests.console.site import edges, fifty_nodes, follow, texts
from tests.support.server import Server
from turnout.language import parse
from turnout.server.console.layout import MOST_EDGES, lay_out


def test_the_overview_shows_the_release_the_errors_and_the_share_of_the_model(page):
    page.goto("/")
    [support] = texts(page, "tr:has-text('support ticket')")

    assert "1 load error" in support
    assert "1.0.0 live 1.1.0 canary 10%" in support
    assert support.endswith("186 99.5% 0.5%")


def test_a_rule_set_shows_its_traffic_on_the_graph(page):
    page.goto("/")
    follow(page, "support")

    assert texts(page, ".stats dd")[:3] == ["186", "185 99.5%", "1 0.5%"]
    assert "intake → fulfill: (default). 59 decisions" in texts(page, ".edge title")
    assert sorted(texts(page, ".count")) == ["1", "1", "1", "1", "1", "59", "59", "62"]
    assert "intake → close_ticket" in edges(page, ".idle")
    assert texts(page, ".node.classified text") == ["triage", "asks intent"]
    assert "triage → refund_agent" in edges(page, ".classified")
    assert "2.0.0.yaml:2:" in page.inner_text(".notice")


def test_rules_that_never_fired_are_plain_to_see(page):
    page.goto("/ruleset?name=support")
    assert texts(page, "tr:has-text('over-cap') .number") == ["1"]

    follow(page, "Show only those that never fired")

    assert texts(page, "tr:has(.tag.warn) .name") == ["already-refunded", "complains", "asks"]
    assert page.locator("#rules tbody tr").count() == 3


def test_each_version_has_traffic_of_its_own(page):
    page.goto("/ruleset?name=support")
    follow(page, "1.1.0 canary 10%")

    assert "has made no decisions yet" in page.inner_text("main")
    assert not texts(page, ".count")


def test_every_branch_of_a_fan_out_carries_traffic_to_the_join(page):
    page.goto("/ruleset?name=parallel")
    assert edges(page, ".idle") == {"START → END"}


def test_a_graph_of_fifty_nodes_is_readable(page):
    page.goto("/ruleset?name=fifty")
    measure = "shapes => shapes.map(shape => shape.getBoundingClientRect().toJSON())"
    boxes = page.eval_on_selector_all(".node rect", measure)
    names = page.eval_on_selector_all(".node text", measure)

    assert len(boxes) == 52
    for box, name in zip(boxes, names, strict=True):
        assert box["left"] < name["left"] and name["right"] < box["right"]
        assert name["height"] >= 11
    for a, b in combinations(boxes, 2):
        gaps = (a["left"] - b["right"], b["left"] - a["right"])
        assert max(*gaps, a["top"] - b["bottom"], b["top"] - a["bottom"]) > 5


@pytest.mark.parametrize(
    "source",
    [
        "nodes: {START: END}\nrules: []",
        "nodes: {START: a, a: a, unreached: END}\nrules: [{id: r, at: a, when: done, route: END}]",
        "nodes: {START: a, a: a}\nrules: []",
        '[{"conditions": {"name": "a", "operator": "is_true", "value": true}, "actions": []}]',
    ],
    ids=["no nodes", "a loop", "no way to END", "plain business-rules"],
)
def test_odd_graphs_are_drawn_whole(source):
    ruleset = parse(source.encode(), name="odd", version="1", file="1.yaml")
    assert [box.name for box in lay_out(ruleset).boxes] == [*ruleset.nodes, "END"]


def test_a_large_rule_set_is_paged_and_its_graph_is_not_drawn(tab, tmp_path):
    (tmp_path / "large").mkdir()
    (tmp_path / "large/1.json").write_text(fifty_nodes(rules=3 * MOST_EDGES, reach=49))
    with Server(tmp_path) as server, tab(server.url) as page:
        page.goto("/ruleset?name=large")
        assert "Too large to draw" in page.inner_text("main")

        follow(page, "Next")

        assert texts(page, ".name")[0] == "jump-200"
        page.goto("/runs")
        assert "No runs yet" in page.inner_text("main")
        page.goto("/replay?against=1")
        assert "Widen the time range" in page.inner_text("#report")
