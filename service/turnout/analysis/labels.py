"""Labels that a classifier can give and that make no rule hold."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from turnout.analysis.findings import Finding, Request
from turnout.analysis.symbolic.expressions import Frame
from turnout.analysis.symbolic.forks import returned_by
from turnout.analysis.symbolic.logic import Formula, all_of, any_of, but_not
from turnout.analysis.symbolic.space import ANYWHERE
from turnout.analysis.witness.search import Inquiry, Scene, Undecided
from turnout.engine.interpreter import evaluate
from turnout.engine.procedure import condition_of
from turnout.engine.scope import Scope
from turnout.engine.unknown import Unknown
from turnout.language.diagnostics import quote
from turnout.language.model import Classifier, Rule
from turnout.language.tree import Expr, Label, walk


def unhandled(classifier: Classifier, inquiry: Inquiry) -> Iterator[Finding]:
    """A rule handles a label if it takes effect with that label where it could not with none."""
    name = classifier.name
    readers = [rule for rule in inquiry.ruleset.rules if _reads(rule, name)]

    def goal(label: str, scene: Scene) -> Formula:
        space, frame = scene.space, scene.facts[0].frame
        without = replace(frame, withheld=name)
        handled = space.once(
            ("handled", name),
            lambda: any_of(*(but_not(_can_act(r, frame), _can_act(r, without)) for r in readers)),
        )
        return all_of(handled, space.label(name) == space.text_id(label))

    def is_handled(request: Request) -> bool:
        scope = inquiry.referee.scope(request)
        without = replace(scope, labels={**scope.labels, name: ""})
        holding = (rule for rule in readers if inquiry.referee.verdict(rule, scope) is True)
        return any(_acts(rule, scope) and not _acts(rule, without) for rule in holding)

    for label in classifier.labels:
        answer = inquiry.ask(ANYWHERE, partial(goal, label.name), is_handled)
        what = f"label {quote(label.name)} of classifier {quote(name)}"
        if answer is None:
            hint = (
                "add a rule for it, even one that only routes to the default, or remove the label"
            )
            yield inquiry.warn(
                classifier.location, "unhandled-label", f"no rule handles {what}", hint
            )
        elif isinstance(answer, Undecided):
            yield inquiry.undecided(classifier.location, f"a rule handles {what}", answer)


def _reads(rule: Rule, classifier: str) -> bool:
    parts = (part for expr in rule.expressions() for part in walk(expr))
    return any(isinstance(part, Label) and part.classifier == classifier for part in parts)


def _values(rule: Rule) -> list[Expr]:
    added = [item for items in rule.adds.values() for item in items]
    return [*(expr for _, expr in returned_by(rule)), *rule.sets.values(), *added]


def _can_act(rule: Rule, frame: Frame) -> Formula:
    return all_of(
        frame.value(condition_of(rule)).true, *(frame.value(e).known for e in _values(rule))
    )


def _acts(rule: Rule, scope: Scope) -> bool:
    values = (evaluate(expr, scope) for expr in _values(rule))
    holds = evaluate(condition_of(rule), scope) is True
    return holds and not any(isinstance(value, Unknown) for value in values)
