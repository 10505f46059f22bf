"""The store's counters, summed for a page."""

from collections import Counter
from collections.abc import Iterable

from turnout.engine import Outcome
from turnout.traces import Traffic


class Usage:
    def __init__(self, traffic: Iterable[Traffic]) -> None:
        self.edges: Counter[tuple[str, str]] = Counter()
        self.hits: Counter[str] = Counter()
        self.stops: Counter[tuple[str, str]] = Counter()  # by node and outcome
        self.by_rules = 0
        self.with_model = 0
        self.classifications = 0
        self.cached = 0
        for each in traffic:
            if each.fork.kind == "decision":
                self._add_decisions(each)
            elif each.fork.kind == "classification":
                self.classifications += each.count
                self.cached += each.count * each.fork.cached

    @property
    def decisions(self) -> int:
        """A request for a label and its labelled repeat count as one."""
        return self.by_rules + self.with_model

    def _add_decisions(self, traffic: Traffic) -> None:
        fork, count = traffic.fork, traffic.count
        if fork.outcome == Outcome.NEEDS_CLASSIFICATION:
            return
        if fork.labelled:
            self.with_model += count
        else:
            self.by_rules += count
        self.hits.update(dict.fromkeys(fork.fired, count))
        if fork.outcome == Outcome.ROUTED:
            self.edges[fork.node, fork.next_node] += count
        elif fork.outcome == Outcome.FAN_OUT:
            self.edges.update({(fork.node, branch): count for branch in fork.branches})
            # The one decision that leads them all to the join is recorded at the first branch.
            self.edges.update({(branch, fork.next_node): count for branch in fork.branches[1:]})
        else:
            self.stops[fork.node, fork.outcome] += count
