r"""Translates a pattern from Python's flavour into RE2's, keeping its meaning exactly.

RE2's `\b`, `\w` and `\d` know ASCII only. So the text is rewritten too: `encode` puts every other
word character between underscores (`é` becomes `_é_`, the digit `٣` becomes `_0٣_`, and `_` itself
`___`). RE2 then sees word boundaries just where Python does, and a class such as `\w` is a few
instructions instead of a table of all Unicode.
"""

import re
import sys
from collections.abc import Iterable
from functools import cache, lru_cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from turnout.language.syntax import without_warnings
from turnout.limits import EXPRESSION_CHARACTERS

Ranges = list[tuple[int, int]]

_PAST_ASCII: Ranges = [(0x80, sys.maxunicode)]
_UNDERSCORE: Ranges = [(0x5F, 0x5F)]
_ASCII_CLASSES: dict[str, Ranges] = {
    "DIGIT": [(0x30, 0x39)],
    "SPACE": [(0x09, 0x0D), (0x20, 0x20)],
    "WORD": [(0x30, 0x39), (0x41, 0x5A), *_UNDERSCORE, (0x61, 0x7A)],
}
# Unicode has no letter case and no white space past its first two planes.
_END_OF_SCRIPTS = 0x20000
_MOST_REPEATS = 1000
_ASCII_BYTES = bytes(range(0x80))
_FEW_CHARACTERS = 24

_NOT_LINEAR = {
    "ASSERT": "lookahead and lookbehind",
    "ASSERT_NOT": "lookahead and lookbehind",
    "FAILURE": "lookahead and lookbehind",
    "GROUPREF": "backreferences",
    "GROUPREF_EXISTS": "conditional groups",
    "ATOMIC_GROUP": "atomic groups",
    "POSSESSIVE_REPEAT": "possessive repeats",
}

# Whole characters of encoded text, so that a match cannot start inside one.
SKIP = r"\A(?s:[^_]|_0?._)*?"


class PatternError(ValueError):
    """The pattern is malformed, or cannot run in linear time with the meaning Python gives it."""


class _Wrapping(NamedTuple):
    """One of the three ways in which `encode` writes a character."""

    form: str
    excludes: Ranges
    classes: tuple[str, ...]  # those that hold every non-ASCII character written this way


_BARE = _Wrapping("{}", _UNDERSCORE, ())
_LETTER = _Wrapping("_{}_", [(0, 0x5E), (0x60, 0x7F)], ("WORD",))
_DIGIT = _Wrapping("_0{}_", [(0, 0x7F)], ("WORD", "DIGIT"))


def _wrapping(code: int) -> _Wrapping:
    character = chr(code)
    if character.isascii():
        return _LETTER if character == "_" else _BARE
    if character.isdecimal():
        return _DIGIT
    return _LETTER if character.isalnum() else _BARE


class _Encodings(dict[int, str]):
    def __missing__(self, code: int) -> str:
        encoded = _wrapping(code).form.format(chr(code))
        if code < _END_OF_SCRIPTS:
            self[code] = encoded
        return encoded


_ENCODINGS = _Encodings()


def encode(text: str) -> bytes:
    """The text as a translated pattern expects it."""
    if text.isascii():
        return text.replace("_", "___").encode()
    unusual = set(_utf8(text).translate(None, _ASCII_BYTES).decode(errors="surrogatepass"))
    if len(unusual) > _FEW_CHARACTERS:
        return _utf8(text.translate(_ENCODINGS))
    # For a few accents or curly quotes, a pass for each is ten times as fast as `translate`.
    for character in ("_", *unusual):
        text = text.replace(character, _ENCODINGS[ord(character)])
    return _utf8(text)


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def translate(source: str) -> str:
    if len(source) > EXPRESSION_CHARACTERS:
        raise PatternError(f"it is over the limit of {EXPRESSION_CHARACTERS:,} characters")
    try:
        with without_warnings():
            parsed = _parser.parse(source)
        translated = _sequence(parsed, parsed.state.flags, last=True)
    except (re.error, OverflowError, ValueError) as error:
        raise PatternError(str(error)) from None
    except RecursionError:
        raise PatternError("its groups nest too deeply") from None
    if r"\B" in translated and parsed.getwidth()[0] == 0:
        # Python's versions disagree on whether `\B` matches an empty text.
        raise PatternError(r"`\B` needs something beside it to match")
    return translated


def _sequence(items: Any, flags: int, *, last: bool) -> str:
    """`last` says that nothing in the whole pattern can follow these items."""
    final = len(items) - 1
    return "".join(
        [
            _item(operation, argument, flags, last=last and index == final)
            for index, (operation, argument) in enumerate(items.data)
        ]
    )


def _item(operation: Any, argument: Any, flags: int, *, last: bool) -> str:
    match operation.name:
        case "LITERAL" | "NOT_LITERAL":
            return _character(operation, argument, flags)
        case "IN":
            return _character(operation, tuple(argument), flags)
        case "ANY" if flags & re.DOTALL:
            return _character(_parser.IN, ((_parser.RANGE, (0, sys.maxunicode)),), 0)
        case "ANY":
            return _character(_parser.NOT_LITERAL, ord("\n"), 0)
        case "AT":
            return _anchor(argument.name, flags, last=last)
        case "BRANCH":
            return f"(?:{'|'.join(_sequence(way, flags, last=last) for way in argument[1])})"
        case "SUBPATTERN":
            _, added, removed, items = argument
            return _sequence(items, _compiler._combine_flags(flags, added, removed), last=last)
        case "MAX_REPEAT" | "MIN_REPEAT":
            return _repeat(*argument, flags=flags, last=last)
    feature = _NOT_LINEAR.get(operation.name, operation.name)
    raise PatternError(f"{feature} cannot run in linear time")


def _repeat(least: int, most: int, items: Any, *, flags: int, last: bool) -> str:
    bounded = most != _parser.MAXREPEAT
    if (most if bounded else least) > _MOST_REPEATS:
        raise PatternError(f"a repeat may count to {_MOST_REPEATS} at most")
    body = _sequence(items, flags, last=last and most == 1)
    return f"(?:{body}){{{least},{most if bounded else ''}}}"


def _anchor(name: str, flags: int, *, last: bool) -> str:
    match name:
        case "AT_BEGINNING" if flags & re.MULTILINE:
            return "(?m:^)"
        case "AT_END" if flags & re.MULTILINE:
            return "(?m:$)"
        case "AT_BEGINNING" | "AT_BEGINNING_STRING":
            return r"\A"
        case "AT_END_STRING":
            return r"\z"
        case "AT_END" if last:
            return r"\n?\z"
        case "AT_END":
            raise PatternError(r"`$` must come last; elsewhere, write `\Z`")
    if flags & re.ASCII:
        raise PatternError(r"`\b` and `\B` cannot be combined with `(?a)`")
    return r"\b" if name == "AT_BOUNDARY" else r"\B"


@lru_cache(maxsize=4096)
def _character(operation: Any, argument: Any, flags: int) -> str:
    """Match one character of a set, in each way that `encode` may have written it."""
    members = argument if operation is _parser.IN else ((_parser.LITERAL, argument),)
    is_negated = operation is _parser.NOT_LITERAL or members[0][0] is _parser.NEGATE
    gained, lost = _case_changes((operation, argument), flags) if flags & re.I else ([], [])
    ways = []
    for wrapping in (_BARE, _LETTER, _DIGIT):
        ranges = [span for each in members for span in _ranges(each, wrapping, flags)]
        if is_negated:
            ranges = _complement(ranges)
        ranges = _complement([*_complement(ranges + gained), *lost, *wrapping.excludes])
        spans = [
            rf"\x{{{low:x}}}-\x{{{high:x}}}"
            for low, high in ranges
            if low < high or _wrapping(low) is wrapping
        ]
        if spans:
            ways.append(wrapping.form.format(f"[{''.join(spans)}]"))
    if not ways:
        return r"[^\x00-\x{10ffff}]"
    return ways[0] if len(ways) == 1 else f"(?:{'|'.join(ways)})"


def _ranges(member: tuple[Any, Any], wrapping: _Wrapping, flags: int) -> Ranges:
    """What one member of a set holds. It need only be right for characters of this wrapping."""
    operation, argument = member
    match operation.name:
        case "LITERAL":
            return [(argument, argument)]
        case "RANGE":
            return [argument]
        case "CATEGORY":
            name = argument.name.rpartition("_")[2]
            ranges = _ASCII_CLASSES[name]
            if not flags & re.ASCII and name in wrapping.classes:
                ranges = ranges + _PAST_ASCII
            elif not flags & re.ASCII and name == "SPACE":
                ranges = _white_space()
            return _complement(ranges) if "_NOT_" in argument.name else ranges
    return []


def _case_changes(item: tuple[Any, Any], flags: int) -> tuple[Ranges, Ranges]:
    """What `(?i)` adds to a set and takes from it. Case has many quirks, so `re` is asked."""

    def matched(flags: int) -> set[str]:
        pattern = _parser.SubPattern(_parser.State(), [item])
        return set(_compiler.compile(pattern, flags).findall(_cased()))

    blind, exact = matched(flags), matched(flags & ~re.IGNORECASE)
    return _singles(blind - exact), _singles(exact - blind)


@cache
def _cased() -> str:
    return "".join(c for c in map(chr, range(_END_OF_SCRIPTS)) if c.swapcase() != c or c.istitle())


@cache
def _white_space() -> Ranges:
    return _singles(filter(str.isspace, map(chr, range(_END_OF_SCRIPTS))))


def _singles(characters: Iterable[str]) -> Ranges:
    return [(code, code) for code in map(ord, characters)]


def _complement(ranges: Ranges) -> Ranges:
    gaps, start = [], 0
    for low, high in sorted(ranges):
        if low > start:
            gaps.append((start, low - 1))
        start = max(start, high + 1)
    return gaps if start > sys.maxunicode else [*gaps, (start, sys.maxunicode)]
