"""CrewAI Flows whose routes come from a rule set."""

import asyncio
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from turnout.client.blocking import Client, Run
from turnout.client.layout import Layout, require_nodes
from turnout.client.pace import AWAITING, settled
from turnout.client.updates import fields_of, fitting
from turnout.engine import Decision
from turnout.errors import InvalidRequest
from turnout.extras import needs_extra
from turnout.language.model import END, START

with needs_extra("crewai", "Routing a CrewAI flow"):
    from crewai.flow.flow import listen, router, start
    from crewai.flow.flow_wrappers import FlowMethod

KEY = "turnout"

FlowClass = TypeVar("FlowClass", bound=type)
FlowCallback = Callable[[Any, Decision], Any]


def routed(
    client: Client,
    ruleset: str,
    *,
    forks: Iterable[str] | None = None,
    version: str = "",
    select: Callable[[Any], Any] | None = None,
    ask: FlowCallback | None = None,
    on_decision: FlowCallback | None = None,
) -> Callable[[FlowClass], FlowClass]:
    """Decorate a Flow whose plain methods are named like the rule set's nodes.

    The rules choose what follows every node or, given `forks`, only what follows those.
    """

    def decorate(flow_class: FlowClass) -> FlowClass:
        layout = Layout.of(client.describe_rule_set(ruleset, version=version).description)
        after = list(layout.targets if forks is None else forks)
        targets = {node: layout.targets_of(node) for node in after}
        handlers = {target for chosen in targets.values() for target in chosen} - {END}
        methods = [name for name, value in vars(flow_class).items() if callable(value)]
        require_nodes(ruleset, [*after, *sorted(handlers)], methods, f"`{flow_class.__name__}`")

        routes = Routes(client, ruleset, version, handlers, select, ask, on_decision)
        for handler in handlers:
            routes.add_handler(flow_class, handler)
        for node, chosen in targets.items():
            routes.add_router(flow_class, node, chosen)
        routes.add_ends(flow_class)
        return flow_class

    return decorate


@dataclass
class Routes:
    """A route is sent as `RULESET:NODE`, never as the bare name.

    CrewAI sends a method's name when it ends. A route of the same name would run that method
    forever, and would set off the router that follows it before it had run.
    """

    client: Client
    ruleset: str
    version: str
    handlers: set[str]
    select: Callable[[Any], Any] | None
    ask: FlowCallback | None
    on_decision: FlowCallback | None

    def add_handler(self, flow_class: type, node: str) -> None:
        method = vars(flow_class)[node]
        if isinstance(method, FlowMethod):
            raise InvalidRequest(
                f"remove the flow decorator from `{node}`: the rules now choose when it runs"
            )
        setattr(flow_class, node, listen(self._route(node))(method))

    def add_router(self, flow_class: type, node: str, targets: Iterable[str]) -> None:
        async def choose(flow: Any, _result: Any) -> str:
            return await self._choose(flow, node)

        trigger = self._method("restart") if node == START else node
        decorator = router(trigger, emit=[self._route(target) for target in targets])
        self._add(flow_class, f"after_{node}", decorator, choose)

    def add_ends(self, flow_class: type) -> None:
        async def restart(flow: Any) -> None:
            self._save(flow, self.client.start(self.ruleset, version=self.version))

        async def end(flow: Any, _route: str) -> Any:
            """`kickoff` returns the last method's result, which should not be a router's."""
            return flow.method_outputs[-2]

        self._add(flow_class, "restart", start(), restart)
        self._add(flow_class, "end", listen(self._route(END)), end)

    def _add(self, flow_class: type, role: str, decorator: Any, function: Any) -> None:
        function.__name__ = self._method(role)
        function.__module__ = flow_class.__module__
        function.__qualname__ = f"{flow_class.__qualname__}.{function.__name__}"
        setattr(flow_class, function.__name__, decorator(function))

    def _method(self, role: str) -> str:
        return re.sub(r"\W", "_", f"turnout_{self.ruleset}_{role}")

    def _route(self, node: str) -> str:
        return f"{self.ruleset}:{node}"

    async def _choose(self, flow: Any, node: str) -> str:
        run = self.client.resume(_books(flow)[self.ruleset])
        while True:
            decision = await self._decide(flow, run, node)
            if not decision.branches:
                return self._route(decision.node)
            # A router sends one route, so it runs the branches itself, and there is one join.
            await AWAITING.gather(
                [_run_branch(getattr(flow, each.node), each.payload) for each in decision.branches]
            )
            node = run.node

    async def _decide(self, flow: Any, run: Run, node: str) -> Decision:
        state = self.select(flow.state) if self.select else flow.state
        shown = {key: value for key, value in fields_of(state).items() if key != KEY}
        ask = self.ask and partial(self.ask, flow)
        decision = await asyncio.to_thread(run.advance, shown, node=node, ask=ask)
        chosen = run.position["branches"] or [run.node]
        require_nodes(self.ruleset, chosen, self.handlers, f"`{type(flow).__name__}`")
        for key, value in fitting(flow.state, decision.output).items():
            _assign(flow.state, key, value)
        self._save(flow, run)
        if self.on_decision:
            await AWAITING.call(self.on_decision, flow, decision)
        return decision

    def _save(self, flow: Any, run: Run) -> None:
        _assign(flow.state, KEY, {**_books(flow), self.ruleset: run.position})


def _books(flow: Any) -> dict[str, Any]:
    """Each rule set's position. It is in the state so that a paused flow resumes the same run."""
    fields = fields_of(flow.state)
    if KEY not in fields and not isinstance(flow.state, dict):
        raise InvalidRequest(f"add the field `{KEY}: dict = {{}}` to the flow's state")
    return fields.get(KEY) or {}


def _assign(state: Any, key: str, value: Any) -> None:
    if isinstance(state, dict):
        state[key] = value
    else:
        setattr(state, key, value)


async def _run_branch(method: Any, payload: dict[str, Any]) -> None:
    """A payload's keys are the method's keyword arguments."""
    await settled(await asyncio.to_thread(method, **payload))
