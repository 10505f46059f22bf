"""The service on a server, over gRPC."""

from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from types import ModuleType
from typing import Any, NamedTuple

import grpc

from turnout import wire
from turnout.app import messages
from turnout.client.endpoint import Endpoint
from turnout.client.pace import settled
from turnout.client.transport import each
from turnout.errors import DeadlineExceeded, InvalidRequest, Unavailable
from turnout.v1 import classifier_pb2, router_pb2, rulesets_pb2, traces_pb2


class Rpc(NamedTuple):
    path: str
    write: Callable[[Any], Any]  # the app's request as a protobuf message
    parse: Callable[[bytes], Any]
    read: Callable[[Any], Any]  # a protobuf message as the app's response


def _rpc(
    module: ModuleType,
    name: str,
    write: Callable[[Any], Any] | None = None,
    read: Callable[[Any], Any] | None = None,
) -> Rpc:
    """Unless a conversion is given, messages convert to and from their namesakes."""
    (service,) = module.DESCRIPTOR.services_by_name
    return Rpc(
        f"/turnout.v1.{service}/{name}",
        write or partial(wire.to_proto, message_type=getattr(module, f"{name}Request")),
        getattr(module, f"{name}Response").FromString,
        read or partial(wire.from_proto, struct_type=getattr(messages, f"{name}Response")),
    )


_UNARY = {
    "decide": _rpc(router_pb2, "Decide", wire.request_to_proto, wire.read_answer),
    "decide_batch": _rpc(
        router_pb2,
        "DecideBatch",
        lambda batch: router_pb2.DecideBatchRequest(requests=map(wire.request_to_proto, batch)),
        lambda batch: [wire.read_answer(response) for response in batch.responses],
    ),
    "classify": _rpc(classifier_pb2, "Classify"),
    "record_step": _rpc(traces_pb2, "RecordStep"),
    "get_run": _rpc(traces_pb2, "GetRun"),
    "list_runs": _rpc(traces_pb2, "ListRuns"),
    "list_rule_sets": _rpc(rulesets_pb2, "ListRuleSets"),
    "describe_rule_set": _rpc(rulesets_pb2, "DescribeRuleSet"),
    "check_rule_set": _rpc(rulesets_pb2, "CheckRuleSet"),
}
_REPLAY = _rpc(traces_pb2, "Replay")


class Remote:
    """`api` is `grpc` or `grpc.aio`, whose channels differ only in what must be awaited."""

    def __init__(self, endpoint: Endpoint, api: ModuleType) -> None:
        self._endpoint = endpoint
        self._api = api

    @cached_property
    def _channel(self) -> Any:
        # Opened late: an async channel belongs to the loop that is running, and no channel
        # survives a fork.
        return self._endpoint.open(self._api)

    @cached_property
    def _stubs(self) -> dict[str, Any]:
        return {
            method: self._channel.unary_unary(rpc.path, response_deserializer=rpc.parse)
            for method, rpc in _UNARY.items()
        }

    async def call(self, method: str, request: Any, timeout: float) -> Any:
        rpc = _UNARY[method]
        sent = _serialize(rpc, request)
        with self._typed_errors():
            call = self._stubs[method](sent, timeout=timeout, metadata=self._endpoint.metadata)
            return rpc.read(await settled(call))

    async def replay(
        self, request: messages.ReplayRequest
    ) -> AsyncGenerator[messages.ReplayResponse, None]:
        stub = self._channel.unary_stream(_REPLAY.path, response_deserializer=_REPLAY.parse)
        call = stub(_serialize(_REPLAY, request), metadata=self._endpoint.metadata)
        try:
            with self._typed_errors():
                async for message in each(call):
                    yield _REPLAY.read(message)
        finally:
            call.cancel()

    async def close(self) -> None:
        await settled(self._channel.close())

    @contextmanager
    def _typed_errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as failure:
            error = wire.error_from_rpc(failure)
            if isinstance(error, Unavailable | DeadlineExceeded):
                error = type(error)(f"no answer from Turnout at {self._endpoint.address}: {error}")
            raise error from None


def _serialize(rpc: Rpc, request: Any) -> bytes:
    try:
        sent: bytes = rpc.write(request).SerializeToString()
    except (TypeError, ValueError) as error:
        raise InvalidRequest(f"the request cannot be sent: {type(error).__name__}") from None
    return sent
