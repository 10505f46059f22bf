"""Counts that add up across partitions, in memory that does not grow with the store."""

from collections import Counter, defaultdict
from collections.abc import Callable

from turnout.language.model import RuleSet
from turnout.replay.judge import Changed, Shift
from turnout.replay.report import Cause, Change, Fork, Report, Transition, Unknown

EXAMPLES = 3
LISTED_RUNS = 1_000


class Tally:
    """Tallies are added in run order and keep what came first, so any split gives one report."""

    def __init__(self, listed_runs: float = LISTED_RUNS) -> None:
        self.listed_runs = listed_runs
        self.decisions: defaultdict[tuple[str, str], int] = defaultdict(int)  # by node and version
        self.unchanged: defaultdict[tuple[str, str], int] = defaultdict(int)  # by node and target
        self.changes: Counter[Shift] = Counter()
        self.hypothetical: Counter[Shift] = Counter()
        self.unknowns: Counter[tuple[str, Cause, str]] = Counter()
        self.examples: defaultdict[Shift, list[Change]] = defaultdict(list)
        self.divergences: list[Change] = []
        self.runs = 0
        self.reattributed = 0

    def count_change(
        self, changed: Changed, hypothetical: bool, describe: Callable[[Changed, bool], Change]
    ) -> None:
        shift = changed.shift
        self.changes[shift] += 1
        if hypothetical:
            self.hypothetical[shift] += 1
        elif len(self.divergences) < self.listed_runs:
            self.divergences.append(describe(changed, hypothetical))
        if len(examples := self.examples[shift]) < EXAMPLES:
            examples.append(describe(changed, hypothetical))

    def add(self, later: "Tally") -> None:
        for key, count in later.decisions.items():
            self.decisions[key] += count
        for key, count in later.unchanged.items():
            self.unchanged[key] += count
        self.changes += later.changes
        self.hypothetical += later.hypothetical
        self.unknowns += later.unknowns
        for shift, examples in later.examples.items():
            self.examples[shift] = (self.examples[shift] + examples)[:EXAMPLES]
        self.divergences = (self.divergences + later.divergences)[:LISTED_RUNS]
        self.runs += later.runs
        self.reattributed += later.reattributed

    def report(self, candidate: RuleSet) -> Report:
        versions: Counter[str] = Counter()
        forks = {node: Fork(node, 0, 0, 0, {}) for node, _ in sorted(self.decisions)}
        for (node, version), count in self.decisions.items():
            forks[node].total += count
            versions[version] += count
        for (node, target), count in sorted(self.unchanged.items()):
            forks[node].unchanged[target] = count
        for shift, count in self.changes.items():
            forks[shift.node].changed += count
        for (node, _, _), count in self.unknowns.items():
            forks[node].undecidable += count
        return Report(
            ruleset=candidate.name,
            version=candidate.version,
            digest=candidate.digest,
            total=versions.total(),
            changed=self.changes.total(),
            undecidable=self.unknowns.total(),
            hypothetical=self.hypothetical.total(),
            reattributed=self.reattributed,
            total_runs=self.runs,
            changed_runs=self.changes.total() - self.hypothetical.total(),
            recorded_versions=dict(versions.most_common()),
            forks=list(forks.values()),
            transitions=[
                Transition(*shift, count, self.hypothetical[shift], self.examples[shift])
                for shift, count in self.changes.most_common()
            ],
            unknowns=[Unknown(*key, count) for key, count in self.unknowns.most_common()],
            runs=self.divergences,
        )
