"""The two ways to wait: on an event loop, or by blocking the thread.

The client's logic is written once, as coroutines. Where every wait inside one blocks, it never
suspends, so `finish` runs it to its end on the calling thread, with no loop.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from inspect import isawaitable, iscoroutine, iscoroutinefunction
from typing import Any, Protocol, TypeVar

from turnout.errors import SetupError

T = TypeVar("T")

# Branches mostly wait on a model or a tool, so this does not follow the number of cores.
BRANCH_THREADS = 32


def finish(work: Coroutine[Any, Any, T]) -> T:
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    work.close()
    raise RuntimeError("a blocking call tried to wait on an event loop")


async def settled(result: Awaitable[T] | T) -> T:
    """What a call gave, whether it was a blocking call or an async one."""
    return await result if isawaitable(result) else result


class Pace(Protocol):
    async def sleep(self, seconds: float) -> None: ...

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call one of the user's functions."""

    async def gather(self, work: Sequence[Coroutine[Any, Any, T]]) -> list[T]:
        """Run all at once. The first error, in the order given, is raised when all have ended."""


class Blocking:
    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        result = function(*arguments)
        if iscoroutine(result):
            result.close()
            raise SetupError(
                f"`{result.__name__}` is async, so it needs `connect_async` or `embed_async`"
            )
        return result

    async def gather(self, work: Sequence[Coroutine[Any, Any, T]]) -> list[T]:
        with ThreadPoolExecutor(BRANCH_THREADS, "turnout-branch") as pool:
            futures = [pool.submit(copy_context().run, finish, item) for item in work]
        return [future.result() for future in futures]


class Awaiting:
    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if iscoroutinefunction(function):
            return await function(*arguments)
        return await settled(await asyncio.to_thread(function, *arguments))

    async def gather(self, work: Sequence[Coroutine[Any, Any, T]]) -> list[T]:
        tasks = [asyncio.create_task(item) for item in work]
        await asyncio.gather(*tasks, return_exceptions=True)
        return [task.result() for task in tasks]


BLOCKING: Pace = Blocking()
AWAITING: Pace = Awaiting()
