"""The page that tries a state under any version. Nothing here is recorded."""

from copy import deepcopy
from datetime import UTC, datetime
from typing import Any

import msgspec

from turnout.app import Service
from turnout.app.messages import DecideRequest
from turnout.engine import Explanation
from turnout.errors import NotFound, TurnoutError
from turnout.language import START, RuleSet
from turnout.language.model import Input
from turnout.language.tree import Kind
from turnout.server.console.forms import Form
from turnout.server.console.rendering import pretty, render
from turnout.server.console.rulesets import chosen
from turnout.traces import DecisionRecord

# An option of a label's menu, since its empty value means that no label is given.
FAILED = "(failed)"

_BLANKS: dict[Kind, Any] = {
    Kind.STRING: "",
    Kind.NUMBER: 0,
    Kind.BOOLEAN: False,
    Kind.LIST: [],
    Kind.OBJECT: {},
}


def trial(service: Service, form: Form) -> str:
    record = _recorded(service, form) if form["run"] else None
    if record:
        form = _form_of(record)
    listed = service.list_rule_sets().rulesets
    info = chosen(listed, form["ruleset"])
    ruleset = service.ruleset(info.name, form["version"])
    explanation, error = None, None
    if "state" in form:
        try:
            explanation = _explain(service, ruleset, form)
        except TurnoutError as refusal:
            error = refusal
    else:
        form = _first_form(ruleset)
    return render(
        "trial.html",
        rulesets=listed,
        info=info,
        ruleset=ruleset,
        form=form,
        record=record,
        explanation=explanation,
        error=error,
        failed=FAILED,
    )


def _explain(service: Service, ruleset: RuleSet, form: Form) -> Explanation:
    given = {name: form[f"label.{name}"] for name in ruleset.classifiers}
    request = DecideRequest(
        ruleset=ruleset.name,
        version=ruleset.digest,
        node=form["node"],
        state_json=form["state"],
        labels={name: "" if label == FAILED else label for name, label in given.items() if label},
        path=[node.strip() for node in form["path"].split(",") if node.strip()],
        now=form["now"].strip() or datetime.now(UTC).isoformat(),
    )
    service.try_decide(request)  # holds the request to the limits of a real one
    return service.catalog.find(ruleset.name, ruleset.digest).explain(
        msgspec.json.decode(request.state_json or "{}"),
        request.node,
        request.path,
        request.labels,
        request.now,
    )


def _recorded(service: Service, form: Form) -> DecisionRecord:
    for record in service.store.run(form["run"]):
        if isinstance(record, DecisionRecord) and record.decision_id == form["decision"]:
            return record
    raise NotFound("the run has no such decision")


def _form_of(record: DecisionRecord) -> Form:
    return Form(
        {f"label.{name}": label or FAILED for name, label in record.labels.items()},
        ruleset=record.ruleset,
        version=record.digest,
        node=record.node,
        state=pretty(record.state),
        path=", ".join(record.path or ()),
        now=msgspec.to_builtins(record.now or record.time),
    )


def _first_form(ruleset: RuleSet) -> Form:
    """The first node that has rules, and a state with every input that rules may read."""
    state: dict[Any, Any] = {}
    for each in sorted(ruleset.inputs.values(), key=lambda each: len(each.keys)):
        if each.keys and None not in each.keys:
            holder = state
            for key in each.keys[:-1]:
                if not isinstance(holder.get(key), dict):
                    holder[key] = {}
                holder = holder[key]
            holder[each.keys[-1]] = _sample(each)
    node = next((node for node, rules in ruleset.rules_at.items() if rules), START)
    return Form(node=node, state=pretty(state))


def _sample(declared: Input) -> Any:
    if declared.default:
        return deepcopy(declared.default.value)
    if declared.options and declared.kind is not Kind.LIST:
        return declared.options[0]
    if declared.kind is Kind.DATETIME:
        return datetime.now(UTC).replace(microsecond=0)
    return deepcopy(_BLANKS.get(declared.kind))
