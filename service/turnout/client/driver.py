"""Carries out decisions with the caller's own functions."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec import Raw

from turnout.client.layout import require_nodes
from turnout.client.pace import Pace
from turnout.client.updates import Reducers, Update, fields_of, fitting, merged, replaced
from turnout.engine import Branch, Decision, encode_state
from turnout.errors import InvalidRequest, TurnoutError
from turnout.language.model import END

if TYPE_CHECKING:
    from turnout.client.run import AsyncRun

S = TypeVar("S")

Nodes = Mapping[str, Callable[[S], Any]]


class Driver(Generic[S]):
    def __init__(self, run: "AsyncRun", pace: Pace, nodes: Nodes[S], reducers: Reducers) -> None:
        self._run = run
        self._pace = pace
        self._nodes = nodes
        self._reducers = reducers

    async def carry_out(self, decision: Decision, state: S) -> S:
        state = merged(state, [fitting(state, decision.output)], self._reducers, "the rules")
        if decision.branches:
            return await self._fan_out(decision.branches, state)
        if decision.node == END:
            return state
        require_nodes(self._run.ruleset, [decision.node], self._nodes, "`nodes`")
        update = await self._step(decision.node, state)
        return merged(state, [update], self._reducers, f"`{decision.node}`")

    async def _fan_out(self, branches: list[Branch], state: S) -> S:
        """Each branch sees its payload laid over the state. Only what it returns is kept."""
        require_nodes(self._run.ruleset, [each.node for each in branches], self._nodes, "`nodes`")
        inputs = [
            (each.node, replaced(state, each.payload, f"the payload of `{each.node}`"))
            for each in branches
        ]
        updates = await self._pace.gather([self._step(node, seen) for node, seen in inputs])
        return merged(state, updates, self._reducers, "a branch")

    async def _step(self, node: str, state: S) -> Update:
        seen = Raw(encode_state(state))  # now, as the function may change it in place
        started_at = datetime.now(UTC)

        async def record(**result: Any) -> None:
            await self._run.record_step(
                node, input=seen, started_at=started_at, finished_at=datetime.now(UTC), **result
            )

        try:
            update = _as_update(node, await self._pace.call(self._nodes[node], state))
        except Exception as error:
            try:
                # Only the class: a message may quote the values that the rule set masks.
                await record(error=type(error).__name__)
            except TurnoutError as unrecorded:
                error.add_note(f"The step was not recorded: {unrecorded}")
            raise
        await record(output=update)
        return update


def _as_update(node: str, result: Any) -> Update:
    try:
        return {} if result is None else fields_of(result)
    except InvalidRequest as error:
        raise InvalidRequest(f"`{node}` must return the fields to change: {error}") from None
