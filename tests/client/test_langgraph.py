import operator
import subprocess
import sys
from dataclasses import dataclass, field
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import BaseModel

from tests.client.flows import SUPPORT_NODES, decisions, hops, ticket
from tests.support.server import eventually
from turnout.client import InvalidState, NeedsInput, StepLimit, connect_async, embed_async
from turnout.client.langgraph import route_fork, route_fork_async, wire, wire_async
from turnout.errors import InvalidRequest

THREAD = {"configurable": {"thread_id": "1"}, "recursion_limit": 100}


class State(TypedDict, total=False):
    order: dict
    message: str
    wanted: int
    score: int
    calls: list
    approved: bool
    visited: Annotated[list, operator.add]
    turnout: dict


def visiting(*names):
    return {name: lambda state, name=name: {"visited": [name]} for name in names}


def graph_of(nodes):
    graph = StateGraph(State)
    for name, action in nodes.items():
        graph.add_node(name, action)
    return graph


def run_id(state, ruleset):
    return state["turnout"][ruleset]["run"]["run_id"]


def test_one_call_wires_a_graph(embedded):
    app = wire(embedded, "support", StateGraph(State), visiting(*SUPPORT_NODES)).compile()
    assert app.invoke(ticket("my money"))["visited"] == ["intake", "triage", "refund_agent"]
    assert app.invoke(ticket(amount=900))["visited"] == ["intake", "human_review"]
    drawn = {(edge.source, edge.target) for edge in app.get_graph().edges}
    assert {target for source, target in drawn if source == "support.after.intake"} == {
        *("close_ticket", "human_review", "triage", "fulfill")
    }


async def test_an_async_graph_takes_any_client(embedded, server, rules, embedding):
    async def intake(state):
        return {"visited": ["async intake"]}

    nodes = visiting(*SUPPORT_NODES) | {"intake": intake}
    async with connect_async(server.address) as remote, embed_async(rules, **embedding()) as local:
        fork = graph_of(nodes).add_edge(START, "intake")
        for graph, visited in (
            (wire(embedded, "support", StateGraph(State), nodes), "faq_agent"),
            (await wire_async(remote, "support", StateGraph(State), nodes), "faq_agent"),
            (await route_fork_async(local, "support", fork, after="intake"), "triage"),
        ):
            state = await graph.compile().ainvoke(ticket("Why?"))
            assert (state["visited"][0], state["visited"][-1]) == ("async intake", visited)


def test_a_node_that_the_graph_lacks_fails_at_build_time_with_the_nearest_name(embedded):
    nodes = visiting(*SUPPORT_NODES)
    nodes["human_reveiw"] = nodes.pop("human_review")
    with pytest.raises(InvalidRequest, match=r"`human_review`.*`human_reveiw`"):
        wire(embedded, "support", StateGraph(State), nodes)
    with pytest.raises(InvalidRequest, match=r"`human_review`.*`human_reveiw`"):
        route_fork(embedded, "support", graph_of(nodes), after="intake")
    with pytest.raises(InvalidRequest, match=r"no node `intak`.*`intake`"):
        route_fork(embedded, "support", graph_of(nodes), after="intak")


def test_an_edge_that_would_compete_with_the_rules_is_refused(embedded):
    graph = graph_of(visiting(*SUPPORT_NODES)).add_conditional_edges("intake", lambda _: END)
    with pytest.raises(InvalidRequest, match="`intake` already has an edge"):
        route_fork(embedded, "support", graph, after="intake")


def test_a_reload_may_add_edges_but_a_node_that_the_graph_lacks_is_an_error(embedded, rules):
    file = rules / "growing" / "1.yaml"
    file.parent.mkdir()

    def publish(node):
        file.write_text(f"nodes: {{START: {node}, {node}: END}}\nrules: []\ndescription: {node}")
        eventually(lambda: node in [info.description for info in embedded.list_rule_sets()])

    publish("old")
    app = wire(embedded, "growing", StateGraph(State), visiting("old", "spare")).compile()
    publish("spare")
    assert hops(embedded, run_id(app.invoke({}), "growing"))[-1] == ("spare", "END")
    publish("unheard_of")
    with pytest.raises(InvalidRequest, match="`unheard_of`"):
        app.invoke({})


@pytest.mark.parametrize("how", ["wire", "wire with interrupts", "route_fork"])
def test_each_turn_of_a_chat_is_a_new_run_with_its_own_intent(embedded, how):
    def reply(name):
        return lambda state: {"messages": [AIMessage(name)]}

    nodes = {name: reply(name) for name in SUPPORT_NODES}
    graph = StateGraph(MessagesState)

    def select(state):
        return ticket(next(m for m in reversed(state["messages"]) if m.type == "human").content)

    if how == "route_fork":
        for name, action in nodes.items():
            graph.add_node(name, action)
        graph.add_edge(START, "intake").add_edge("intake", "triage")
        route_fork(embedded, "support", graph, after="triage", select=select)
    else:
        wire(embedded, "support", graph, nodes, select=select, interrupt=how != "wire")
    app = graph.compile(InMemorySaver())

    runs = []
    for text, agent in [("I want my money", "refund_agent"), ("Are you open?", "faq_agent")]:
        state = app.invoke({"messages": [("user", text)]}, THREAD)
        assert state["messages"][-1].content == agent
        assert list(state) == ["messages"]
        saved = app.get_state(THREAD).values
        assert sorted(saved) == ["messages", "turnout"]
        runs.append(saved["turnout"]["support"]["run"])
    assert runs[0]["run_id"] != runs[1]["run_id"]
    assert runs[1]["path"].count("triage") == 1


def approvals(client, effects):
    def act(name):
        def node(state):
            effects.append(name)
            return {} if name == "agent" else {"calls": state["calls"][1:]}

        return node

    nodes = {name: act(name) for name in ("agent", "tool", "decline")}

    def on_decision(decision):
        effects.extend(action.name for action in decision.actions)

    graph = wire(
        client, "approvals", StateGraph(State), nodes, interrupt=True, on_decision=on_decision
    )
    return graph.compile(InMemorySaver())


def question(state):
    (pause,) = state["__interrupt__"]
    return pause.value


def test_two_risky_calls_each_need_their_own_approval_and_no_effect_repeats(embedded):
    effects = []
    app = approvals(embedded, effects)
    first = question(app.invoke({"calls": ["a", "b"]}, THREAD))
    assert (first["node"], first["missing"], effects) == ("agent", ["approved"], ["agent"])
    second = question(app.invoke(Command(resume=True), THREAD))
    assert (second, effects) == (first, ["agent", "notify", "tool", "agent"])
    state = app.invoke(Command(resume={"approved": False}), THREAD)
    assert effects[4:] == ["decline", "agent"]
    assert "__interrupt__" not in state
    assert [to for node, to in hops(embedded, first["run_id"]) if node == "agent"] == [
        *("needs_input", "tool", "needs_input", "decline", "END")
    ]


def test_input_that_update_state_supplies_is_not_asked_for_again(embedded):
    effects = []
    app = approvals(embedded, effects)
    question(app.invoke({"calls": ["a"]}, THREAD))
    app.update_state(THREAD, {"approved": True})
    assert "__interrupt__" not in app.invoke(None, THREAD)
    assert effects == ["agent", "notify", "tool", "agent"]


def test_an_answer_that_will_not_do_is_asked_for_again(embedded):
    effects = []
    app = approvals(embedded, effects)
    app.invoke({"calls": ["a"]}, THREAD)
    assert "boolean" in question(app.invoke(Command(resume="yes"), THREAD))["problem"]
    assert question(app.invoke(Command(resume={"other": 1}), THREAD))["missing"] == ["approved"]
    app.invoke(Command(resume=True), THREAD)
    assert effects == ["agent", "notify", "tool", "agent"]


def test_a_new_turn_abandons_an_open_question(embedded):
    graph = StateGraph(TypedDict("Query", {"query": str, "visited": list}))
    nodes = visiting("calculator", "search", "database", "llm_fallback", "synthesize")
    app = wire(embedded, "query_router", graph, nodes, interrupt=True).compile(InMemorySaver())
    first = question(app.invoke({"visited": []}, THREAD))
    second = question(app.invoke({"visited": []}, THREAD))
    assert first["run_id"] != second["run_id"]
    app.invoke(Command(resume="Find it"), THREAD)
    assert hops(embedded, second["run_id"])[:2] == [("START", "needs_input"), ("START", "search")]


def test_editing_the_state_at_a_breakpoint_keeps_the_route(embedded):
    graph = wire(embedded, "support", StateGraph(State), visiting(*SUPPORT_NODES))
    app = graph.compile(InMemorySaver(), interrupt_before=["fulfill"])
    app.invoke(ticket(), THREAD)
    app.update_state(THREAD, {"message": "edited"})
    assert app.invoke(None, THREAD)["visited"] == ["intake", "fulfill"]


@pytest.mark.parametrize(
    ("ruleset", "state", "error"),
    [
        ("support", {"order": {"status": "paid"}}, NeedsInput),
        ("support", ticket(amount="900"), InvalidState),
        ("loop", {"wanted": 100}, StepLimit),
    ],
)
def test_a_decision_without_a_route_is_an_error(embedded, ruleset, state, error):
    nodes = visiting(*SUPPORT_NODES, "draft", "review", "publish")
    with pytest.raises(error):
        wire(embedded, ruleset, StateGraph(State), nodes).compile().invoke(state, THREAD)


def test_the_rules_see_the_state_after_its_reducers_and_output_updates_it(embedded):
    app = wire(
        embedded, "loop", StateGraph(State), visiting("draft", "review", "publish")
    ).compile()
    state = app.invoke({"wanted": 1, "visited": ["before"]})
    assert state["score"] == 5
    seen = decisions(embedded, run_id(state, "loop"))[1].state
    assert seen == {"wanted": 1, "visited": ["before", "draft"]}


def test_a_single_fork_counts_the_nodes_that_it_chose(embedded):
    graph = graph_of(visiting("draft", "review", "publish"))
    graph.add_edge(START, "review").add_edge("draft", "review")
    app = route_fork(embedded, "loop", graph, after="review").compile()
    assert app.invoke({"wanted": 2})["visited"] == [*["review", "draft"] * 2, "review", "publish"]


def test_a_node_that_returns_its_whole_state_does_not_revive_the_last_turn(embedded):
    nodes = dict.fromkeys(["welcome", "draft", "review", "publish"], lambda state: state)
    graph = graph_of(nodes).add_edge(START, "welcome").add_edge("welcome", "review")
    app = route_fork(embedded, "loop", graph, after="review").compile(InMemorySaver())
    first, second = (app.invoke({"wanted": 1}, THREAD) for _ in range(2))
    assert run_id(first, "loop") != run_id(second, "loop")
    assert second["turnout"]["loop"]["run"]["path"] == ["review"]


def test_two_rule_sets_route_forks_of_one_graph(embedded):
    graph = graph_of(visiting(*SUPPORT_NODES, "draft", "review", "publish"))
    route_fork(embedded, "support", graph, after="intake")
    route_fork(embedded, "support", graph, after=START)
    route_fork(embedded, "loop", graph.add_edge("fulfill", "review"), after="review")
    state = graph.compile().invoke(ticket() | {"wanted": 0})
    assert state["visited"] == ["intake", "fulfill", "review", "publish"]
    assert hops(embedded, run_id(state, "support")) == [("START", "intake"), ("intake", "fulfill")]


class DictResearch(TypedDict, total=False):
    queries: list
    sufficient: bool
    spent_usd: float
    found: Annotated[list, operator.add]


@dataclass
class PlainResearch:
    queries: list = field(default_factory=list)
    query: str = ""
    position: int = 0
    sufficient: bool = False
    spent_usd: float = 0
    found: Annotated[list, operator.add] = field(default_factory=list)


class ModelResearch(BaseModel):
    queries: list = []
    query: str = ""
    position: int = 0
    sufficient: bool = False
    spent_usd: float = 0
    found: Annotated[list, operator.add] = []


@pytest.mark.parametrize(
    ("schema", "start"),
    [(DictResearch, {"spent_usd": 0}), (PlainResearch, {}), (ModelResearch, {})],
)
def test_a_fan_out_sends_each_payload_in_the_shape_of_the_state(embedded, schema, start):
    read = operator.getitem if schema is DictResearch else getattr
    nodes = {
        "plan": lambda state: {"queries": ["a", "b"]},
        "search": lambda state: {"found": [read(state, "query") + read(state, "queries")[0]]},
        "reflect": lambda state: {"sufficient": len(read(state, "found")) > 2},
        "write_report": lambda state: {},
    }
    app = wire(embedded, "research", StateGraph(schema), nodes).compile(InMemorySaver())
    assert app.invoke(start, THREAD)["found"] == ["aa", "ba"] * 2
    recorded = hops(embedded, run_id(app.get_state(THREAD).values, "research"))
    assert recorded.count(("search", "reflect")) == 2


def test_a_longer_branch_of_a_wired_graph_gives_one_decision_and_one_join(embedded):
    def slow(state):
        return Command(update={"visited": ["slow"]}, goto="slower")

    graph = graph_of(visiting("slower", "slowest")).add_edge("slower", "slowest")
    nodes = visiting("plan", "quick", "join") | {"slow": slow}
    state = wire(embedded, "spread", graph, nodes).compile().invoke({})
    assert state["visited"] == ["plan", "quick", "slow", "slower", "slowest", "join"]
    assert hops(embedded, run_id(state, "spread")) == [
        *(("START", "plan"), ("plan", "join"), ("quick", "join"), ("join", "END"))
    ]


def test_a_longer_branch_of_an_existing_graph_gives_one_join(embedded):
    graph = graph_of(visiting("plan", "quick", "slow", "slower", "join"))
    graph.add_edge(START, "plan").add_edge("quick", "join")
    graph.add_edge("slow", "slower").add_edge("slower", "join")
    state = route_fork(embedded, "spread", graph, after="plan").compile().invoke({})
    assert state["visited"] == ["plan", "quick", "slow", "slower", "join"]


def test_a_missing_extra_is_named():
    program = "import sys; sys.modules['langgraph'] = None; import turnout.client.langgraph"
    failure = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "needs the `langgraph` extra" in failure.stderr
