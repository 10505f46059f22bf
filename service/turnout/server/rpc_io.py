"""Reading and writing the bytes of gRPC messages."""

import asyncio
from typing import Any, TypeAlias

import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from turnout import wire
from turnout.app.checks import check_batch_size
from turnout.app.messages import DecideRequest
from turnout.errors import InvalidRequest
from turnout.server.answers import Answer, Item, read_each
from turnout.server.gate import Visit
from turnout.v1 import router_pb2

Context: TypeAlias = "grpc.aio.ServicerContext[bytes, bytes]"

_REQUESTS_FIELD = router_pb2.DecideBatchRequest.REQUESTS_FIELD_NUMBER

_READERS = 4
_READ_SECONDS = 1.0
# A queued call reaches its handler within this many turns of the loop after the call before it.
_TURNS_TO_SHOW = 6
_GATHER_SECONDS = 0.01


class Intake:
    """Reads the one message of each call."""

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(_READERS)
        self._reading = 0
        self._arrivals = 0
        self._group: asyncio.Event | None = None

    async def receive(self, visit: Visit, context: Context) -> bytes:
        data = await self._read(context)
        if not isinstance(data, bytes):
            raise InvalidRequest("the call ended before a whole request came")
        visit.hold(len(data))
        await self._gather()
        return data

    async def _read(self, context: Context) -> object:
        """A message's size is known only once it is in memory, so few calls read at a time."""
        await self._places.acquire()
        self._reading += 1

        def give_way() -> None:
            if not expiry.cancelled():
                expiry.cancel()
                self._reading -= 1
                self._places.release()

        # A slow sender reads on, but no longer holds the others up.
        expiry = asyncio.get_running_loop().call_later(_READ_SECONDS, give_way)
        try:
            return await context.read()
        finally:
            give_way()

    async def _gather(self) -> None:
        """Wait for the calls right behind this one, so that all go on together and share a commit.

        gRPC hands over one call at a time, however many are queued. A lone call does not wait.
        """
        self._arrivals = mine = self._arrivals + 1
        for _ in range(_TURNS_TO_SHOW):
            await asyncio.sleep(0)
        group = self._group
        if self._reading or self._arrivals != mine:
            if group is None or group.is_set():
                self._group = group = asyncio.Event()
                asyncio.get_running_loop().call_later(_GATHER_SECONDS, group.set)
            await group.wait()
        elif group and not group.is_set():
            group.set()
            await asyncio.sleep(0)


async def send(context: Context, data: bytes) -> None:
    """Write one message of a stream. A caller that has left is a cancellation, not a failure."""
    try:
        await context.write(data)
    except grpc.aio.InternalError:
        raise asyncio.CancelledError from None


def request_from_bytes(data: bytes) -> DecideRequest:
    return wire.request_from_proto(wire.parse_proto(data, router_pb2.DecideRequest))


def batch_from_bytes(data: bytes) -> list[Item]:
    try:
        messages = wire.parse_proto(data, router_pb2.DecideBatchRequest).requests
    except InvalidRequest:
        # Protobuf refuses the whole for one bad item, so take the items apart unparsed.
        fields: Any = UnknownFieldSet(wire.parse_proto(data, Empty))
        check_batch_size(len(fields))
        parts = [field.data for field in fields if field.field_number == _REQUESTS_FIELD]
        if not all(isinstance(part, bytes) for part in parts):
            raise
        return read_each(request_from_bytes, parts)
    check_batch_size(len(messages))
    return read_each(wire.request_from_proto, messages)


def response_bytes(answer: Answer) -> bytes:
    response = router_pb2.DecideResponse()
    wire.write_answer(answer, response)
    return response.SerializeToString()
