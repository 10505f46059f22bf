"""Who may call what: bearer tokens, their scopes, and the checks that keep web pages out."""

import binascii
import hashlib
import re
from base64 import b64decode
from collections.abc import Mapping
from enum import StrEnum
from ipaddress import ip_address
from urllib.parse import urlsplit

from turnout.errors import PermissionDenied, SetupError, Unauthenticated

Headers = Mapping[str, str]

_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,}")


class Scope(StrEnum):
    DECIDE = "decide"
    TRACES = "traces"
    REPLAY = "replay"
    METRICS = "metrics"


class Tokens:
    """Keeps only hashes, so the time of a look-up says nothing about how near a guess was."""

    def __init__(self, text: str, origin: str) -> None:
        """Read entries of the form `TOKEN SCOPE...`, one a line or with `;` between them."""
        self._scopes: dict[bytes, frozenset[Scope]] = {}
        for number, line in enumerate(text.splitlines(), 1):
            for entry in line.partition("#")[0].split(";"):
                if words := entry.replace(",", " ").split():
                    self._add(words[0], words[1:], f"{origin}:{number}")
        if not self._scopes:
            raise SetupError(f"{origin} holds no token")

    def _add(self, token: str, scopes: list[str], place: str) -> None:
        # These messages quote nothing, since any word of a bad entry may be a secret.
        if not _TOKEN.fullmatch(token):
            raise SetupError(
                f"{place}: an entry starts with a token of 16 or more letters, digits "
                "and `._~+/=-`: make one with `openssl rand -hex 24`"
            )
        if not scopes or not set(scopes) <= set(Scope):
            raise SetupError(f"{place}: follow the token with scopes out of: {', '.join(Scope)}")
        if _hash(token) in self._scopes:
            raise SetupError(f"{place}: this token is listed twice")
        self._scopes[_hash(token)] = frozenset(map(Scope, scopes))

    def authorize(self, headers: Headers, accepted: tuple[Scope, ...]) -> None:
        """Let a call through if its token has any of the accepted scopes."""
        scopes = self._scopes.get(_hash(_presented_token(headers)))
        if scopes is None:
            raise Unauthenticated("send a valid token as `authorization: Bearer TOKEN`")
        if scopes.isdisjoint(accepted):
            raise PermissionDenied(f"this call needs a token with the `{accepted[0]}` scope")


def _hash(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _presented_token(headers: Headers) -> str:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    match scheme.lower():
        case "bearer":
            return credentials.strip()
        case "basic":  # a browser's way: the token is the password
            try:
                return b64decode(credentials.encode()).decode("latin-1").partition(":")[2]
            except binascii.Error:
                return ""
    return ""


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_origin(headers: Headers) -> None:
    """Refuse what a page of another site makes its visitor's browser send."""
    origin = headers.get("origin")
    if origin is None or headers.get("sec-fetch-site") == "same-origin":
        return
    if origin.partition("://")[2] != headers.get("host"):
        raise PermissionDenied("a page from another origin may not call this server")


def check_host(host: str) -> None:
    """Refuse a site that has pointed its own name at loopback, to pass as the same origin."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    if not is_loopback(name):
        raise PermissionDenied("without tokens, the `Host` must be localhost or a loopback address")
