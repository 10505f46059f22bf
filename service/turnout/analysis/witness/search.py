"""Asks whether any request meets a goal. The answer is a confirmed witness, a proof, or neither."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from msgspec import Struct

from turnout.analysis.findings import Finding, Request
from turnout.analysis.symbolic.facts import Facts
from turnout.analysis.symbolic.forks import Fork
from turnout.analysis.symbolic.logic import Context, Formula, GaveUp, Model, all_of, not_
from turnout.analysis.symbolic.space import ANYWHERE, Space
from turnout.analysis.witness.lessons import learn
from turnout.analysis.witness.referee import Referee
from turnout.analysis.witness.requests import Builder
from turnout.analysis.witness.shrink import shrink
from turnout.language.diagnostics import Source, quote
from turnout.language.model import Location, RuleSet
from turnout.language.render import render
from turnout.language.tree import Expr

# How many elements of a list to follow: at first, and where that leaves a question open.
_UNROLLS = (2, 4, 12)
_MOST_ELEMENTS = 1_000  # over all the rules of a node
_ROUNDS = 40
_MOST_NAMED = 3

# What the real engine makes of a request, if that is what the model promised. Else a false value.
Observer = Callable[[Request, Model], Any]


class Witness(Struct):
    request: Request
    model: Model
    observe: Observer

    def plainest(self) -> Request:
        seen = self.observe(self.request, self.model)
        shrink(self.request, lambda: self.observe(self.request, self.model) == seen)
        return self.request


class Undecided(Struct):
    reason: str


Answer = Witness | Undecided | None  # None is a proof that there is no such request.


class Scene:
    """One node of one or two versions, and the solver that knows about it."""

    def __init__(self, context: Context, referees: list[Referee], node: str, unroll: int) -> None:
        self.space = Space(context, [referee.ruleset for referee in referees], node, unroll)
        self.facts = [Facts(self.space, referee.ruleset) for referee in referees]
        # The engine wants the path and the clock even if only a loop that never turns reads them.
        reads = [referee.reads[node] for referee in referees if node != ANYWHERE]
        self._wants_path = any(each.path for each in reads)
        self._wants_clock = any(each.clock for each in reads)

    @cached_property
    def forks(self) -> list[Fork]:
        return [Fork(facts.frame, self.space.node) for facts in self.facts]

    def find(self, goal: Formula, observe: Observer) -> Answer:
        try:
            return None if goal is False else self._find(goal, observe)
        except GaveUp:
            return Undecided("the solver reached its limit")

    def _find(self, goal: Formula, observe: Observer) -> Answer:
        space = self.space
        # Guesses that led nowhere. They steer the search, but no proof may rest on them.
        avoided: list[Formula] = []
        blamed: list[Expr] = []
        for _ in range(_ROUNDS):
            model = space.logic.solve([goal, *avoided], wishful=True)
            if model is None:
                break
            builder = Builder(space, model)
            request = builder.request(self._wants_path, self._wants_clock)
            if observe(request, model):
                return Witness(request, model, observe)
            blamed = builder.texts.blamed
            if learn(space, model, builder.inexact):
                continue
            if not builder.texts.unmet:
                break
            avoided += [not_(all_of(*verdicts)) for verdicts in builder.texts.unmet]
        if (model is None and not avoided) or space.logic.solve([goal]) is None:
            return None
        return Undecided(_obstacle(blamed or space.opaque))


def _obstacle(opaque: list[Expr]) -> str:
    parts = [quote(text) for text in dict.fromkeys(map(render, opaque))]
    if not parts:
        return "it rests on rounding, on computed keys, or on whole lists or objects"
    others = f" and {len(parts) - _MOST_NAMED} more" if len(parts) > _MOST_NAMED else ""
    return f"the solver does not follow {', '.join(parts[:_MOST_NAMED])}{others}"


def unrolls(ruleset: RuleSet, node: str) -> list[int]:
    rules = len(ruleset.rules_at.get(node, ruleset.rules))
    return [_UNROLLS[0], *(each for each in _UNROLLS[1:] if each * rules <= _MOST_ELEMENTS)]


class Inquiry:
    """Questions about one version."""

    def __init__(self, ruleset: RuleSet) -> None:
        self.ruleset = ruleset
        self.referee = Referee(ruleset)
        self.source = Source(ruleset.file, ruleset.source)
        self._context = Context()
        self._scenes: dict[tuple[str, int], Scene] = {}

    def scene(self, node: str, unroll: int = _UNROLLS[0]) -> Scene:
        if (node, unroll) not in self._scenes:
            self._scenes[node, unroll] = Scene(self._context, [self.referee], node, unroll)
        return self._scenes[node, unroll]

    def ask(
        self,
        node: str,
        goal: Callable[[Scene], Formula],
        observe: Callable[[Request], Any],
    ) -> Answer:
        for unroll in unrolls(self.ruleset, node):
            scene = self.scene(node, unroll)
            answer = scene.find(goal(scene), lambda request, _: observe(request))
            if not (isinstance(answer, Undecided) and scene.space.follows_lists):
                break
        return answer

    def warn(self, at: Location, code: str, message: str, hint: str) -> Finding:
        return Finding(self.source.diagnose(at, code, message, hint, "warning"))

    def undecided(self, at: Location, whether: str, answer: Undecided) -> Finding:
        message = f"it is not known whether {whether}: {answer.reason}"
        return Finding(self.source.diagnose(at, "undecided", message, severity="notice"))
