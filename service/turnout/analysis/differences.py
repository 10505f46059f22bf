"""One fork in two versions: a witness for each distinct way in which they differ."""

from collections.abc import Hashable, Iterator

from msgspec import Struct, to_builtins
from msgspec.structs import asdict

from turnout.analysis.edits import entries_of, may_differ, meets_an_edit
from turnout.analysis.findings import Change, Progress, Request
from turnout.analysis.symbolic.forks import Ending, Fork
from turnout.analysis.symbolic.logic import Formula, Model, all_of, any_of, but_not, not_
from turnout.analysis.symbolic.values import Form, Items, Known, Value, grouped
from turnout.analysis.witness.referee import Referee
from turnout.analysis.witness.search import Scene, Undecided, Witness
from turnout.engine import Decision, Outcome
from turnout.errors import InvalidRequest

_REFUSALS = (Ending(Outcome.NEEDS_INPUT), Ending(Outcome.INVALID_STATE))


class Result(Struct, frozen=True):
    """One side of a change. Rules that end alike and return alike are one result."""

    ending: Ending | None  # None where the version lacks the request's label
    returned: Hashable = ()


class _Side:
    def __init__(self, fork: Fork, referee: Referee) -> None:
        self._fork, self._referee = fork, referee
        chosen = [(Result(end, fork.returns[r.id] if r else ()), w) for r, end, w in fork.choices]
        stopped = [(Result(ending), when) for ending, when in reversed(fork.stops)]
        accepted = self._accepts()
        results = [(result, all_of(accepted, when)) for result, when in (*chosen, *stopped)]
        self.results = grouped([*results, (Result(None), not_(accepted))])
        self.endings = grouped((result.ending, when) for result, when in self.results.items())

    def decide(self, request: Request) -> Decision | None:
        try:
            return self._referee.decide(request)
        except InvalidRequest:
            return None

    def when(self, decision: Decision | None) -> Formula:
        """When a request has the same result as this one."""
        if decision is None:
            return self.results.get(Result(None), False)
        result = Result(Ending.of(decision), self._fork.returns.get(decision.rule, ()))
        return self.results.get(result, False)

    def _accepts(self) -> Formula:
        space, foreign = self._fork.frame.space, []
        for name, classifier in self._referee.ruleset.classifiers.items():
            if name in space.labels:
                own = {label.name for label in classifier.labels}
                others = (label for label in space.label_names(name) if label not in own)
                foreign += [space.labels[name] == space.text_id(label) for label in others]
        return not_(any_of(*foreign))


class Differences:
    def __init__(self, scene: Scene, referees: list[Referee]) -> None:
        self._scene, self._logic = scene, scene.space.logic
        self._referees = referees

    def changes(self, most: int, progress: Progress) -> tuple[list[Change], list[str]]:
        """The changes, and the reasons for which there may be more."""
        old_fork, new_fork = self._scene.forks
        edited = meets_an_edit(old_fork, new_fork)
        if edited is False:
            return [], []
        old, new = map(_Side, self._scene.forks, self._referees)
        places = old_fork.data | new_fork.data
        data = [(old_fork.data.get(p, Value()), new_fork.data.get(p, Value())) for p in places]
        differs = [may_differ(self._scene.space, *pair) for pair in data]
        changes: list[Change] = []
        obstacles: dict[str, None] = {}
        # One question for each old ending is far easier for the solver than one for all of them.
        for done, (ending, when) in enumerate(old.endings.items(), 1):
            alike = _REFUSALS if ending in _REFUSALS else (ending,)
            kept = any_of(*(new.endings.get(each, False) for each in alike))
            altered = [(all_of(kept, each), pair) for each, pair in zip(differs, data, strict=True)]
            for answer in self._search(old, new, all_of(edited, when), not_(kept), altered):
                if isinstance(answer, Undecided):
                    obstacles[answer.reason] = None
                else:
                    changes.append(answer)
                if len(changes) >= most:
                    return changes, list(obstacles)
            progress(done / len(old.endings))
        return changes, list(obstacles)

    def _search(
        self,
        old: _Side,
        new: _Side,
        among: Formula,
        moved: Formula,
        altered: list[tuple[Formula, tuple[Value, Value]]],
    ) -> Iterator[Change | Undecided]:
        """`moved` and each of `altered` is a way to differ. What is shown is taken out of it."""

        def observe(request: Request, model: Model) -> object:
            before, after = old.decide(request), new.decide(request)
            if not model.holds(all_of(old.when(before), new.when(after))):
                return None
            effects = _effect(before), _effect(after)
            return effects[0] != effects[1] and (
                effects,
                before and before.outcome,
                after and after.outcome,
            )

        while True:
            goal = all_of(among, any_of(moved, *(differs for differs, _ in altered)))
            answer = self._scene.find(goal, observe)
            if not isinstance(answer, Witness):
                yield from [answer] if answer else []
                return
            request, model = answer.plainest(), answer.model
            change = Change(**asdict(request), old=old.decide(request), new=new.decide(request))
            yield change
            results = all_of(old.when(change.old), new.when(change.new))
            moved = self._logic.named(but_not(moved, results))
            for place, (differs, pair) in enumerate(altered):
                if model.holds(differs):
                    shown = all_of(results, self._like(*pair, model))
                    altered[place] = self._logic.named(but_not(differs, shown)), pair

    def _like(self, old: Value, new: Value, model: Model) -> Formula:
        """One place's changes that are like the model's. In a list, that item comes or goes."""
        (old_form, old_when), (new_form, new_when) = _case(old, model), _case(new, model)
        if not isinstance(old_form, Items) and not isinstance(new_form, Items):
            return all_of(old_when, new_when)
        key = ("moves", old_form, new_form)
        moves = self._scene.space.once(key, lambda: _moves(old_form, new_form))
        seen = [move for move in moves if model.holds(move)]
        return all_of(old_when, new_when, any_of(*seen) if seen else not_(any_of(*moves)))


def _effect(decision: Decision | None) -> object:
    """All that a caller acts on. Which fault of several a refusal names depends on rule order."""
    if decision is None:
        return None
    ending = Ending.of(decision)
    data = [decision.output, decision.actions, decision.branches, decision.text]
    return ending in _REFUSALS or ending, Known(to_builtins(data)).identity


def _case(value: Value, model: Model) -> tuple[Form | None, Formula]:
    cases = ((form, when) for form, when in value.cases.items() if model.holds(when))
    return next(cases, None) or (None, not_(any_of(*value.cases.values())))


def _moves(old: Form | None, new: Form | None) -> list[Formula]:
    before, after = (
        grouped((item, w) for w, item in entries_of(form) or []) for form in (old, new)
    )
    sides = ((before, after), (after, before))
    return [but_not(w, there.get(item, False)) for here, there in sides for item, w in here.items()]
