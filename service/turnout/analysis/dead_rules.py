"""Rules that can never hold, rules that never win, and rules that only their order keeps apart."""

from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from turnout.analysis.findings import Finding, Request, as_test
from turnout.analysis.symbolic.forks import ending_of
from turnout.analysis.symbolic.logic import Formula, all_of, not_
from turnout.analysis.symbolic.space import ANYWHERE
from turnout.analysis.symbolic.values import Value, grouped
from turnout.analysis.witness.search import Answer, Inquiry, Scene, Undecided, Witness
from turnout.engine.procedure import condition_of
from turnout.language.diagnostics import quote
from turnout.language.model import Rule
from turnout.language.tree import Const

_MOST_OVERLAPS = 3  # to name for one rule
# A fork with more rules can have hundreds of overlaps, so each gets one witness, as it comes.
_CROWDED = 50


class Contest(Struct, frozen=True, eq=False):
    """Rules of which the first wins: for a route, for a fact, or for one key of the output."""

    node: str
    rules: tuple[Rule, ...]
    unknown_wins: bool  # An unknown routing rule blocks those below it.


class DeadRules:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._referee = inquiry, inquiry.referee
        self._contests: dict[str, list[tuple[Contest, int]]] = {}
        for contest in self._all_contests():
            for place, rule in enumerate(contest.rules):
                self._contests.setdefault(rule.id, []).append((contest, place))

    def check(self, rule: Rule) -> list[Finding]:
        contests = self._contests.get(rule.id, [])
        if rule.adds or (rule.actions and not rule.route):
            contests = []  # Nothing above it can take these away.
        wins = _any(self._wins(contest, place) for contest, place in contests)
        if isinstance(wins, Witness):
            return [found for node in rule.at if rule.route for found in self._overlaps(rule, node)]
        holds = _any(self._holds(rule, node) for node in rule.at or [ANYWHERE])
        name = f"rule {quote(rule.id)}"
        if holds is None:
            hint = "its conditions contradict each other, or the types and options of its inputs"
            return [
                self._inquiry.warn(rule.location, "never-holds", f"{name} can never hold", hint)
            ]
        if contests and wins is None:
            return [self._shadowed(rule, contests)]
        if isinstance(holds, Undecided):
            return [self._inquiry.undecided(rule.location, f"{name} can hold", holds)]
        if isinstance(wins, Undecided):
            return [self._inquiry.undecided(rule.location, f"{name} ever wins", wins)]
        return []

    def _all_contests(self) -> Iterator[Contest]:
        ruleset = self._inquiry.ruleset
        for fact in ruleset.facts.values():
            yield Contest(ANYWHERE, tuple(r for r in fact.rules if fact.name in r.sets), False)
        for node, rules in ruleset.rules_at.items():
            yield Contest(node, tuple(rule for rule in rules if rule.route), True)
            by_key: dict[str, list[Rule]] = {}
            for rule in rules:
                for key in () if rule.route else rule.output:
                    by_key.setdefault(key, []).append(rule)
            yield from (Contest(node, tuple(setters), False) for setters in by_key.values())

    def _holds(self, rule: Rule, node: str) -> Answer:
        return self._wins(Contest(node, (rule,), False), 0)

    def _wins(self, contest: Contest, place: int) -> Answer:
        rule = contest.rules[place]

        def goal(scene: Scene) -> Formula:
            logic = scene.space.logic
            clear = scene.space.once(contest, lambda: logic.prefixes(_passes(contest, scene)))
            return all_of(clear[place], _verdict(rule, scene).true)

        return self._inquiry.ask(contest.node, goal, lambda r: self._winner(contest, r) is rule)

    def _winner(self, contest: Contest, request: Request) -> Rule | None:
        scope = self._referee.scope(request)
        for rule in contest.rules:
            verdict = self._referee.verdict(rule, scope)
            if verdict is True or (contest.unknown_wins and verdict is not False):
                return rule if verdict is True else None
        return None

    def _shadowed(self, rule: Rule, contests: list[tuple[Contest, int]]) -> Finding:
        above: dict[int, str] = {}
        for contest, place in contests:
            scene = self._inquiry.scene(contest.node)
            holds, passes = _verdict(rule, scene).true, _passes(contest, scene)[:place]
            for index in scene.space.logic.enough_to_forbid(holds, passes):
                above[contest.rules[index].rank] = quote(contest.rules[index].id)
        names = [above[rank] for rank in sorted(above)]
        message = (
            f"rule {quote(rule.id)} never wins: whenever it holds, {_one_of(names)} comes first"
        )
        hint = "give it a higher priority, move it up, or remove it"
        return self._inquiry.warn(rule.location, "shadowed", message, hint)

    def _overlaps(self, rule: Rule, node: str) -> Iterator[Finding]:
        if isinstance(rule.condition, Const) and rule.for_each is None:
            return  # A rule that always holds is there to take what the others leave.
        inquiry, ruleset = self._inquiry, self._inquiry.ruleset
        contest = next(each for each, _ in self._contests[rule.id] if each.node == node)
        is_crowded = len(contest.rules) > _CROWDED
        named: list[Rule] = []

        def rival(request: Request) -> Rule | None:
            if self._referee.verdict(rule, self._referee.scope(request)) is not True:
                return None
            decider = self._referee.decide(request).rule
            winner = next((each for each in contest.rules if each.id == decider), None)
            if winner is None or winner.priority != rule.priority or winner in named:
                return None
            return winner if ending_of(winner, ruleset) != ending_of(rule, ruleset) else None

        while len(named) < (1 if is_crowded else _MOST_OVERLAPS):
            answer = inquiry.ask(node, partial(_loses_by_order, rule, named), rival)
            if isinstance(answer, Undecided) and not named:
                whether = f"rule {quote(rule.id)} overlaps another"
                yield inquiry.undecided(rule.location, whether, answer)
            if not isinstance(answer, Witness):
                return
            request = answer.request if is_crowded else answer.plainest()
            winner = rival(request)
            assert winner is not None
            named.append(winner)
            yield self._overlap(winner, rule, request)

    def _overlap(self, winner: Rule, rule: Rule, request: Request) -> Finding:
        message = (
            f"rules {quote(winner.id)} and {quote(rule.id)} can both hold at {quote(request.node)} "
            "and route differently; only their order in the file decides"
        )
        hint = f"if that is meant, give {quote(winner.id)} a higher priority"
        diagnostic = self._inquiry.source.diagnose(
            rule.location, "overlap", message, hint, "notice"
        )
        test = as_test(f"{winner.id} wins over {rule.id}", request, self._referee.decide(request))
        return Finding(diagnostic, [test])


def _any(answers: Iterator[Answer]) -> Answer:
    """The first witness, or else a proof only if every answer is one."""
    undecided = None
    for answer in answers:
        if isinstance(answer, Witness):
            return answer
        undecided = undecided or answer
    return undecided


def _verdict(rule: Rule, scene: Scene) -> Value:
    facts = scene.facts[0]
    if rule.at:
        return scene.space.once(("verdict", rule.id), lambda: facts.frame.value(condition_of(rule)))
    return facts.verdict(rule)


def _passes(contest: Contest, scene: Scene) -> list[Formula]:
    """When each rule leaves the contest to those below it."""
    verdicts = (_verdict(rule, scene) for rule in contest.rules)
    return [each.false if contest.unknown_wins else not_(each.true) for each in verdicts]


def _loses_by_order(rule: Rule, except_to: list[Rule], scene: Scene) -> Formula:
    fork = scene.forks[0]
    ruleset = fork.frame.ruleset

    def winners() -> dict[object, Formula]:
        keys = ((r, key) for r in fork.routes for key in (r.priority, ending_of(r, ruleset)))
        return grouped((key, fork.applies(r)) for r, key in keys)

    won_by = scene.space.once("winners", winners)
    return all_of(
        fork.verdicts[rule.id].true,
        fork.is_clear,
        won_by.get(rule.priority, False),
        not_(won_by.get(ending_of(rule, ruleset), False)),
        *(not_(fork.applies(other)) for other in except_to),
    )


def _one_of(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
