"""Where a server is, and how to prove who is calling."""

import os
import re
from pathlib import Path
from typing import Any

import grpc
from pydantic import TypeAdapter, ValidationError

from turnout.client.options import Access
from turnout.errors import SetupError

DEFAULT_ADDRESS = "localhost:50051"

_THIS_MACHINE = re.compile(r"(dns:///)?(localhost|127(\.\d+){3}|\[::1\]):\d+|unix:.+")

_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.lb_policy_name", "round_robin"),  # among all the addresses that a name resolves to
    # By default gRPC waits up to two minutes between attempts, long after a restart has ended.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
)


class Endpoint:
    """Whatever is not given comes from the variable of that name: `ca` from TURNOUT_CA."""

    def __init__(self, address: str | None, access: Access) -> None:
        self.address = address or _variable("address") or DEFAULT_ADDRESS
        if self.address.startswith(("http://", "https://")):
            raise SetupError(
                f"`{self.address}` is a URL: give the gRPC host and port, as in {DEFAULT_ADDRESS}"
            )
        self._local = bool(_THIS_MACHINE.fullmatch(self.address))
        self._credentials = _credentials(access, self._local)
        self.metadata = _metadata(access.get("token") or _variable("token"))

    def open(self, api: Any) -> Any:
        """A channel of `grpc` or of `grpc.aio`."""
        options = (*_CHANNEL_OPTIONS, ("grpc.enable_http_proxy", int(not self._local)))
        if self._credentials is None:
            return api.insecure_channel(self.address, options)
        return api.secure_channel(self.address, self._credentials, options)


def _variable(name: str) -> str:
    return os.environ.get(f"TURNOUT_{name.upper()}", "").strip()


def _credentials(access: Access, local: bool) -> grpc.ChannelCredentials | None:
    declined = access.get("tls") is False  # an argument outranks the variables
    ca, certificate, key = (
        _read_pem(name, access.get(name) or (not declined and _variable(name)))
        for name in ("ca", "client_cert", "client_key")
    )
    if (certificate is None) != (key is None):
        raise SetupError("mutual TLS needs both `client_cert` and `client_key`")
    if ca or certificate or _wants_tls(access, local):
        return grpc.ssl_channel_credentials(ca, key, certificate)
    return None


def _wants_tls(access: Access, local: bool) -> bool:
    """Unless told otherwise, no token or state leaves the machine in the clear."""
    try:
        return TypeAdapter(bool).validate_python(access.get("tls", _variable("tls") or not local))
    except ValidationError:
        raise SetupError("`tls` must be true or false") from None


def _read_pem(name: str, file: Any) -> bytes | None:
    if not file:
        return None
    try:
        content = Path(file).read_text("utf-8-sig", errors="replace")
    except OSError as error:
        # Not the file's name: the usual mistake is to give a key in place of its path.
        raise SetupError(f"cannot read the file that `{name}` names: {error.strerror}") from None
    if "-----BEGIN " not in content:
        raise SetupError(f"`{file}`, given as `{name}`, is not a PEM file")
    return content.encode()


def _metadata(token: str) -> tuple[tuple[str, str], ...]:
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise SetupError("the token holds a character that a header cannot carry")
    return (("authorization", f"Bearer {token}"),) if token else ()
