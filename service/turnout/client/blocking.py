"""The client and the run for code without asyncio. Each method is its async namesake."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeVar

from turnout.client.calls import AsyncClient
from turnout.client.pace import finish
from turnout.client.run import AsyncRun, Position

P = ParamSpec("P")
R = TypeVar("R")
Core = TypeVar("Core", covariant=True)


class Facade(Protocol[Core]):
    @property
    def core(self) -> Core: ...


def blocking(
    function: Callable[Concatenate[Core, P], Coroutine[Any, Any, R]],
) -> Callable[Concatenate[Facade[Core], P], R]:
    """The same function for a `Client` or a `Run`, with the same signature but for the await."""

    @wraps(function)
    def call(facade: Facade[Core], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return finish(function(facade.core, *args, **kwargs))

    return call


class Run:
    """Made by a client's `start` or `resume`. It makes one decision at a time."""

    def __init__(self, core: AsyncRun) -> None:
        self.core = core

    @property
    def id(self) -> str:
        return self.core.id

    @property
    def version(self) -> str:
        """The digest that the run is pinned to, once it has made a decision."""
        return self.core.version

    @property
    def path(self) -> list[str]:
        """The nodes that the run has left."""
        return self.core.path

    @property
    def node(self) -> str:
        """Where the run is: START, the node that was last chosen, or END."""
        return self.core.node

    @property
    def position(self) -> Position:
        return self.core.position

    decide = blocking(AsyncRun.decide)
    advance = blocking(AsyncRun.advance)
    drive = blocking(AsyncRun.drive)
    record_step = blocking(AsyncRun.record_step)


class Client:
    """Made by `connect` or `embed`. Share one between threads."""

    def __init__(self, core: AsyncClient) -> None:
        self.core = core

    def start(self, ruleset: str, *, version: str = "", run_id: str = "") -> Run:
        """A new run, at START. Nothing is sent until its first decision."""
        return Run(self.core.start(ruleset, version=version, run_id=run_id))

    def resume(self, position: Position) -> Run:
        """The run whose `position` was saved, here or in another process."""
        return Run(self.core.resume(position))

    decide = blocking(AsyncClient.decide)
    decide_batch = blocking(AsyncClient.decide_batch)
    classify = blocking(AsyncClient.classify)
    get_run = blocking(AsyncClient.get_run)
    list_runs = blocking(AsyncClient.list_runs)
    replay = blocking(AsyncClient.replay)
    list_rule_sets = blocking(AsyncClient.list_rule_sets)
    describe_rule_set = blocking(AsyncClient.describe_rule_set)
    check_rule_set = blocking(AsyncClient.check_rule_set)
    close = blocking(AsyncClient.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
