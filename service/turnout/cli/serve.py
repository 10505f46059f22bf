"""`turnout serve`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import structlog

from turnout.app import Settings
from turnout.classify import ClassifierSettings
from turnout.cli.classifier_options import classifier_options
from turnout.cli.options import echo_json, engine_option, rules_option, store_option
from turnout.engine import EngineName
from turnout.errors import SetupError
from turnout.server.access import Tokens, is_loopback
from turnout.server.logs import configure_logs
from turnout.server.ports import with_free_ports
from turnout.server.settings import ServerSettings, Tls
from turnout.traces import parse_age

# The tokens themselves have no flag, because any user can read a command line.
TOKENS_VARIABLE = "TURNOUT_TOKENS"

_PORT = click.IntRange(0, 65535)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

log = structlog.get_logger()


def _option(flag: str, *name: str, **details: Any) -> Callable[[Any], Any]:
    variable = "TURNOUT_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *name, envvar=variable, show_default=True, **details)


@click.command(epilog="Each option is also a variable: --http-port is TURNOUT_HTTP_PORT.")
@rules_option
@store_option
@_option("--host", default="127.0.0.1", help="Beyond loopback needs tokens or mutual TLS.")
@_option("--port", type=_PORT, default=50051, help="The gRPC port. 0 picks a free one.")
@_option("--http-port", type=_PORT, default=8080, help="The HTTP port. 0 picks a free one.")
@_option("--workers", type=click.IntRange(1), default=1, help="Processes that share the ports.")
@engine_option
@_option(
    "--spool",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder where traces wait while PostgreSQL is down.",
)
@_option("--retention", metavar="AGE", help="Delete runs older than this, such as 30d.")
@_option("--token-file", type=_FILE, help=f"Lines of `TOKEN SCOPE...`. Or set {TOKENS_VARIABLE}.")
@_option("--tls-cert", type=_FILE, help="Serve both ports over TLS with this PEM certificate.")
@_option("--tls-key", type=_FILE, help="The certificate's key.")
@_option("--tls-client-ca", type=_FILE, help="Require client certificates signed by this CA.")
@_option("--otlp-endpoint", metavar="URL", help="Send spans to this OTLP/HTTP collector.")
@classifier_options
@_option("--json", "as_json", is_flag=True, help="Log JSON, and print the addresses when ready.")
def serve(
    rules: Path,
    store: str,
    engine: EngineName,
    spool: Path | None,
    retention: str | None,
    token_file: Path | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    tls_client_ca: Path | None,
    classifier_settings: ClassifierSettings,
    as_json: bool,
    **listening: Any,
) -> None:
    """Serve decisions over gRPC and HTTP, reloading rules as they change."""
    settings = ServerSettings(
        service=Settings(
            rules=rules,
            store=store,
            engine=engine,
            spool=spool,
            retention=parse_age(retention) if retention else None,
            classifier=classifier_settings,
        ),
        tokens=_tokens(token_file),
        tls=_tls(tls_cert, tls_key, tls_client_ca),
        json_logs=as_json,
        **listening,
    )
    with_free_ports(settings)  # a taken port should not have to wait for the rules to load
    configure_logs(as_json=as_json)
    # The server forks only to run another program, for which gRPC need not pause its threads.
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    if settings.workers == 1:
        from turnout.server.worker import run_worker

        run_worker(settings, _announce, first=True)
    else:
        from turnout.server.supervisor import supervise

        supervise(settings, _announce)
    log.info("stopped")


def _announce(settings: ServerSettings) -> None:
    if not (settings.tls or is_loopback(settings.host)):
        log.warning("tokens and state travel unencrypted: give --tls-cert, or use a TLS proxy")
    addresses = {"grpc": settings.address, "http": settings.url, "pid": os.getpid()}
    log.info("ready", **addresses)
    if settings.json_logs:
        echo_json(addresses)


def _tokens(file: Path | None) -> Tokens | None:
    listed = os.environ.get(TOKENS_VARIABLE)
    if file and listed:
        raise SetupError(f"give either --token-file or {TOKENS_VARIABLE}, not both")
    if file:
        return Tokens(file.read_text("utf-8-sig", errors="replace"), str(file))
    # An empty variable is likely a secret that failed to expand: refuse it rather than run open.
    return None if listed is None else Tokens(listed, TOKENS_VARIABLE)


def _tls(certificate: Path | None, key: Path | None, client_ca: Path | None) -> Tls | None:
    if certificate and key:
        return Tls(certificate, key, client_ca)
    if certificate or key or client_ca:
        raise SetupError("TLS needs both --tls-cert and --tls-key")
    return None
