"""What Turnout adds to a LangGraph step, and what one decision costs its caller. Tracing is on.

python -m benchmarks.clients
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, TypedDict

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

from tests.support.server import Server
from turnout.client import Client, connect, connect_async, embed, embed_async
from turnout.client.langgraph import wire
from turnout.engine import encode_state, plain_state

ROUNDS = 40
CALLS_A_ROUND = 25
STEPS = 10

RULES = """
inputs:
  done: number
  messages: {type: list, default: []}
  messages[].content: string
nodes: {START: work, work: work}
rules:
  - {id: stop-word, at: work, when: 'messages and messages[-1].content == "stop"', route: END}
  - {id: finished, at: work, when: done >= %d, route: END}
"""

Timings = dict[str, list[tuple[float, float]]]


class State(TypedDict):
    done: int
    next: str


def work(state: State) -> dict[str, int]:
    """A node that costs nothing, so that routing has the largest share that it can have."""
    return {"done": state["done"] + 1}


def by_hand(route: Callable[[str], Any], follow: Callable[[State], str] | None) -> StateGraph:
    """The graph that `wire` builds, with an `if` in each of its routing nodes."""
    graph = StateGraph(State).add_node(work)
    graph.add_node("first", lambda state: route("work"))
    graph.add_node("again", lambda state: route(END if state["done"] >= STEPS else "work"))
    for name in ("first", "again") if follow else ():
        graph.add_conditional_edges(name, follow)
    return graph.add_edge(START, "first").add_edge("work", "again")


def in_turns(contenders: dict[str, Callable[[], Any]]) -> Timings:
    """CPU and wall seconds for each round. They take turns, so that all meet the same noise."""
    timings: Timings = {name: [] for name in contenders}
    for call in contenders.values():
        call()
    for _ in range(ROUNDS):
        for name, call in contenders.items():
            cpu, wall = time.process_time(), time.perf_counter()
            call()
            timings[name].append((time.process_time() - cpu, time.perf_counter() - wall))
    return timings


def microseconds(rounds: list[tuple[float, float]], count: int) -> list[float]:
    return [median(seconds) / count * 1e6 for seconds in zip(*rounds, strict=True)]


def langgraph_steps(client: Client, saver: type[InMemorySaver] | None) -> Timings:
    graphs = {
        "a node and a conditional edge": by_hand(lambda to: {"next": to}, lambda s: s["next"]),
        "a node that returns a Command": by_hand(lambda to: Command(goto=to), None),
        "Turnout": wire(client, "loop", StateGraph(State), {"work": work}),
    }

    def runner(graph: StateGraph) -> Callable[[], None]:
        app = graph.compile(saver and saver())

        def run() -> None:
            config = {"configurable": {"thread_id": time.monotonic_ns()}, "recursion_limit": 100}
            assert app.invoke({"done": 0}, config)["done"] == STEPS

        return run

    return in_turns({name: runner(graph) for name, graph in graphs.items()})


def history(size: int) -> list[Any]:
    """A chat whose JSON has about this many bytes."""
    sentence = "Could you check where order 1042 is, and when it should arrive? "
    pair = [HumanMessage(sentence * 2), AIMessage(sentence * 8)]
    pairs = round(size / len(encode_state({"messages": pair})))
    return [message.model_copy() for _ in range(pairs) for message in pair]


def decisions(clients: dict[str, Any], state: Any, loop: asyncio.Runner) -> Timings:
    def caller(client: Any) -> Callable[[], None]:
        def blocking() -> None:
            for _ in range(CALLS_A_ROUND):
                assert client.start("loop").decide(state, node="work").node == "work"

        async def awaiting() -> None:
            for _ in range(CALLS_A_ROUND):
                assert (await client.start("loop").decide(state, node="work")).node == "work"

        return blocking if isinstance(client, Client) else lambda: loop.run(awaiting())

    return in_turns({name: caller(client) for name, client in clients.items()})


def report_langgraph(client: Client) -> None:
    print(
        "| LangGraph step, routed by | checkpoints | CPU µs | wall µs | Turnout adds, CPU | wall |"
    )
    print("|---|---|--:|--:|--:|--:|")
    for saver in (None, InMemorySaver):
        timings = langgraph_steps(client, saver)
        costs = {name: microseconds(rounds, STEPS) for name, rounds in timings.items()}
        for name, cost in costs.items():
            added = [
                f"{ours / theirs - 1:+.0%}"
                for ours, theirs in zip(costs["Turnout"], cost, strict=True)
            ]
            cells = [name, "in memory" if saver else "none", *(f"{each:,.0f}" for each in cost)]
            print(f"| {' | '.join(cells + (['', ''] if name == 'Turnout' else added))} |")


def report_decisions(clients: dict[str, Any], loop: asyncio.Runner) -> None:
    print(f"\n| one decision: the caller's CPU µs / wall µs | {' | '.join(clients)} |")
    print(f"|---{'|--:' * len(clients)}|")
    for size in (1_000, 200_000):
        state = {"done": 0, "messages": history(size)}
        for shape, shaped in (("dicts", plain_state(state)), ("LangChain messages", state)):
            costs = (
                microseconds(r, CALLS_A_ROUND) for r in decisions(clients, shaped, loop).values()
            )
            cells = (f"{cpu:,.0f} / {wall:,.0f}" for cpu, wall in costs)
            print(f"| {size // 1000} KB of {shape} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        rules = folder / "rules"
        (rules / "loop").mkdir(parents=True)
        (rules / "loop" / "1.yaml").write_text(RULES % STEPS)
        address = stack.enter_context(Server(rules)).address
        loop = stack.enter_context(asyncio.Runner())
        clients = {
            "embed": stack.enter_context(embed(rules, store=f"sqlite:///{folder}/a.db")),
            "embed_async": embed_async(rules, store=f"sqlite:///{folder}/b.db"),
            "connect": stack.enter_context(connect(address)),
            "connect_async": connect_async(address),
        }
        for name in ("embed_async", "connect_async"):
            stack.callback(lambda name=name: loop.run(clients[name].close()))
        report_langgraph(clients["embed"])
        report_decisions(clients, loop)


if __name__ == "__main__":
    main()
