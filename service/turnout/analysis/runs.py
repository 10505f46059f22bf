"""Where runs can go. Tools may do anything to the state, so each step takes a state of its own."""

from collections import deque
from collections.abc import Collection, Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from turnout.analysis.findings import Request
from turnout.analysis.symbolic.forks import Ending
from turnout.analysis.symbolic.logic import Formula, all_of
from turnout.analysis.witness.search import Answer, Inquiry, Scene, Undecided, Witness
from turnout.engine import Outcome
from turnout.language.model import END, START
from turnout.language.tree import Steps, Visits, walk

# Where rules count steps or visits, how many ways to follow beyond one to each node.
_MOST_WAYS = 2_000


class Way(Struct):
    """A run so far: the nodes that it has finished, and the request behind each step."""

    path: list[str]
    steps: list[Witness | None]  # None at a node that has no rules


class Runs:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._ruleset = inquiry, inquiry.ruleset
        self._answers: dict[tuple[object, ...], Answer] = {}
        expressions = [expr for rule in self._ruleset.rules for expr in rule.expressions()]
        expressions += [classifier.text for classifier in self._ruleset.classifiers.values()]
        parts = [part for expr in expressions for part in walk(expr)]
        self._counted = list(dict.fromkeys(p.node for p in parts if isinstance(p, Visits)))
        self._counts_steps = any(isinstance(part, Steps) for part in parts)

    def explore(
        self, goals: Collection[str], avoiding: Collection[str] = ()
    ) -> dict[str, Way | Undecided]:
        """A shortest way to each goal that passes no avoided node. A goal left out has none."""
        open_goals = self._within_reach(avoiding).intersection(goals)
        found: dict[str, Way | Undecided] = {}
        seen: set[tuple[object, ...]] = set()
        pending, obstacle = deque([Way([], [])]), None
        while pending and open_goals:
            if len(seen) > len(self._ruleset.nodes) + _MOST_WAYS:
                obstacle = Undecided(
                    f"the search stopped after {_MOST_WAYS:,} ways round the loops"
                )
                break
            way = pending.popleft()
            for ending, step in self._steps_after(way):
                if isinstance(step, Undecided):
                    obstacle = obstacle or step
                    continue
                for target in ending.targets:
                    longer = Way([*way.path, target], [*way.steps, step])
                    if target in open_goals:
                        open_goals.remove(target)
                        found[target] = longer
                    if (
                        self._goes_on(ending, target, avoiding)
                        and (key := self._key(longer)) not in seen
                    ):
                        seen.add(key)
                        pending.append(longer)
        return found | dict.fromkeys(sorted(open_goals), obstacle) if obstacle else found

    def requests(self, way: Way) -> Iterator[Request]:
        """The request at each step, in its plainest form."""
        for taken, (node, step) in enumerate(zip([START, *way.path], way.steps, strict=False)):
            request = step.plainest() if step else Request(node, {})
            yield replace(request, path=way.path[:taken] or None)

    def _key(self, way: Way) -> tuple[object, ...]:
        """All that any rule can tell of the way."""
        visits = map(way.path.count, self._counted)
        return way.path[-1], self._counts_steps and len(way.path), *visits

    def _goes_on(self, ending: Ending, target: str, avoiding: Collection[str]) -> bool:
        # Every branch of a fan-out has finished before the run goes on from any of them.
        return target != END and not any(node in avoiding for node in ending.targets)

    def _within_reach(self, avoiding: Collection[str]) -> set[str]:
        """At least every node that a run can get to, found without following any loop."""
        finished, arrived, before = {START: None}, set[str](), 0
        # A node that comes within reach can open a rule that counts its visits, so look again.
        while before < len(finished):
            before, pending = len(finished), list(finished)
            for node in pending:
                unvisited = {counted: 0 for counted in self._counted if counted not in finished}
                for ending in self._endings(node):
                    new = [t for t in ending.targets if t not in finished]
                    if new and self._is_possible(node, ending, unvisited):
                        arrived.update(new)
                        further = [t for t in new if self._goes_on(ending, t, avoiding)]
                        finished.update(dict.fromkeys(further))
                        pending += further
        return arrived

    def _is_possible(self, node: str, ending: Ending, visits: dict[str, int]) -> bool:
        return not self._ruleset.rules_at[node] or self._ask(node, ending, visits, None) is not None

    def _steps_after(self, way: Way) -> Iterator[tuple[Ending, Witness | Undecided | None]]:
        node = way.path[-1] if way.path else START
        if len(way.path) >= self._ruleset.max_steps:
            return
        visits = {counted: way.path.count(counted) for counted in self._counted}
        for ending in self._endings(node):
            if not self._ruleset.rules_at[node]:
                yield ending, None
            elif answer := self._ask(node, ending, visits, way.path):
                yield ending, answer

    def _endings(self, node: str) -> list[Ending]:
        if not self._ruleset.rules_at[node]:
            return [Ending(Outcome.ROUTED, self._ruleset.nodes[node].default)]
        return [ending for ending in self._inquiry.scene(node).forks[0].endings if ending.targets]

    def _ask(
        self, node: str, ending: Ending, visits: dict[str, int], path: list[str] | None
    ) -> Answer:
        inquiry = self._inquiry
        if not inquiry.referee.reads[node].path:
            visits, path = {}, None
        key = (node, ending, None if path is None else len(path), *visits.items())
        if key not in self._answers:

            def ends_so(request: Request) -> bool:
                request = replace(request, path=request.path if path is None else path)
                return Ending.of(inquiry.referee.decide(request)) == ending

            self._answers[key] = inquiry.ask(
                node, partial(_leads_to, ending, visits, path), ends_so
            )
        return self._answers[key]


def _leads_to(
    ending: Ending, visits: dict[str, int], path: list[str] | None, scene: Scene
) -> Formula:
    leads, space = scene.forks[0].endings.get(ending, False), scene.space
    counts = [space.visits(node) == count for node, count in visits.items()]
    return all_of(leads, *counts, path is None or space.steps == len(path))
