"""The gRPC server.

Every method is registered as taking a stream of bytes, which is the same on the wire. So a call
is authorized and admitted before its message is read, and a damaged one is INVALID_ARGUMENT.
"""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial
from typing import Any

import grpc
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from turnout import limits, wire
from turnout.app import AsyncService
from turnout.errors import SetupError, TurnoutError
from turnout.server import answers, calls
from turnout.server.gate import Gate, Visit
from turnout.server.rpc_io import (
    Context,
    Intake,
    batch_from_bytes,
    request_from_bytes,
    response_bytes,
    send,
)
from turnout.server.rpc_stream import DecisionStream
from turnout.server.settings import ServerSettings, Tls
from turnout.v1 import classifier_pb2, router_pb2, rulesets_pb2, traces_pb2

Behaviour = Callable[[Visit, Context], Awaitable[bytes | None]]

SERVICES = [
    service
    for module in (router_pb2, classifier_pb2, traces_pb2, rulesets_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
]

_OPTIONS = {
    "grpc.max_receive_message_length": limits.REQUEST_BYTES,
    # A fixed window bounds what a call that is not being read can send ahead.
    "grpc.http2.bdp_probe": 0,
    "grpc.http2.lookahead_bytes": 256 * 1024,
    # gRPC cancels calls that queue past this. Below it, the gate refuses them with a reason.
    "grpc.server.max_pending_requests": 4 * limits.CONCURRENT_CALLS,
    "grpc.server.max_pending_requests_hard_limit": 4 * limits.CONCURRENT_CALLS,
    # Find peers that vanished, whose streams would count as calls for ever, and let clients do so.
    "grpc.keepalive_time_ms": 60_000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.min_ping_interval_without_data_ms": 5_000,
}


class GrpcServer:
    def __init__(self, settings: ServerSettings, service: AsyncService, gate: Gate) -> None:
        self._settings = settings
        self._service = service
        self._gate = gate
        self._intake = Intake()
        self._streams: set[DecisionStream] = set()
        self._health = health.aio.HealthServicer()
        options = _OPTIONS | {"grpc.so_reuseport": int(settings.workers > 1)}
        self._server = grpc.aio.server(options=list(options.items()))

    async def start(self) -> None:
        for service in SERVICES:
            handlers = {method.name: self._handler(method) for method in service.methods}
            self._server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(service.full_name, handlers)]
            )
            await self._health.set(service.full_name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [service.full_name for service in SERVICES]
        reflection.enable_server_reflection(
            [*names, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        self._bind(self._settings.address, self._settings.tls)
        await self._server.start()

    async def stop(self, grace: float) -> None:
        await self._health.enter_graceful_shutdown()
        for stream in self._streams:
            stream.stop_reading()
        await self._server.stop(grace)

    def _bind(self, address: str, tls: Tls | None) -> None:
        try:
            if tls is None:
                self._server.add_insecure_port(address)
            else:
                self._server.add_secure_port(address, _credentials(tls))
        except RuntimeError:
            raise SetupError(f"cannot listen on {address} for gRPC") from None

    def _handler(self, method: Any) -> "grpc.RpcMethodHandler[Any, Any]":
        call, behaviour = self._behaviour(method)
        gate = self._gate

        async def handle(_: object, context: Context) -> bytes | None:
            headers: dict[str, Any] = dict(context.invocation_metadata() or ())
            try:
                with Visit(gate, "grpc", call, headers) as visit:
                    return await behaviour(visit, context)
            except TurnoutError as error:
                # Not `abort`, whose exception would keep the request alive in a cycle.
                code, message, trailers = wire.error_to_status(error)
                context.set_code(code)
                context.set_details(message)
                context.set_trailing_metadata(trailers)
                return b""

        if method.server_streaming:
            return grpc.stream_stream_rpc_method_handler(handle)
        return grpc.stream_unary_rpc_method_handler(handle)

    def _behaviour(self, method: Any) -> tuple[calls.Access, Behaviour]:
        if method.name == calls.DECIDE_STREAM.name:
            return calls.DECIDE_STREAM, self._decide_stream
        call = next(call for call in calls.CALLS if call.name == method.name)
        own: dict[calls.Call, Behaviour] = {
            calls.DECIDE: self._decide,
            calls.DECIDE_BATCH: self._decide_batch,
            calls.REPLAY: self._replay,
        }
        types = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
        return call, own.get(call, partial(self._answer, call, *types))

    async def _decide(self, visit: Visit, context: Context) -> bytes:
        request = request_from_bytes(await self._intake.receive(visit, context))
        return response_bytes(await answers.decide(self._service, visit, request))

    async def _decide_batch(self, visit: Visit, context: Context) -> bytes:
        items = batch_from_bytes(await self._intake.receive(visit, context))
        response = router_pb2.DecideBatchResponse()
        add = response.responses.add
        for answer in await answers.decide_each(self._service, visit, items):
            wire.write_answer(answer, add())
        return response.SerializeToString()

    async def _decide_stream(self, visit: Visit, context: Context) -> None:
        stream = DecisionStream(self._service, visit, context)
        self._streams.add(stream)
        try:
            await stream.serve()
        finally:
            self._streams.remove(stream)

    async def _replay(self, visit: Visit, context: Context) -> None:
        data = await self._intake.receive(visit, context)
        message = wire.parse_proto(data, traces_pb2.ReplayRequest)
        request = wire.from_proto(message, calls.REPLAY.request)
        async with aclosing(self._service.replay(request)) as events:
            async for event in events:
                response = wire.to_proto(event, traces_pb2.ReplayResponse)
                await send(context, response.SerializeToString())

    async def _answer(
        self, call: calls.Call, takes: Any, gives: Any, visit: Visit, context: Context
    ) -> bytes:
        data = await self._intake.receive(visit, context)
        request = wire.from_proto(wire.parse_proto(data, takes), call.request)
        response = await answers.answer(self._service, call, request, context.time_remaining())
        serialized: bytes = wire.to_proto(response, gives).SerializeToString()
        return serialized


def _credentials(tls: Tls) -> grpc.ServerCredentials:
    return grpc.ssl_server_credentials(
        [(tls.key.read_bytes(), tls.certificate.read_bytes())],
        root_certificates=tls.client_ca.read_bytes() if tls.client_ca else None,
        require_client_auth=tls.client_ca is not None,
    )
