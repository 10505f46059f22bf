"""One way from START to END."""

import logging
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

from msgspec import Raw

from turnout.app.messages import RecordStepRequest, checked
from turnout.client.answers import Answers, as_answers, with_answers
from turnout.client.driver import Driver, Nodes
from turnout.client.stops import stop
from turnout.client.updates import Reducers
from turnout.engine import Decision, Outcome, encode_state
from turnout.errors import (
    DeadlineExceeded,
    InvalidRequest,
    LimitExceeded,
    Overloaded,
    SetupError,
)
from turnout.language.model import END, START
from turnout.traces.ids import new_id

if TYPE_CHECKING:
    from turnout.client.calls import AsyncClient

S = TypeVar("S")

# Is given a `needs_input` decision, and returns the answers.
Ask = Callable[[Decision], Any]
OnDecision = Callable[[Decision], object]

MOVES_ON = (Outcome.ROUTED, Outcome.FAN_OUT)

_log = logging.getLogger("turnout")


class Position(TypedDict):
    """All that a run remembers, as plain JSON. It never holds a label or an answer."""

    ruleset: str
    run_id: str
    version: str  # the digest, from the first decision on
    path: list[str]  # the nodes that the run has left
    node: str  # where it is; in a fan-out, the first branch
    branches: list[str]  # the nodes of that fan-out, once each


class AsyncRun:
    """Made by a client's `start` or `resume`. It makes one decision at a time."""

    def __init__(self, client: "AsyncClient", position: Position) -> None:
        self._client = client
        self.position = position  # replaced, never changed, so a saved one stays as it was

    @property
    def id(self) -> str:
        return self.position["run_id"]

    @property
    def ruleset(self) -> str:
        return self.position["ruleset"]

    @property
    def version(self) -> str:
        """The digest that the run is pinned to, once it has made a decision."""
        return self.position["version"]

    @property
    def path(self) -> list[str]:
        """The nodes that the run has left."""
        return list(self.position["path"])

    @property
    def node(self) -> str:
        """Where the run is: START, the node that was last chosen, or END."""
        return self.position["node"]

    async def decide(
        self,
        state: Any,
        *,
        node: str | None = None,
        labels: Mapping[str, str] | None = None,
        answers: Answers | None = None,
        now: datetime | str | None = None,
        explain: bool = False,
    ) -> Decision:
        """Say that the run's node (or `node`) has finished, and learn where to go.

        The text is classified if the router asks, so the outcome is never `needs_classification`.
        `labels` and `answers` count for this call only.
        """
        if node is not None and node != self.node:
            self._jump_to(node)
        if self.node == END:
            raise InvalidRequest(f"run {self.id} has reached END: start a new one")
        if answers:
            state = with_answers(state, answers)
        path = [] if self.node == START else [*self.position["path"], self.node]
        known = dict(labels or {})
        while True:
            decision = await self._client.decide(
                self.ruleset,
                state,
                version=self.version,
                node=self.node,
                path=path,
                labels=known,
                run_id=self.id,
                now=now,
                explain=explain,
            )
            self._follow(decision, path)
            if decision.outcome is not Outcome.NEEDS_CLASSIFICATION:
                return decision
            known[decision.classifier] = await self._label(decision)

    async def advance(
        self,
        state: Any,
        *,
        node: str | None = None,
        answers: Answers | None = None,
        ask: Ask | None = None,
    ) -> Decision:
        """Like `decide`, but it returns only a route or a fan-out, and else raises `RunStopped`.

        Input that is missing is first sought from `ask`, for as long as that gets any further.
        """
        decision = await self.decide(state, node=node, answers=answers)
        asked = None
        while ask and decision.outcome is Outcome.NEEDS_INPUT and decision.missing != asked:
            asked = decision.missing
            reply = await self._client.pace.call(ask, decision)
            answers = {**(answers or {}), **as_answers(reply, asked)}
            decision = await self.decide(state, answers=answers)
        if decision.outcome not in MOVES_ON:
            raise stop(self.ruleset, self.node, decision, state)
        return decision

    async def drive(
        self,
        nodes: Nodes[S],
        state: S,
        *,
        reducers: Reducers | None = None,
        answers: Answers | None = None,
        ask: Ask | None = None,
        on_decision: OnDecision | None = None,
    ) -> S:
        """Run the functions that the rules choose until END, and return the final state.

        Each gets the state and returns the fields to change. Each is recorded as a step.
        After `NeedsInput`, call this again with the error's `state` and the `answers`.
        """
        driver = Driver(self, self._client.pace, nodes, reducers or {})
        while self.node != END:
            before = self.position
            decision = await self.advance(state, answers=answers, ask=ask)
            try:
                if on_decision:
                    await self._client.pace.call(on_decision, decision)
                state = await driver.carry_out(decision, state)
            except BaseException:
                self.position = before  # or the next decision would take the node as finished
                raise
            answers = None
        return state

    async def record_step(
        self,
        node: str,
        *,
        input: Any = None,
        output: Any = None,
        error: str = "",
        started_at: datetime | None = None,
        finished_at: datetime | None = None,
    ) -> None:
        """Add a node's work to the trace. `input` and `output` take the shapes that state takes."""
        await self._client.record_step(
            checked(
                RecordStepRequest,
                ruleset=self.ruleset,
                version=self.version,
                run_id=self.id,
                step_id=new_id(),
                node=node,
                input=_as_json(input),
                output=_as_json(output),
                error=error,
                started_at=started_at,
                finished_at=finished_at,
            )
        )

    def _jump_to(self, node: str) -> None:
        """The caller took edges of its own to `node`, by way of the node that was last chosen."""
        passed = self.node not in (START, END) and node not in self.position["branches"]
        path = [*self.path, self.node] if passed else self.path
        self.position = {**self.position, "path": path, "node": node}

    def _follow(self, decision: Decision, path: list[str]) -> None:
        position: Position = {**self.position, "version": decision.digest}
        if decision.outcome in MOVES_ON:
            branches = list(dict.fromkeys(branch.node for branch in decision.branches))
            node = branches[0] if branches else decision.node
            position.update({"path": path, "node": node, "branches": branches})
        self.position = position

    async def _label(self, decision: Decision) -> str:
        """Where no label can be had, the empty one sends the run to the classifier's fallback."""
        if not decision.text.strip():
            return ""
        try:
            response = await self._client.classify(
                self.ruleset,
                decision.classifier,
                decision.text,
                version=self.version,
                run_id=self.id,
            )
        except (DeadlineExceeded, LimitExceeded, Overloaded, SetupError) as error:
            _log.warning("`%s` gave run %s no label: %s", decision.classifier, self.id, error)
            return ""
        return response.label


def _as_json(value: Any) -> Raw:
    if isinstance(value, Raw):
        return value
    return Raw() if value is None else Raw(encode_state(value))
