"""Reading and writing the bytes of gRPC messages."""

import asyncio
from typing import TypeAlias

import grpc

from turnout import wire
from turnout.app.messages import DecideRequest
from turnout.errors import InvalidRequest
from turnout.server.answers import Answer
from turnout.server.gate import Visit
from turnout.v1 import router_pb2

Context: TypeAlias = "grpc.aio.ServicerContext[bytes, bytes]"

_TURNS = 4
_TURN_SECONDS = 1.0


class Intake:
    """A message's size is known only once it is in memory, so a few calls read at a time."""

    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(_TURNS)

    async def receive(self, visit: Visit, context: Context) -> bytes:
        """The one message of a call."""
        await self._turns.acquire()

        def give_way() -> None:
            if not expiry.cancelled():
                expiry.cancel()
                self._turns.release()

        # A slow sender reads on, but no longer holds the others up.
        expiry = asyncio.get_running_loop().call_later(_TURN_SECONDS, give_way)
        try:
            data = await context.read()
        finally:
            give_way()
        if not isinstance(data, bytes):
            raise InvalidRequest("the call ended before a whole request came")
        visit.hold(len(data))
        return data


async def send(context: Context, data: bytes) -> None:
    """Write one message of a stream. A caller that has left is a cancellation, not a failure."""
    try:
        await context.write(data)
    except grpc.aio.InternalError:
        raise asyncio.CancelledError from None


def request_from_bytes(data: bytes) -> DecideRequest:
    return wire.request_from_proto(wire.parse_proto(data, router_pb2.DecideRequest))


def response_bytes(answer: Answer) -> bytes:
    response = router_pb2.DecideResponse()
    wire.write_answer(answer, response)
    return response.SerializeToString()
