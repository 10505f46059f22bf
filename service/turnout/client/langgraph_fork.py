"""The node that decides what follows one of the caller's nodes, and the edge that goes there.

Deciding in a node of its own means that the rules see the state after its reducers, and that
resuming from an interrupt repeats only the decision.
"""

from collections.abc import Callable, Collection, Coroutine, Iterable
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from typing import Annotated, Any, TypedDict, get_type_hints

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph import graph as lg
from langgraph.types import Send, interrupt
from pydantic import BaseModel

from turnout.client.answers import as_answers, has_any
from turnout.client.calls import AsyncClient
from turnout.client.layout import require_nodes
from turnout.client.pace import BLOCKING, finish
from turnout.client.run import MOVES_ON, AsyncRun, OnDecision, Position
from turnout.client.stops import describe_problems, stop
from turnout.client.updates import require_room
from turnout.engine import Decision, Outcome
from turnout.errors import InvalidRequest
from turnout.language.model import END, START

KEY = "turnout"

Values = dict[str, Any]


class Books(TypedDict):
    """What one rule set keeps under KEY, by its name, during a turn."""

    run: Position
    at: str  # the fork that wrote this
    sends: list[dict[str, Any]]  # the branches of its fan-out
    missing: list[str]  # what it is about to ask for


def _file_books(filed: Values, update: Any) -> Values:
    """A fork writes `[ruleset, books]`. A node that returns its whole state changes nothing."""
    return {**filed, update[0]: update[1]} if isinstance(update, list) else filed


def edge_name(node: str) -> str:
    return {START: lg.START, END: lg.END}.get(node, node)


@dataclass
class Wiring:
    """What the forks of one rule set in one graph share."""

    client: AsyncClient
    ruleset: str
    graph: lg.StateGraph[Any, Any, Any, Any]
    nodes: Collection[str]  # where a decision may lead
    version: str = ""
    interrupt: bool = False
    select: Callable[[Any], Any] | None = None
    on_decision: OnDecision | None = None

    @property
    def restart(self) -> str:
        return f"{self.ruleset}.restart"

    def router_name(self, node: str) -> str:
        return f"{self.ruleset}.after.{node}"

    @cached_property
    def schema(self) -> Any:
        """The graph's state and KEY, which so needs no line in the caller's own schema."""
        self.graph.channels.pop(KEY, None)  # if they declared it, it still takes this reducer
        hints = get_type_hints(self.graph.state_schema, include_extras=True)
        hints[KEY] = Annotated[dict[str, Any], _file_books]
        return TypedDict("RoutedState", hints)  # type: ignore[operator]

    def restart_each_turn(self) -> None:
        if self.restart not in self.graph.nodes:
            forget = {KEY: [self.ruleset, None]}
            self.graph.add_node(self.restart, lambda _: forget, input_schema=self.schema)
            self.graph.add_edge(lg.START, self.restart)

    def as_runnable(self, function: Callable[[Values], Coroutine[Any, Any, Any]]) -> Any:
        if self.client.pace is BLOCKING:
            return lambda values: finish(function(values))
        return function

    def run_of(self, books: Books | None) -> AsyncRun:
        if books and books["run"]["node"] != END:
            return self.client.resume(books["run"])
        return self.client.start(self.ruleset, version=self.version)

    def shown(self, values: Values) -> Any:
        """What the rules see."""
        state = self.shaped(values, self.graph.state_schema)
        return self.select(state) if self.select else state

    def shaped(self, values: Values, schema: Any) -> Any:
        """The state as a node with this input schema would get it, with a model's defaults."""
        if _is_model(schema):
            fields = self.graph.schemas[schema]
            return schema(**{key: values[key] for key in fields if key in values and key != KEY})
        return {key: value for key, value in values.items() if key != KEY}


class _Edge(Runnable[Values, Any]):
    """A plain function would be wrapped in callbacks and, under `ainvoke`, sent to a thread."""

    def __init__(self, choose: Callable[[Values], Any]) -> None:
        self.name = "follow"
        self._choose = choose

    def invoke(self, input: Values, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self._choose(input)

    async def ainvoke(self, input: Values, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self._choose(input)


class Fork:
    def __init__(self, wiring: Wiring, node: str) -> None:
        self._wiring = wiring
        self._node = node
        self._name = wiring.router_name(node)
        # The fork at START begins each turn itself, which saves a step, unless it may be
        # entered a second time to ask a question.
        self._restarts = node == START and not (
            wiring.interrupt or wiring.restart in wiring.graph.nodes
        )

    def attach(self, targets: Iterable[str], *, defer: bool) -> None:
        wiring, graph = self._wiring, self._wiring.graph
        source = edge_name(self._node)
        if self._node == START and not self._restarts:
            wiring.restart_each_turn()
            source = wiring.restart
        graph.add_node(
            self._name,
            wiring.as_runnable(self._decide),
            input_schema=wiring.schema,
            destinations=tuple(map(edge_name, targets)),
            defer=defer,
        )
        graph.add_edge(source, self._name)
        # Not a Command from the node: LangGraph forgets a Command's target on `update_state`.
        graph.add_conditional_edges(self._name, _Edge(self._go))

    async def _decide(self, values: Values) -> Values:
        wiring = self._wiring
        books = None if self._restarts else self._books(values)
        if books and not self._speaks_for_fan_out(books):
            return {}
        run, state = wiring.run_of(books), wiring.shown(values)
        missing = books["missing"] if books and books["at"] == self._node else []
        if missing and not has_any(state, missing):  # `update_state` may have supplied it
            decision = await self._ask(run, state, missing)
        else:
            decision = await run.decide(state, node=self._node)
        if decision.outcome in MOVES_ON:
            chosen = run.position["branches"] or [run.node]
            require_nodes(wiring.ruleset, chosen, wiring.nodes, "the graph")
            if wiring.on_decision:
                await wiring.client.pace.call(wiring.on_decision, decision)
        elif not (wiring.interrupt and decision.outcome is Outcome.NEEDS_INPUT):
            raise stop(wiring.ruleset, self._node, decision, state)

        sends = [{"node": each.node, "payload": each.payload} for each in decision.branches]
        books = Books(run=run.position, at=self._node, sends=sends, missing=decision.missing)
        return {**decision.output, KEY: [wiring.ruleset, books]}

    async def _ask(self, run: AsyncRun, state: Any, missing: list[str]) -> Decision:
        """Interrupt until the answers will do. LangGraph replays a bad one, so never raise."""
        answers: Values = {}
        problem = ""
        while True:
            question = {"run_id": run.id, "node": self._node, "missing": missing}
            reply = interrupt(question | ({"problem": problem} if problem else {}))
            try:
                given = answers | dict(as_answers(reply, missing))
                decision = await run.decide(state, answers=given)
            except InvalidRequest as error:
                problem = str(error)
                continue
            if decision.outcome is Outcome.INVALID_STATE:
                problem = describe_problems(decision)
            elif decision.outcome is Outcome.NEEDS_INPUT:
                answers, missing, problem = given, decision.missing, ""
            else:
                return decision

    def _go(self, values: Values) -> str | list[Send]:
        books = self._books(values)
        if not books or books["at"] != self._node:
            return []
        if books["missing"]:
            return self._name  # it asks in a new step, so the run is saved before the pause
        sends = [self._send(values, **send) for send in books["sends"]]
        return sends or edge_name(books["run"]["node"])

    def _send(self, values: Values, node: str, payload: Values) -> Send:
        schema = self._wiring.graph.nodes[node].input_schema
        if _is_model(schema):
            require_room(self._wiring.graph.schemas[schema], payload, f"the payload of `{node}`")
        return Send(node, self._wiring.shaped(values | payload, schema))

    def _books(self, values: Values) -> Books | None:
        books: Books | None = values.get(KEY, {}).get(self._wiring.ruleset)
        return books

    def _speaks_for_fan_out(self, books: Books) -> bool:
        """The forks of a fan-out's branches all run in one step, and only one may decide.

        If the fork that fanned out is among them it must be that one, or its edge would take the
        old books for new, and fan out again.
        """
        branches = books["run"]["branches"]
        if self._node not in branches:
            return True
        forks = self._wiring.graph.nodes
        candidates = [books["at"]] if books["at"] in branches else branches
        return self._node == next(n for n in candidates if self._wiring.router_name(n) in forks)


def _is_model(schema: Any) -> bool:
    return is_dataclass(schema) or (isinstance(schema, type) and issubclass(schema, BaseModel))
