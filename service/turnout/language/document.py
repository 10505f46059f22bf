"""A file as plain values that remember where they were written, and the errors found in it."""

from typing import Any, NoReturn

from turnout.language.diagnostics import Diagnostic, RuleError, Source
from turnout.language.model import Location

# The keys and indexes that lead from the top of a file to one value.
Where = tuple[str | int, ...]
# Offsets into the text: a key's start and end, then its value's. A list item is its own key.
Span = tuple[int, int, int, int]

MOST_ERRORS = 100


class Document:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.value: Any = None
        self.span: Span = (0, 0, 0, 0)
        self.spans: dict[int, dict[str | int, Span]] = {}  # by the id of each list and mapping
        self.errors: list[Diagnostic] = []

    def locate(self, where: Where, *, key: bool = False) -> Location:
        """Where a value, or its key, is written. For a missing one, what should have held it."""
        span = self._span(where)
        return self.source.locate(*(span[:2] if key else span[2:]))

    def locate_inside(self, where: Where, text: str, start: int, end: int) -> Location:
        """Where `text[start:end]` is written, given that the value at `where` holds `text`."""
        _, _, first, last = self._span(where)
        written = self.source.text[first:last]
        if (offset := written.find(text)) >= 0:
            return self.source.locate(first + offset + start, first + offset + end)
        # Folded lines and escapes shift the text, so count occurrences of the part instead.
        part = text[start:end].partition("\n")[0]
        for _ in range(text.count(part, 0, start) + 1):
            if (offset := written.find(part, offset + 1)) < 0:
                return self.source.locate(first, last)
        return self.source.locate(first + offset, first + offset + len(part))

    def spelling(self, where: Where) -> str:
        _, _, start, end = self._span(where)
        return self.source.text[start:end]

    def error(
        self, at: Where | Location, code: str, message: str, hint: str = "", *, key: bool = False
    ) -> None:
        location = at if isinstance(at, Location) else self.locate(at, key=key)
        self.errors.append(self.source.diagnose(location, code, message, hint))
        if len(self.errors) == MOST_ERRORS:
            last = max(self.errors, key=lambda error: (error.line, error.column))
            message = f"checking stopped after {MOST_ERRORS} errors"
            note = Diagnostic(last.file, last.line, last.column, "too-many-errors", message)
            raise RuleError([*self.errors, note])

    def fail(self, at: Where | Location, code: str, message: str, hint: str = "") -> NoReturn:
        """Report an error that leaves nothing more to check."""
        self.error(at, code, message, hint)
        raise RuleError(self.errors)

    def raise_errors(self) -> None:
        if self.errors:
            raise RuleError(self.errors)

    def _span(self, where: Where) -> Span:
        value, span = self.value, self.span
        for step in where:
            spans = self.spans.get(id(value), {})
            if step not in spans:
                break
            value, span = value[step], spans[step]
        return span
