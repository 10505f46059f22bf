"""What is wrong with a file, where, and what to do about it."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Literal

from msgspec import Struct

from turnout.errors import TurnoutError
from turnout.language.model import Location

Severity = Literal["error", "warning", "notice"]

_EXCERPT_WIDTH = 120
_QUOTE_WIDTH = 80
_MOST_LISTED = 8
_MOST_COMPARED = 2_000


class Diagnostic(Struct, frozen=True):
    file: str
    line: int
    column: int
    code: str
    message: str
    hint: str = ""
    severity: Severity = "error"
    excerpt: str = ""  # the source line, and a line that points into it

    def __str__(self) -> str:
        severity = "" if self.severity == "error" else f"{self.severity}: "
        heading = f"{self.file}:{self.line}:{self.column}: {severity}{self.code}: {self.message}"
        return "\n".join(
            filter(None, (heading, self.excerpt, self.hint and f"  hint: {self.hint}"))
        )


class RuleError(TurnoutError):
    """A file cannot be loaded. `diagnostics` has each reason, in file order."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = in_file_order(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class Source:
    """A file's text, which turns offsets into locations and locations into diagnostics."""

    def __init__(self, file: str, content: bytes) -> None:
        self.file = file
        self.text = re.sub("\r\n?", "\n", content.decode("utf-8-sig", errors="surrogateescape"))
        self._starts = [0, *(match.end() for match in re.finditer("\n", self.text))]
        self._starts.append(len(self.text) + 1)

    def locate(self, start: int, end: int) -> Location:
        start = min(start, len(self.text))
        line = bisect_right(self._starts, start)
        length = min(end, self._starts[line] - 1) - start
        return Location(line, start - self._starts[line - 1] + 1, max(length, 1))

    def diagnose(
        self, at: Location, code: str, message: str, hint: str = "", severity: Severity = "error"
    ) -> Diagnostic:
        excerpt = self._excerpt(at)
        return Diagnostic(self.file, at.line, at.column, code, message, hint, severity, excerpt)

    def _excerpt(self, at: Location) -> str:
        # A long line, such as a whole JSON file, is shown from a little before the column.
        skipped = 0 if at.column < _EXCERPT_WIDTH else at.column - _EXCERPT_WIDTH // 3
        start = self._starts[at.line - 1] + skipped
        line = self.text[start : min(start + _EXCERPT_WIDTH, self._starts[at.line] - 1)]
        if not line.strip():
            return ""
        shown = "".join(character if character.isprintable() else " " for character in line)
        indent = at.column - 1 - skipped
        carets = "^" * max(1, min(at.length, len(line) - indent))
        number = f"{at.line:>5}"
        return f"{number} | {shown.rstrip()}\n{' ' * len(number)} | {' ' * indent}{carets}"


def in_file_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return sorted(dict.fromkeys(diagnostics), key=lambda each: (each.file, each.line, each.column))


def quote(text: object) -> str:
    """The user's text for a message: in backticks, on one line, and not too long."""
    shown = str(text)
    if len(shown) > _QUOTE_WIDTH:
        shown = shown[: _QUOTE_WIDTH - 3] + "..."
    if not shown.isprintable():
        shown = "".join(each if each.isprintable() else repr(each)[1:-1] for each in shown)
    return f"`{shown}`"


def suggest(name: str, known: Collection[str], otherwise: str = "") -> str:
    """A hint with the nearest known name, or else the advice given, or else the few there are."""
    if len(known) <= _MOST_COMPARED:
        folded = {each[:_QUOTE_WIDTH].lower(): each for each in known}
        for nearest in get_close_matches(name[:_QUOTE_WIDTH].lower(), folded, n=1):
            return f"did you mean {quote(folded[nearest])}?"
    if otherwise or not 0 < len(known) <= _MOST_LISTED:
        return otherwise
    return f"choose from {', '.join(map(quote, known))}"


def with_hint(message: str, hint: str) -> str:
    """One line, for an error that has no place in a file."""
    return f"{message}; {hint}" if hint else message


def unknown_name(what: str, name: object, known: Collection[str]) -> str:
    return with_hint(f"unknown {what} {quote(name)}", suggest(str(name), known))
