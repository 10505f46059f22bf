"""One serving process: loads the rules, listens on both ports, and drains when told to stop."""

import asyncio
import gc
import signal
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress

import structlog
import uvloop

from turnout.app import AsyncService, Service
from turnout.errors import TurnoutError
from turnout.server.gate import Gate
from turnout.server.http import HttpServer
from turnout.server.metrics import Metrics
from turnout.server.ports import with_free_ports
from turnout.server.rpc import GrpcServer
from turnout.server.settings import ServerSettings

DRAIN_SECONDS = 30
_SAMPLE_SECONDS = 1
# At Python's own 700, each batch would walk the objects of all the calls in flight.
_OBJECTS_PER_COLLECTION = 20_000

Ready = Callable[[ServerSettings], None]

log = structlog.get_logger()


def run_worker(settings: ServerSettings, on_ready: Ready, *, first: bool) -> None:
    """The first worker takes the ports, and tells `on_ready` which they are. The rest join it."""
    uvloop.run(_serve(settings, on_ready, first))


async def _serve(settings: ServerSettings, on_ready: Ready, first: bool) -> None:
    async with AsyncExitStack() as cleanup:
        gate = Gate(settings.tokens, Metrics(), None)
        if settings.otlp_endpoint:
            from turnout.server.spans import Spans

            gate.spans = Spans(settings.otlp_endpoint)
            cleanup.callback(gate.spans.close)
        service = AsyncService(Service(settings.service, gate.metrics))
        cleanup.push_async_callback(service.close)
        stopping = _stop_on_signals()
        if first:
            settings = with_free_ports(settings)
        servers = GrpcServer(settings, service, gate), HttpServer(settings, service, gate)
        for server in servers:
            await server.start()
        gc.freeze()  # the libraries never become garbage, so spare each collection their walk
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        on_ready(settings)
        sampling = asyncio.create_task(_sample_gauges(service, gate.metrics))
        await stopping.wait()
        log.info("draining", calls=gate.calls)
        await asyncio.gather(*(server.stop(DRAIN_SECONDS) for server in servers))
        sampling.cancel()


def _stop_on_signals() -> asyncio.Event:
    stopping = asyncio.Event()
    loop = asyncio.get_running_loop()

    def interrupted() -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl+C does not wait
        stopping.set()

    loop.add_signal_handler(signal.SIGTERM, stopping.set)
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        loop.add_signal_handler(signal.SIGINT, interrupted)
    return stopping


async def _sample_gauges(service: AsyncService, metrics: Metrics) -> None:
    """A scrape reaches only one worker, so each keeps its own gauges fresh."""
    while True:
        metrics.circuit_open.set(service.classifiers.circuit_open)
        with suppress(TurnoutError):
            metrics.spool_depth.set(await asyncio.to_thread(service.blocking.recorder.spool_depth))
        await asyncio.sleep(_SAMPLE_SECONDS)
