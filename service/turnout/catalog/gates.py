"""What a version must pass before it serves: it loads, its tests pass, its invariants hold."""

from collections.abc import Callable
from typing import Generic

from turnout.catalog.courtesy import giving_way
from turnout.catalog.shelf import R
from turnout.catalog.testing import RuleTestResult, run_tests
from turnout.errors import SetupError
from turnout.language import Diagnostic, RuleError, RuleSet, parse
from turnout.language.diagnostics import Source, quote
from turnout.language.model import Location

CANNOT_VERIFY = "cannot-verify"


class Gates(Generic[R]):
    def __init__(
        self, build: Callable[[RuleSet], R], prove: Callable[[RuleSet], list[Diagnostic]]
    ) -> None:
        """`prove` gives an error for each invariant that it cannot prove, or raises SetupError."""
        self.build = build
        self._prove = prove

    def admit(self, source: bytes, name: str, label: str, file: str) -> R:
        """The version, ready to decide, or a RuleError with every reason against it."""
        with giving_way(source):
            ruleset = parse(source, name=name, version=label, file=file)
            try:
                router = self.build(ruleset)
            except SetupError as error:
                raise RuleError([_at(ruleset, Location(1, 1), "wrong-engine", error)]) from None
            errors = _failed_tests(ruleset, run_tests(router))
        if errors := errors + self._unproved(ruleset):
            raise RuleError(errors)
        return router

    def _unproved(self, ruleset: RuleSet) -> list[Diagnostic]:
        try:
            return self._prove(ruleset) if ruleset.invariants else []
        except SetupError as error:
            return [_at(ruleset, ruleset.invariants[0].location, CANNOT_VERIFY, error)]


def _failed_tests(ruleset: RuleSet, results: list[RuleTestResult]) -> list[Diagnostic]:
    failed = [result for result in results if not result.passed]
    if not failed:
        return []
    source = Source(ruleset.file, ruleset.source)
    return [
        source.diagnose(
            result.test.location,
            "test-failed",
            f"test {quote(result.test.name)} failed: {'; '.join(result.failures)}",
        )
        for result in failed
    ]


def _at(ruleset: RuleSet, location: Location, code: str, error: SetupError) -> Diagnostic:
    return Source(ruleset.file, ruleset.source).diagnose(location, code, str(error))
