"""LangGraph graphs whose edges come from a rule set."""

from collections.abc import Mapping
from typing import Any, TypeVar, Unpack

from turnout.client.blocking import blocking
from turnout.client.calls import AsyncClient
from turnout.client.layout import Layout, require_nodes
from turnout.client.options import GraphOptions
from turnout.errors import InvalidRequest
from turnout.extras import needs_extra
from turnout.language.model import END, START

with needs_extra("langgraph", "Routing a LangGraph graph"):
    from langgraph import graph as lg

    from turnout.client.langgraph_fork import KEY, Fork, Wiring, edge_name

__all__ = ["KEY", "route_fork", "route_fork_async", "wire", "wire_async"]

Graph = TypeVar("Graph", bound=lg.StateGraph[Any, Any, Any, Any])


async def wire_async(
    client: AsyncClient,
    ruleset: str,
    graph: Graph,
    nodes: Mapping[str, Any] | None = None,
    **options: Unpack[GraphOptions],
) -> Graph:
    """Add `nodes` to the graph, and all its edges from the rule set. Returns it, to compile."""
    for name, action in (nodes or {}).items():
        graph.add_node(name, action)
    layout = await _layout(client, ruleset, options)
    require_nodes(ruleset, layout.targets, graph.nodes, "the graph")
    # A node that the rules do not name yet gets a fork too, ready for the version that will.
    routed = list(dict.fromkeys([*layout.targets, *(nodes or {})]))
    _require_no_edges(graph, routed)
    wiring = Wiring(client, ruleset, graph, frozenset(routed), **options)
    for node in routed:
        Fork(wiring, node).attach(layout.targets.get(node, ()), defer=node in layout.joins)
    return graph


async def route_fork_async(
    client: AsyncClient, ruleset: str, graph: Graph, after: str, **options: Unpack[GraphOptions]
) -> Graph:
    """Let the rule set choose what follows one node, or START. Add the graph's nodes first."""
    after = START if after == lg.START else after
    layout = await _layout(client, ruleset, options)
    targets = layout.targets_of(after)
    require_nodes(ruleset, [after, *targets], graph.nodes, "the graph")
    wiring = Wiring(client, ruleset, graph, graph.nodes, **options)
    _require_no_edges(graph, [after], but_to=wiring.restart)
    wiring.restart_each_turn()
    Fork(wiring, after).attach(targets, defer=after in layout.joins)
    # The graph's own edges lead to a join, and may be of any length. Deferred, it runs once.
    for join in graph.nodes.keys() & {layout.joins.get(target, END) for target in targets}:
        graph.nodes[join].defer = True
    return graph


wire = blocking(wire_async)
route_fork = blocking(route_fork_async)


async def _layout(client: AsyncClient, ruleset: str, options: GraphOptions) -> Layout:
    described = await client.describe_rule_set(ruleset, version=options.get("version", ""))
    return Layout.of(described.description)


def _require_no_edges(graph: Graph, nodes: list[str], but_to: str = "") -> None:
    """LangGraph would follow both the old edge and the rules' choice."""
    sources = {source for source, target in graph.edges if target != but_to}
    sources.update(source for source, branches in graph.branches.items() if branches)
    for node in nodes:
        if edge_name(node) in sources:
            raise InvalidRequest(
                f"`{node}` already has an edge: remove it, as the rules now choose what follows"
            )
