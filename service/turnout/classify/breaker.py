"""A circuit breaker: stop calling a dead provider, and probe for its return."""

import time

FAILURES_TO_OPEN = 5
SECONDS_BETWEEN_PROBES = 5.0


class Breaker:
    def __init__(self) -> None:
        self._failures = 0  # in a row
        self._last_tried = 0.0

    @property
    def is_open(self) -> bool:
        return self._failures >= FAILURES_TO_OPEN

    @property
    def is_waiting(self) -> bool:
        """Open, and not yet due for a probe."""
        return self.is_open and time.monotonic() - self._last_tried < SECONDS_BETWEEN_PROBES

    def admit(self) -> bool:
        """Whether a call may start. A probe uses up its turn, so it need not report back."""
        if self.is_waiting:
            return False
        self._last_tried = time.monotonic()
        return True

    def succeeded(self) -> None:
        self._failures = 0

    def failed(self) -> None:
        self._failures += 1
        self._last_tried = time.monotonic()
