"""Keeps the compiling of a large file, on one thread, from stalling decisions on another."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

LARGE_FILE_BYTES = 64 * 1024
SWITCH_SECONDS = 0.0002

# The settings below are the whole interpreter's. Two large compiles at once would gain nothing.
_one_at_a_time = threading.Lock()


@contextmanager
def giving_way(source: bytes) -> Iterator[None]:
    if len(source) < LARGE_FILE_BYTES:
        yield
        return
    with _one_at_a_time:
        interval, collecting = sys.getswitchinterval(), gc.isenabled()
        # A decision gives up the GIL several times, and waits out the interval to get it back.
        sys.setswitchinterval(SWITCH_SECONDS)
        gc.disable()
        try:
            yield
        finally:
            sys.setswitchinterval(interval)
            if collecting:
                # Moves all to the oldest generation at once. Otherwise the new version would be
                # walked once for each generation, with every thread stopped.
                gc.freeze()
                gc.unfreeze()
                gc.enable()
