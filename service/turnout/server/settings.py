"""How the server listens, and whom it lets in."""

import ssl
from dataclasses import dataclass
from pathlib import Path

from turnout.app import Settings
from turnout.errors import SetupError
from turnout.server.access import Tokens, is_loopback


@dataclass(frozen=True)
class Tls:
    certificate: Path
    key: Path
    client_ca: Path | None = None

    def __post_init__(self) -> None:
        """Load the files once now, since gRPC would report a bad one as a failure to bind."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self.certificate, self.key, password="")
        except OSError:
            raise SetupError(
                "--tls-cert and --tls-key must be a PEM certificate and its unencrypted key"
            ) from None
        try:
            if self.client_ca:
                context.load_verify_locations(self.client_ca)
        except OSError:
            raise SetupError("--tls-client-ca must hold PEM certificates") from None


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    service: Settings
    host: str
    port: int
    http_port: int
    workers: int = 1
    tokens: Tokens | None = None
    tls: Tls | None = None
    otlp_endpoint: str | None = None
    json_logs: bool = False

    def __post_init__(self) -> None:
        if not (self.authenticates or is_loopback(self.host)):
            raise SetupError(
                f"anyone who can reach {self.host or 'this machine'} could read the traces: "
                "give tokens (--token-file or TURNOUT_TOKENS) or require client certificates "
                "(--tls-client-ca), or listen on 127.0.0.1"
            )

    @property
    def authenticates(self) -> bool:
        return bool(self.tokens or (self.tls and self.tls.client_ca))

    @property
    def address(self) -> str:
        return self._address(self.port)

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self._address(self.http_port)}"

    def _address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"
