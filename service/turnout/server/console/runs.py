"""The pages of the runs: the search, and one run's timeline."""

from collections import defaultdict
from contextlib import suppress
from itertools import product

from turnout.app import Service
from turnout.engine import Outcome
from turnout.errors import NotFound
from turnout.language import RuleSet
from turnout.server.console.forms import Form, Page
from turnout.server.console.layout import lay_out
from turnout.server.console.rendering import render
from turnout.traces import NULL, DecisionRecord, RunFilter, explained

RECORDS_A_PAGE = 100


def search(service: Service, form: Form) -> str:
    wanted = RunFilter(
        ruleset=form["ruleset"],
        node=form["node"].strip(),
        rule=form["rule"].strip(),
        outcome=form["outcome"],
        since=form.time("since"),
        until=form.time("until"),
        run_prefix=form["id"].strip(),
    )
    names = {info.name for info in service.list_rule_sets().rulesets} | {wanted.ruleset}
    return render(
        "runs.html",
        found=service.store.runs(wanted, page_token=form["after"]),
        names=sorted(names - {""}),
        outcomes=list(Outcome),
        form=form,
    )


def run(service: Service, form: Form) -> str:
    records = service.store.run(form["id"])
    decisions = [record for record in records if isinstance(record, DecisionRecord)]
    ruleset = _first_version(service, decisions)
    ids = [isinstance(record, DecisionRecord) and record.decision_id for record in records]
    sought = ids.index(form["decision"]) if form["decision"] in ids else 0
    page = Page.of(form, len(records), RECORDS_A_PAGE, holding=sought)
    return render(
        "run.html",
        events=explained(service.store, records[page.start : page.end]),
        started=records[0].time,
        took=records[-1].time - records[0].time,
        ruleset=ruleset,
        layout=ruleset and lay_out(ruleset),
        lit=_moves([each for each in decisions if each.ruleset == decisions[0].ruleset]),
        page=page,
        form=form,
        null=NULL,
    )


def _first_version(service: Service, decisions: list[DecisionRecord]) -> RuleSet | None:
    if decisions:
        with suppress(NotFound):
            return service.ruleset(decisions[0].ruleset, decisions[0].digest)
    return None


def _moves(decisions: list[DecisionRecord]) -> dict[tuple[str, str], list[int]]:
    """Each edge that the run took, and at which of its moves."""
    moves = defaultdict(list)
    branches: list[str] = []
    for number, record in enumerate((each for each in decisions if each.next_node), 1):
        # One decision leads all the branches of a fan-out on to their join.
        sources = branches if record.node in branches else [record.node]
        branches = list(dict.fromkeys(branch.node for branch in record.branches))
        for edge in product(sources, branches or [record.next_node]):
            moves[edge].append(number)
    return dict(moves)
