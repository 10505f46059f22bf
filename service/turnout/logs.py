"""The logger of code that may run inside someone else's program."""

import logging
from typing import Any

import structlog

_THROUGH_LOGGING = structlog.wrap_logger(
    logging.getLogger("turnout"),
    processors=[structlog.processors.KeyValueRenderer(key_order=["event"])],
    wrapper_class=structlog.stdlib.BoundLogger,
)


class _Log:
    """Left unconfigured, structlog prints everything to the host program's standard output."""

    def __getattr__(self, method: str) -> Any:
        logger = structlog.get_logger() if structlog.is_configured() else _THROUGH_LOGGING
        return getattr(logger, method)


log = _Log()
