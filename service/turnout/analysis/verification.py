"""Every check of one version."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from turnout.analysis import invariants, labels
from turnout.analysis.dead_rules import DeadRules
from turnout.analysis.findings import Finding, Progress, Verification
from turnout.analysis.runs import Runs
from turnout.analysis.witness.search import Inquiry, Undecided
from turnout.language.diagnostics import quote
from turnout.language.model import START, RuleSet


def unproved_invariants(ruleset: RuleSet) -> list[Finding]:
    inquiry = Inquiry(ruleset)
    runs = Runs(inquiry)
    return [f for each in ruleset.invariants if (f := invariants.check(each, inquiry, runs))]


def verify(ruleset: RuleSet, progress: Progress) -> Verification:
    inquiry = Inquiry(ruleset)
    runs, dead_rules = Runs(inquiry), DeadRules(inquiry)
    broken = {each.id: invariants.check(each, inquiry, runs) for each in ruleset.invariants}
    findings = [finding for finding in broken.values() if finding]
    checks: list[Callable[[], Iterable[Finding]]] = [
        *(partial(dead_rules.check, rule) for rule in ruleset.rules),
        *(partial(labels.unhandled, each, inquiry) for each in ruleset.classifiers.values()),
        partial(_unreachable, inquiry, runs),
    ]
    for done, check in enumerate(checks, 1):
        findings += check()
        progress(done / len(checks))
    findings.sort(key=lambda finding: (finding.diagnostic.line, finding.diagnostic.column))
    return Verification(findings, [name for name, finding in broken.items() if not finding])


def _unreachable(inquiry: Inquiry, runs: Runs) -> Iterator[Finding]:
    nodes = {name: node for name, node in inquiry.ruleset.nodes.items() if name != START}
    ways = runs.explore(nodes)
    for name, node in nodes.items():
        way = ways.get(name)
        if way is None:
            message = f"no run can reach node {quote(name)}, whatever its state"
            hint = "no rule, default or fallback that leads here can ever decide"
            yield inquiry.warn(node.location, "unreachable-node", message, hint)
        elif isinstance(way, Undecided):
            yield inquiry.undecided(node.location, f"a run can reach node {quote(name)}", way)
