"""The seam for metrics."""

from collections.abc import Sequence

from turnout.app.messages import ClassifyResponse
from turnout.traces import DecisionRecord


class Observer:
    """Override what you need. Calls come from any thread, and must be quick and never raise."""

    def decided(self, records: Sequence[DecisionRecord]) -> None:
        """These decisions were committed, and are about to be answered."""

    def classified(self, ruleset: str, classifier: str, response: ClassifyResponse) -> None:
        """A classification was committed, whatever its status."""

    def reloaded(self, ruleset: str, ok: bool) -> None:
        """A rule set's files were loaded, at start or after a change. `ok` means with no error."""
