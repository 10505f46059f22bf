"""Two versions, fork by fork: a proof that they agree, or a witness for each way in which not."""

from collections.abc import Hashable, Iterator
from functools import partial

from msgspec import Struct, to_builtins
from msgspec.structs import asdict

from turnout.analysis.equality import same
from turnout.analysis.findings import Change, Comparison, Progress, Request
from turnout.analysis.forks import Ending, Fork, returned_by
from turnout.analysis.logic import Formula, Model, all_of, any_of, but_not, not_
from turnout.analysis.referee import Referee
from turnout.analysis.search import UNROLLS, Scene, Undecided, Witness
from turnout.analysis.space import EPOCH
from turnout.analysis.values import Form, Items, Known, Value, grouped
from turnout.engine import Decision, Outcome
from turnout.errors import InvalidRequest
from turnout.language.diagnostics import quote
from turnout.language.model import START, RuleSet

_REFUSALS = (Ending(Outcome.NEEDS_INPUT), Ending(Outcome.INVALID_STATE))


class Result(Struct, frozen=True):
    """One side of a change. Rules that end alike and return alike are one result."""

    ending: Ending | None  # None where the version lacks the request's label
    returned: Hashable = ()


def compare(old: RuleSet, new: RuleSet, most: int, progress: Progress) -> Comparison:
    referees = [Referee(old), Referee(new)]
    changes, undecided = list(_step_limit(referees)), []
    shared = [node for node in new.nodes if node in old.nodes]
    sizes = [1 + len(old.rules_at[node]) + len(new.rules_at[node]) for node in shared]
    done, total = 0, sum(sizes)
    for node, size in zip(shared, sizes, strict=True):
        if size > 1 or old.nodes[node].default != new.nodes[node].default:
            report = partial(_report, progress, done / total, size / total)
            found, obstacles = _at(node, referees, most + 1 - len(changes), report)
            changes += found
            undecided += [f"At {quote(node)}, {obstacle}." for obstacle in obstacles]
        done += size
        if len(changes) > most:
            undecided.append(f"The search stopped after {most:,} changes.")
            break
    progress(1)
    equivalent = False if changes else None if undecided else True
    return Comparison(equivalent, changes[:most], undecided, list(_notes(old, new)))


def _report(progress: Progress, start: float, share: float, fraction: float) -> None:
    progress(start + share * fraction)


def _at(
    node: str, referees: list[Referee], most: int, progress: Progress
) -> tuple[list[Change], list[str]]:
    attempts = []
    for unroll in UNROLLS:
        scene = Scene(referees, node, unroll)
        changes, obstacles = _Forks(scene, referees).changes(most, progress)
        attempts.append((changes, obstacles))
        if not (obstacles and scene.space.follows_lists):
            return changes, obstacles
    return max(attempts, key=lambda attempt: len(attempt[0]))


class _Side:
    """One version's results at a fork."""

    def __init__(self, fork: Fork, referee: Referee) -> None:
        self.fork, self._referee = fork, referee
        self._returned = {
            rule.id: tuple((place, fork.frame.value(expr)) for place, expr in returned_by(rule))
            for rule in fork.routes
        }

    def results(self) -> dict[Result, Formula]:
        fork, accepted = self.fork, self.accepts()
        chosen = [(Result(end, self._returned[r.id] if r else ()), w) for r, end, w in fork.choices]
        results = grouped([*chosen, *((Result(end), w) for end, w in reversed(fork.stops))])
        return grouped(
            [
                *((r, all_of(accepted, w)) for r, w in results.items()),
                (Result(None), not_(accepted)),
            ]
        )

    def accepts(self) -> Formula:
        space, classifiers = self.fork.frame.space, self.fork.frame.ruleset.classifiers
        foreign = [
            label == space.text_id(name)
            for classifier, label in space.labels.items()
            if classifier in classifiers
            for name in space.label_names(classifier)
            if name not in {each.name for each in classifiers[classifier].labels}
        ]
        return not_(any_of(*foreign))

    def decide(self, request: Request) -> Decision | None:
        try:
            return self._referee.decide(request)
        except InvalidRequest:
            return None

    def result_of(self, decision: Decision | None) -> Result:
        if decision is None:
            return Result(None)
        return Result(Ending.of(decision), self._returned.get(decision.rule, ()))


class _Forks:
    """One fork in both versions."""

    def __init__(self, scene: Scene, referees: list[Referee]) -> None:
        self._scene, self._logic = scene, scene.space.logic
        self._old, self._new = map(_Side, scene.forks, referees)
        old, new = (side.fork.data for side in (self._old, self._new))
        self._data = [(old.get(place, Value()), new.get(place, Value())) for place in old | new]
        self._differs = [self._differ(*pair) for pair in self._data]
        self._before, self._after = self._old.results(), self._new.results()
        self._endings = grouped((_class(r.ending), when) for r, when in self._after.items())

    def changes(self, most: int, progress: Progress) -> tuple[list[Change], list[str]]:
        changes: list[Change] = []
        obstacles = {}
        if self._are_built_alike():
            return [], []
        # One question for each old result is far easier for the solver than one for all of them.
        for done, result in enumerate(self._before, 1):
            for answer in self._from(result):
                if isinstance(answer, Undecided):
                    obstacles[answer.reason] = None
                else:
                    changes.append(answer)
                if len(changes) >= most:
                    return changes, list(obstacles)
            progress(done / len(self._before))
        return changes, list(obstacles)

    def _are_built_alike(self) -> bool:
        before, after = (Value(results.items()) for results in (self._before, self._after))  # type: ignore[arg-type]
        return before == after and all(differs is False for differs in self._differs)

    def _differ(self, old: Value, new: Value) -> Formula:
        is_there = any_of(*old.cases.values(), *new.cases.values())
        return but_not(is_there, same(self._scene.space, old, new))

    def _from(self, result: Result) -> Iterator[Change | Undecided]:
        """The changes of the requests that used to have this result."""
        kept = self._endings.get(_class(result.ending), False)
        # Each of these is a way to differ, less the changes that have been shown for it.
        moved, altered = not_(kept), [all_of(kept, differs) for differs in self._differs]
        while True:
            goal = all_of(self._before[result], any_of(moved, *altered))
            answer = self._scene.find(goal, partial(self._observe, result))
            if not isinstance(answer, Witness):
                yield from [answer] if answer else []
                return
            request, model = answer.plainest(), answer.model
            old, new = self._old.decide(request), self._new.decide(request)
            yield Change(**asdict(request), old=old, new=new)
            after = self._after[self._new.result_of(new)]
            moved = self._logic.named(but_not(moved, after))
            for index, pair in enumerate(self._data):
                if model.holds(altered[index]):
                    shown = all_of(after, _kind_of_change(*pair, model))
                    altered[index] = self._logic.named(but_not(altered[index], shown))

    def _observe(self, result: Result, request: Request, model: Model) -> object:
        old, new = self._old.decide(request), self._new.decide(request)
        after = self._after.get(self._new.result_of(new), False)
        is_promised = self._old.result_of(old) == result and model.holds(after)
        effects = _effect(old), _effect(new)
        return is_promised and effects[0] != effects[1] and effects


def _class(ending: Ending | None) -> Ending | None:
    """Which of several faults in a state is named first depends on the order of the rules."""
    return _REFUSALS[0] if ending in _REFUSALS else ending


def _effect(decision: Decision | None) -> object:
    """All that a caller acts on."""
    if decision is None:
        return None
    data = [decision.output, decision.actions, decision.branches, decision.text]
    return _class(Ending.of(decision)), Known(to_builtins(data)).identity


def _kind_of_change(old: Value, new: Value, model: Model) -> Formula:
    """The changes of one place that are like the model's. For a list: the same item comes or goes."""
    (old_form, old_when), (new_form, new_when) = _case(old, model), _case(new, model)
    if not isinstance(old_form, Items) and not isinstance(new_form, Items):
        return all_of(old_when, new_when)
    before, after = _members(old_form), _members(new_form)
    moves = [
        but_not(when, there.get(item, False))
        for here, there in ((before, after), (after, before))
        for item, when in here.items()
    ]
    seen = [move for move in moves if model.holds(move)]
    return all_of(old_when, new_when, any_of(*seen) if seen else not_(any_of(*moves)))


def _case(value: Value, model: Model) -> tuple[Form | None, Formula]:
    cases = ((form, when) for form, when in value.cases.items() if model.holds(when))
    return next(cases, None) or (None, not_(any_of(*value.cases.values())))


def _members(form: Form | None) -> dict[Form, Formula]:
    if isinstance(form, Known) and isinstance(form.value, list):
        return {Known(item): True for item in form.value}
    return grouped((item, when) for when, item in form.entries) if isinstance(form, Items) else {}


def _step_limit(referees: list[Referee]) -> Iterator[Change]:
    """Another `max_steps` is one change, though it shows at every node."""
    old, new = (referee.ruleset for referee in referees)
    node = next((name for name in new.nodes if name != START and name in old.nodes), None)
    if old.max_steps != new.max_steps and node:
        reads_clock = any(referee.reads[node].clock for referee in referees)
        path = [node] * min(old.max_steps, new.max_steps)
        request = Request(node, {}, path=path, now=EPOCH.isoformat() if reads_clock else None)
        yield Change(
            **asdict(request), old=referees[0].decide(request), new=referees[1].decide(request)
        )


def _notes(old: RuleSet, new: RuleSet) -> Iterator[str]:
    """What differs and is no part of the comparison."""
    for word, here, there in (("old", old, new), ("new", new, old)):
        if own := [quote(node) for node in here.nodes if node not in there.nodes]:
            yield f"Only the {word} version has {', '.join(own)}, so there is no fork to compare there."
    for name, classifier in new.classifiers.items():
        was = old.classifiers.get(name, classifier)
        if (was.labels, was.description) != (classifier.labels, classifier.description):
            yield f"Classifier {quote(name)} is described differently, so it may label texts differently."
