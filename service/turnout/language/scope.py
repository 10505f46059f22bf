"""The names that a file declares, and which of them its rules read."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from turnout.language.diagnostics import quote, suggest
from turnout.language.inputs import Inputs
from turnout.language.mistakes import Mistake
from turnout.language.model import Node
from turnout.language.patterns import Pattern, PatternError
from turnout.language.tree import Const, Kind, Options
from turnout.language.values import kind_of
from turnout.limits import PATTERN_INSTRUCTIONS

_T = TypeVar("_T")


def constant(value: Any, name: str = "") -> Const:
    return Const(kind_of(value) or Kind.ANY, value, name)


def unknown(what: str, verb: str, name: str, known: Collection[str], advice: str = "") -> Mistake:
    article = "an" if what[0] in "aeiou" else "a"
    predicate = f"{verb} {quote(name)}, which is not {article} {what}"
    return Mistake(f"unknown-{what}", predicate, suggest(name, known, advice))


@dataclass
class Scope:
    inputs: Inputs
    params: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Const] = field(default_factory=dict)  # their starting values
    labels: dict[str, Options] = field(default_factory=dict)  # by classifier
    actions: dict[str, dict[str, Kind]] = field(default_factory=dict)
    nodes: dict[str, Node] = field(default_factory=dict)
    used: set[tuple[str, str]] = field(default_factory=set)  # such as ("param", "cap")
    _patterns: dict[str, Pattern] = field(default_factory=dict)
    _instructions: int = 0

    def use(self, what: str, verb: str, name: str, declared: Mapping[str, _T]) -> _T:
        if name not in declared:
            raise unknown(what, verb, name, declared, f"declare it under `{what}s`")
        self.used.add((what, name))
        return declared[name]

    def pattern(self, source: str) -> Pattern:
        if source not in self._patterns:
            self._patterns[source] = self._compile(source)
        return self._patterns[source]

    def _compile(self, source: str) -> Pattern:
        # A few characters, such as `\w{1000}`, can compile to a great many instructions.
        if self._instructions > PATTERN_INSTRUCTIONS:
            limit = f"the limit of {PATTERN_INSTRUCTIONS:,} instructions"
            raise Mistake(
                "too-large", f"takes the file's patterns past {limit}", "write `+` for `{1,500}`"
            )
        try:
            pattern = Pattern(source)
        except PatternError as error:
            predicate = f"has the pattern {quote(source)}, which cannot be used: {error}"
            hint = "two patterns joined by `and not` can stand in for a lookahead"
            raise Mistake("bad-pattern", predicate, hint * ("lookahead" in str(error))) from None
        self._instructions += pattern.size
        return pattern

    def spelling_of(self, name: str) -> str:
        """What a bare name that is no input was probably meant to be, if anything."""
        for section, declared in (("facts", self.facts), ("params", self.params)):
            if name in declared:
                return f"{section}.{name}"
        options = (each.options or () for each in self.inputs.declared.values())
        return (
            f'"{name}"' if any(name in each for each in (*options, *self.labels.values())) else ""
        )


def refuse_backspace(pattern: str) -> None:
    if "\b" in pattern:
        predicate = r"has a pattern in which `\b` became a backspace, not a word boundary"
        hint = r'write r"\bword\b" in an expression; YAML and JSON need `\\b` inside double quotes'
        raise Mistake("bad-pattern", predicate, hint)
