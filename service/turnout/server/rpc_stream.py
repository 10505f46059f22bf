"""DecideStream. It reads ahead while it decides, so that one stream's requests share commits."""

import asyncio

from turnout.app import AsyncService
from turnout.app.messages import DecideRequest
from turnout.errors import LimitExceeded, Overloaded, Unavailable
from turnout.server import answers
from turnout.server.gate import Visit
from turnout.server.rpc_io import Context, request_from_bytes, response_bytes, send

# Reading pauses at either, so a caller that does not take its answers is slowed by flow control.
_AHEAD_REQUESTS = 256
_AHEAD_BYTES = 256 * 1024


class DecisionStream:
    def __init__(self, service: AsyncService, visit: Visit, context: Context) -> None:
        self._service = service
        self._visit = visit
        self._context = context
        self._waiting: list[bytes | Overloaded] = []
        self._waiting_bytes = 0
        self._arrived = asyncio.Event()
        self._taken = asyncio.Event()
        self._reader = asyncio.create_task(self._read())
        self._reader.add_done_callback(lambda _: self._arrived.set())

    def stop_reading(self) -> None:
        """End the stream once everything that was read has its answer."""
        self._reader.cancel()

    async def serve(self) -> None:
        try:
            while self._waiting or not self._reader.done():
                if not self._waiting:
                    self._arrived.clear()
                    await self._arrived.wait()
                    continue
                for response in await self._decide_waiting():
                    await send(self._context, response)
            if self._reader.cancelled():
                raise Unavailable("the server is stopping: send the unanswered requests again")
            self._reader.result()
        finally:
            self._reader.cancel()

    async def _read(self) -> None:
        while isinstance(data := await self._context.read(), bytes):
            try:
                self._visit.hold(len(data))
            except Overloaded as refusal:
                self._waiting.append(refusal.with_traceback(None))
            else:
                self._waiting.append(data)
                self._waiting_bytes += len(data)
            del data  # an idle stream must not pin its last message
            self._arrived.set()
            if len(self._waiting) >= _AHEAD_REQUESTS or self._waiting_bytes >= _AHEAD_BYTES:
                self._taken.clear()
                await self._taken.wait()

    async def _decide_waiting(self) -> list[bytes]:
        items, size = answers.read_each(_request, self._waiting), self._waiting_bytes
        self._waiting, self._waiting_bytes = [], 0
        self._taken.set()
        decided = await self._decide(items)
        self._visit.release(size)
        return [response_bytes(answer) for answer in decided]

    async def _decide(self, items: list[answers.Item]) -> list[answers.Answer]:
        try:
            return await answers.decide_each(self._service, self._visit, items)
        except LimitExceeded as error:  # too large together; only the last can be large
            if len(items) == 1:
                return [error]
            return await self._decide(items[:-1]) + await self._decide(items[-1:])


def _request(data: bytes | Overloaded) -> DecideRequest:
    if isinstance(data, Overloaded):
        raise data
    return request_from_bytes(data)
