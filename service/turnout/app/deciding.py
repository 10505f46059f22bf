"""From requests to decisions and their traces. This is the hot path."""

from datetime import UTC, datetime

from turnout import limits
from turnout.app.checks import check_names_in, read_state, read_time, utf8
from turnout.app.messages import DecideRequest
from turnout.app.rules import Version
from turnout.catalog.catalog import Catalog, WouldBlock
from turnout.engine import Decision
from turnout.errors import InvalidRequest, TurnoutError
from turnout.language.model import START
from turnout.traces import DecisionRecord, new_id

# Masking a larger state can take long enough to hold up an event loop's other callers.
LARGEST_WITHOUT_WAITING = limits.MIB


class Round:
    """The decisions of one commit. They all see the rules and the clock of one moment."""

    __slots__ = ("_catalog", "_shelves", "_time", "records")

    def __init__(self, catalog: Catalog[Version]) -> None:
        self._catalog = catalog
        self._shelves = catalog.shelves
        self._time = datetime.now(UTC)
        self.records: list[DecisionRecord] = []

    def answer(self, request: DecideRequest, wait: bool) -> Decision | TurnoutError:
        """Decide and add the trace to `records`. Without `wait`, slow work raises WouldBlock."""
        try:
            return self._decide(request, wait)
        except TurnoutError as error:
            # A name that was found needs no check, so most are checked only once something fails.
            try:
                check_names_in(request)
            except TurnoutError as cause:
                return cause
            return error

    def _decide(self, request: DecideRequest, wait: bool) -> Decision:
        path = request.path
        names = request.run_id + request.decision_id + ("".join(path) if path else "")
        if names and (len(names) > limits.IDENTIFIER_CHARACTERS or not names.isprintable()):
            check_names_in(request)
        decision_id = request.decision_id or new_id()
        # So a retry that has only a decision id lands in the same run, and on the same version.
        run_id = request.run_id or decision_id

        if not request.state_json:
            state_json = request.state or b"{}"
        elif request.state:
            raise InvalidRequest("give `state` or `state_json`, not both")
        else:
            state_json = utf8(request.state_json, "state_json")
        if not wait and len(state_json) > LARGEST_WITHOUT_WAITING:
            raise WouldBlock
        version = self._catalog.serving(
            self._shelves, request.ruleset, request.version, run_id, wait
        )
        state = read_state(state_json)
        node, labels = request.node or START, request.labels
        now = read_time(request.now, "now") if request.now else None
        decision = version.decide(state, node, path, labels, now or self._time, request.explain)
        decision.decision_id = decision_id
        decision.run_id = run_id
        self.records.append(
            version.masker.decision(
                decision, state_json, node, path or None, labels, request.version, now, self._time
            )
        )
        return decision


def or_raise(answer: Decision | TurnoutError) -> Decision:
    if isinstance(answer, TurnoutError):
        raise answer
    return answer
