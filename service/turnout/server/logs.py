"""Logs on stderr: readable on a terminal, JSON lines elsewhere, and never a caller's data."""

import logging
import sys
import traceback

import structlog
from structlog.stdlib import ProcessorFormatter, add_logger_name
from structlog.typing import EventDict, Processor, WrappedLogger


def configure_logs(*, as_json: bool) -> None:
    """Everything goes through `logging`, which keeps a full disk from failing a log call."""
    common: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _exception_without_message,
    ]
    structlog.configure(
        processors=[*common, ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("turnout"),
    )
    renderer: Processor = structlog.processors.JSONRenderer(ensure_ascii=False)
    if sys.stderr.isatty() and not as_json:
        renderer = structlog.dev.ConsoleRenderer()
    of_libraries: list[Processor] = [_first_line_only, add_logger_name, *common]
    handler = logging.StreamHandler()
    handler.setFormatter(ProcessorFormatter(renderer, foreign_pre_chain=of_libraries))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("turnout").setLevel(logging.INFO)
    logging.raiseExceptions = False


def _exception_without_message(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    """An exception's message may quote the state. Its type and its frames cannot."""
    info = event.pop("exc_info", None)
    error = sys.exception() if info is True else info[1] if isinstance(info, tuple) else info
    if isinstance(error, BaseException):
        frames = "".join(traceback.format_tb(error.__traceback__))
        event["exception"] = frames + type(error).__qualname__
    return event


def _first_line_only(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    """asyncio adds the `repr` of the objects at hand on further lines."""
    event["event"] = event["event"].partition("\n")[0]
    return event
