"""Proofs about a rule set, and between two versions of one. They need the `verify` extra.

Each function is safe to call from any thread, and answers the same way on any machine.
"""

from msgspec.structs import replace

from turnout.analysis.findings import (
    Change,
    Comparison,
    Finding,
    Progress,
    Verification,
    as_test,
    as_yaml,
)
from turnout.extras import needs_extra
from turnout.language.diagnostics import Diagnostic
from turnout.language.model import RuleSet

__all__ = [
    "MOST_CHANGES",
    "Change",
    "Comparison",
    "Finding",
    "Verification",
    "as_test",
    "as_yaml",
    "check_invariants",
    "compare",
    "verify",
]

MOST_CHANGES = 500


def check_invariants(ruleset: RuleSet) -> list[Diagnostic]:
    """An error for each invariant that is broken or undecided. Without any, Z3 is not needed."""
    if not ruleset.invariants:
        return []
    with needs_extra("verify", "Checking invariants"):
        from turnout.analysis import verification
    hint = "`turnout verify` prints a test that shows it"
    return [
        replace(finding.diagnostic, hint=hint) if finding.tests else finding.diagnostic
        for finding in verification.unproved_invariants(ruleset)
    ]


def verify(ruleset: RuleSet, progress: Progress = lambda _: None) -> Verification:
    """Checks the invariants, and looks for rules, nodes and labels that can play no part."""
    with needs_extra("verify", "Verifying rules"):
        from turnout.analysis import verification
    return verification.verify(ruleset, progress)


def compare(
    old: RuleSet, new: RuleSet, most: int = MOST_CHANGES, progress: Progress = lambda _: None
) -> Comparison:
    """Proves that two versions decide alike, or finds up to `most` distinct changes."""
    with needs_extra("verify", "Comparing versions"):
        from turnout.analysis import comparison
    return comparison.compare(old, new, most, progress)
