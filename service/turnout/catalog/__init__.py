"""Versions of rule sets: which one serves, what it must pass first, and how it is reloaded."""

from turnout.catalog.target import resolve
from turnout.catalog.testing import RuleTestResult, run_test, run_tests, uncovered_rules

__all__ = [
    "RuleTestResult",
    "resolve",
    "run_test",
    "run_tests",
    "uncovered_rules",
]
