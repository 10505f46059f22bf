"""A circuit breaker: stop calling a dead provider, and probe for its return."""

import time
from collections.abc import Callable

FAILURES_TO_OPEN = 5
SECONDS_BETWEEN_PROBES = 5.0


class Breaker:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failures = 0  # in a row
        self._next_probe = 0.0

    @property
    def is_open(self) -> bool:
        return self._failures >= FAILURES_TO_OPEN

    @property
    def is_waiting(self) -> bool:
        """Open, and not yet due for a probe."""
        return self.is_open and self._clock() < self._next_probe

    def admit(self) -> bool:
        """Whether a call may start. A probe uses up its turn, so it need not report back."""
        if self.is_waiting:
            return False
        self._put_off_probe()
        return True

    def succeeded(self) -> None:
        self._failures = 0

    def failed(self) -> None:
        self._failures += 1
        self._put_off_probe()

    def _put_off_probe(self) -> None:
        self._next_probe = self._clock() + SECONDS_BETWEEN_PROBES
