"""A rule file's invariants: each is proved, broken by a witness, or undecided."""

from functools import partial

from turnout.analysis.findings import Finding, Request, as_test
from turnout.analysis.runs import Runs
from turnout.analysis.symbolic.forks import Ending
from turnout.analysis.symbolic.logic import Formula, all_of, any_of
from turnout.analysis.witness.search import Inquiry, Scene, Undecided, Witness
from turnout.engine.interpreter import evaluate
from turnout.language.diagnostics import quote
from turnout.language.model import START, ForkInvariant, PathInvariant

_ADVICE = (
    "a version goes live only once its invariants are proved; "
    "put the condition in a fact, and use that fact both here and in the rule that upholds it"
)


def check(invariant: ForkInvariant | PathInvariant, inquiry: Inquiry, runs: Runs) -> Finding | None:
    """None if the invariant is proved."""
    if isinstance(invariant, ForkInvariant):
        verdict = _check_fork(invariant, inquiry)
    else:
        verdict = _check_path(invariant, inquiry, runs)
    if not isinstance(verdict, Undecided):
        return verdict
    message = f"invariant {quote(invariant.id)} is neither proved nor broken: {verdict.reason}"
    diagnose = inquiry.source.diagnose
    return Finding(diagnose(invariant.location, "undecided-invariant", message, _ADVICE))


def _check_fork(invariant: ForkInvariant, inquiry: Inquiry) -> Finding | Undecided | None:
    referee = inquiry.referee

    def forbidden_target(request: Request) -> str | None:
        if evaluate(invariant.condition, referee.scope(request)) is not True:
            return None
        targets = Ending.of(referee.decide(request)).targets
        return next((node for node in targets if node in invariant.never), None)

    undecided = None
    for node in invariant.at:
        answer = inquiry.ask(node, partial(_is_broken, invariant), forbidden_target)
        if isinstance(answer, Witness):
            request = answer.plainest()
            decision = referee.decide(request)
            cause = f"rule {quote(decision.rule)}" if decision.rule else "the default"
            if decision.classifier:
                cause = f"the fallback of {quote(decision.classifier)}"
            how = f"at {quote(node)}, {cause} routes to {quote(forbidden_target(request))}"
            return _broken(invariant, inquiry, how, [request])
        undecided = undecided or answer
    return undecided


def _is_broken(invariant: ForkInvariant, scene: Scene) -> Formula:
    fork = scene.forks[0]
    forbidden = (w for end, w in fork.endings.items() if set(end.targets) & set(invariant.never))
    return all_of(fork.frame.value(invariant.condition).true, any_of(*forbidden))


def _check_path(
    invariant: PathInvariant, inquiry: Inquiry, runs: Runs
) -> Finding | Undecided | None:
    if START in invariant.passes:
        return None
    way = runs.explore([invariant.reaching], avoiding=invariant.passes).get(invariant.reaching)
    if way is None or isinstance(way, Undecided):
        return way
    skipped = " or ".join(map(quote, invariant.passes))
    how = f"the run {' -> '.join([START, *way.path])} does not pass {skipped}"
    return _broken(invariant, inquiry, how, list(runs.requests(way)))


def _broken(
    invariant: ForkInvariant | PathInvariant, inquiry: Inquiry, how: str, requests: list[Request]
) -> Finding:
    tests = [
        as_test(
            f"{invariant.id} is broken" + (f" at step {number}" if requests[1:] else ""),
            request,
            inquiry.referee.decide(request),
        )
        for number, request in enumerate(requests, 1)
    ]
    message = f"invariant {quote(invariant.id)} is broken: {how}"
    return Finding(inquiry.source.diagnose(invariant.location, "broken-invariant", message), tests)
