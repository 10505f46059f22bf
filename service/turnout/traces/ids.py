"""Ids that sort by time, so that a new record lands at the end of the store's index."""

import os
from itertools import count
from time import time_ns


def _from_random_start() -> "count[int]":
    return count(1 << 80 | int.from_bytes(os.urandom(10)))


def _restart() -> None:
    global _serials
    _serials = _from_random_start()


_serials = _from_random_start()
os.register_at_fork(after_in_child=_restart)


def new_id() -> str:
    """32 hex digits: the time to about a millisecond, then this process's next serial."""
    return (time_ns() >> 20 << 84 | next(_serials)).to_bytes(16).hex()
