"""Finding out that a port is really free, which gRPC's own bind does not."""

import os
import socket
from dataclasses import replace

from turnout.errors import SetupError
from turnout.server.settings import ServerSettings


def listen(host: str, port: int, *, shared: bool = False) -> socket.socket:
    """Workers share a port by each listening with SO_REUSEPORT."""
    try:
        candidates = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise SetupError(f"cannot listen on `{host}`: there is no such host") from None
    family, _, _, _, address = min(candidates)  # IPv4 first
    everywhere = address[0] == "::"
    try:
        return socket.create_server(
            address, family=family, reuse_port=shared, dualstack_ipv6=everywhere
        )
    except OSError as error:
        raise SetupError(
            f"cannot listen on {host} port {port}: {os.strerror(error.errno or 0).lower()}; "
            "choose another with --port or --http-port"
        ) from None


def with_free_ports(settings: ServerSettings) -> ServerSettings:
    """Settle the host's address and any port 0. Fails if a port has a listener, shared or not."""
    with (
        listen(settings.host, settings.port) as grpc,
        listen(settings.host, settings.http_port) as http,
    ):
        host, port = grpc.getsockname()[:2]
        return replace(settings, host=host, port=port, http_port=http.getsockname()[1])
