"""The HTTP server: uvicorn, on the loop that gRPC runs on."""

import asyncio
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from turnout import limits
from turnout.app import AsyncService
from turnout.server.gate import Gate
from turnout.server.http_routes import application
from turnout.server.ports import listen
from turnout.server.settings import ServerSettings

# Longer than the usual load balancer's 60, so that it is never sent a closing connection.
_KEEP_ALIVE_SECONDS = 75


class HttpServer:
    def __init__(self, settings: ServerSettings, service: AsyncService, gate: Gate) -> None:
        tls = settings.tls
        client_ca = tls and tls.client_ca
        self._settings = settings
        self._server = _Uvicorn(
            uvicorn.Config(
                application(service, gate, authenticates=settings.authenticates),
                http=_BoundedHeaders,
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                ssl_certfile=tls.certificate if tls else None,
                ssl_keyfile=tls.key if tls else None,
                ssl_ca_certs=str(client_ca) if client_ca else None,
                ssl_cert_reqs=ssl.CERT_REQUIRED if client_ca else ssl.CERT_NONE,
            )
        )

    async def start(self) -> None:
        settings = self._settings
        listener = listen(settings.host, settings.http_port, shared=settings.workers > 1)
        self._serving = asyncio.create_task(self._server.serve([listener]))

    async def stop(self, grace: int) -> None:
        self._server.config.timeout_graceful_shutdown = grace
        self._server.should_exit = True
        await self._serving


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The worker handles signals, for both transports."""
        yield


class _BoundedHeaders(HttpToolsProtocol):
    """httptools would gather a request's headers without end."""

    _header_bytes: int | None = 0  # None while a body is read

    def data_received(self, data: bytes | memoryview) -> None:
        if self._header_bytes is not None:
            self._header_bytes += len(data)
        super().data_received(data)
        if (self._header_bytes or 0) > limits.HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"headers may be at most {limits.HEADER_BYTES // 1024} KiB")

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()
