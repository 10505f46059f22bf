"""Two versions, fork by fork: a proof that they agree, or a witness for each way in which not."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import asdict, replace

from turnout.analysis.differences import Differences
from turnout.analysis.findings import Change, Comparison, Progress, Request, as_test
from turnout.analysis.symbolic.forks import Ending
from turnout.analysis.symbolic.logic import Context
from turnout.analysis.symbolic.space import EPOCH
from turnout.analysis.witness.referee import Referee
from turnout.analysis.witness.search import Scene, unrolls
from turnout.language.diagnostics import quote
from turnout.language.model import START, RuleSet


def compare(old: RuleSet, new: RuleSet, most: int, progress: Progress) -> Comparison:
    context, referees = Context(), [Referee(old), Referee(new)]
    changes, undecided = list(_step_limit(referees)), []
    shared = [node for node in new.nodes if node in old.nodes]
    sizes = [1 + len(old.rules_at[node]) + len(new.rules_at[node]) for node in shared]
    done, total = 0, sum(sizes)
    for node, size in zip(shared, sizes, strict=True):
        if size > 1 or old.nodes[node].default != new.nodes[node].default:
            report = partial(_report, progress, done / total, size / total)
            found, obstacles = _at(context, node, referees, most + 1 - len(changes), report)
            changes += found
            undecided += [f"At {quote(node)}, {obstacle}." for obstacle in obstacles]
        done += size
        if len(changes) > most:
            undecided.append(f"The search stopped after {most:,} changes.")
            break
    progress(1)
    equivalent = False if changes else None if undecided else True
    tested = [_with_test(change, number, new) for number, change in enumerate(changes[:most], 1)]
    return Comparison(equivalent, tested, undecided, list(_notes(old, new)))


def _with_test(change: Change, number: int, new: RuleSet) -> Change:
    if change.new is None:
        return change
    labels = {name: label for name, label in change.labels.items() if name in new.classifiers}
    name = f"change {number} in {new.version}"
    return replace(change, test=as_test(name, replace(change, labels=labels), change.new))


def _report(progress: Progress, start: float, share: float, fraction: float) -> None:
    progress(start + share * fraction)


def _at(
    context: Context, node: str, referees: list[Referee], most: int, progress: Progress
) -> tuple[list[Change], list[str]]:
    attempts = []
    for unroll in unrolls(referees[1].ruleset, node):
        scene = Scene(context, referees, node, unroll)
        changes, obstacles = Differences(scene, referees).changes(most, progress)
        attempts.append((changes, obstacles))
        if not (obstacles and scene.space.follows_lists):
            return changes, obstacles
    # Longer lists make longer witnesses, which are worth it only if they show more.
    return max(attempts, key=lambda attempt: len({*map(_endings, attempt[0])}))


def _endings(change: Change) -> tuple[Ending | None, ...]:
    return tuple(Ending.of(side) if side else None for side in (change.old, change.new))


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
            yield f"Not compared, as only the {word} version has them: {', '.join(own)}."
    for name, classifier in new.classifiers.items():
        was = old.classifiers.get(name, classifier)
        if (was.labels, was.description) != (classifier.labels, classifier.description):
            yield f"Classifier {quote(name)} is described differently, which may change its labels."
