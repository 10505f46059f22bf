"""Regular expressions that mean what `re.search` means, and run in linear time on RE2."""

from collections.abc import Iterable, Sequence
from typing import Any

# The binding itself: the wrapper around it costs several times what a short search does.
from re2 import _re2

from turnout.language.dialect import SKIP, PatternError, encode, translate
from turnout.limits import MIB

__all__ = ["Pattern", "PatternError", "PatternSet"]

_ANYWHERE = _re2.RE2.Anchor.UNANCHORED
_PATTERN_MEMORY = 8 * MIB
_SET_MEMORY = 64 * MIB


def _options(memory: int) -> Any:
    options = _re2.RE2.Options()
    options.log_errors = False
    options.max_mem = memory
    return options


class Pattern:
    __slots__ = ("_match", "size", "source", "translated")

    def __init__(self, source: str) -> None:
        self.source = source
        self.translated = translate(source)
        program = _re2.RE2((SKIP + self.translated).encode(), _options(_PATTERN_MEMORY))
        if not program.ok():
            raise PatternError("it is too large once its repeats are multiplied out")
        self._match = program.Match
        self.size: int = program.ProgramSize()

    def search(self, text: str) -> bool:
        return self.search_encoded(encode(text))

    def search_encoded(self, encoded: bytes) -> bool:
        start: int = self._match(_ANYWHERE, encoded, 0, len(encoded))[0][0]
        return start >= 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pattern) and other.source == self.source

    def __hash__(self) -> int:
        return hash(self.source)

    def __reduce__(self) -> tuple[type["Pattern"], tuple[str]]:
        return Pattern, (self.source,)

    def __repr__(self) -> str:
        return f"Pattern({self.source!r})"


class PatternSet:
    """Many patterns, tried in one pass over the text."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self._patterns = tuple(patterns)
        self._set = _compile_set(self._patterns)

    def matching(self, text: str) -> list[int]:
        """The positions of exactly those patterns that match, in order."""
        encoded = encode(text)
        found: list[int] = sorted(self._set.Match(encoded)) if self._set else []
        if not found:
            # Not even the empty pattern matched, so RE2 ran out of memory: try each in turn.
            return self._confirmed(range(len(self._patterns)), encoded)
        found.pop()
        # The set may start a match inside a character that took several bytes to encode.
        return found if len(encoded) == len(text) else self._confirmed(found, encoded)

    def _confirmed(self, candidates: Iterable[int], encoded: bytes) -> list[int]:
        return [index for index in candidates if self._patterns[index].search_encoded(encoded)]


def _compile_set(patterns: Sequence[Pattern]) -> Any:
    """The patterns and then an empty one, which always matches. None if they do not fit."""
    compiled = _re2.Set(_ANYWHERE, _options(_SET_MEMORY))
    sources = [*(pattern.translated for pattern in patterns), ""]
    added = all(compiled.Add(source.encode()) >= 0 for source in sources)
    return compiled if added and compiled.Compile() else None
