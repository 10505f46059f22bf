"""What the client needs of a service, wherever that runs."""

from collections.abc import AsyncGenerator, AsyncIterable, Iterable
from typing import Any, Protocol, TypeVar

from turnout.app.messages import ReplayRequest, ReplayResponse

T = TypeVar("T")


class Transport(Protocol):
    async def call(self, method: str, request: Any, timeout: float) -> Any:
        """Call the method of `app.Service` that has this name, once."""

    def replay(self, request: ReplayRequest) -> AsyncGenerator[ReplayResponse, None]: ...

    async def close(self) -> None: ...


async def each(stream: AsyncIterable[T] | Iterable[T]) -> AsyncGenerator[T, None]:
    """The items of a blocking stream or an async one."""
    if isinstance(stream, AsyncIterable):
        async for item in stream:
            yield item
    else:
        for item in stream:
            yield item
