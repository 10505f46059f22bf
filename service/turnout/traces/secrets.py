"""Which keys are named like secrets, and a scan for them that does not parse the JSON."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

import re2
from msgspec import Raw

from turnout.traces.records import MASK

_GAP = "[-_. ]?"
_NAMES = (
    f"pass{_GAP}(?:word|wd|phrase|code)s?|pwd",
    "secrets?|credentials?|authori[sz]ation|cookies?|bearer|jwt",
    # Plural tokens are nearly always a count: `max_tokens`.
    f"token|(?:access|refresh|auth|api|bearer){_GAP}tokens",
    f"(?:api|access|secret|private|signing|encryption|session|subscription|master|ssh){_GAP}keys?",
    f"connection{_GAP}string",
)
_QUALIFIER = f"{_GAP}(?:hash|value|header|base|confirm|confirmation|[0-9]{{1,3}})"
# How a secret's key ends. What comes before is free: `db_password`, `X-Api-Key`.
_ENDING = rf"(?i:(?:{'|'.join(_NAMES)})(?:{_QUALIFIER})?)[-_.: \]]{{0,2}}"
_LONGEST_ENDING = 40

_ends_like_secret = lru_cache(maxsize=4096)(re.compile(rf"{_ENDING}\Z", re.ASCII).search)

# A set, because its wrapper costs half as much as a pattern's on a small state.
_suspects = re2.Set.SearchSet()
_suspects.Add(rf'{_ENDING}\\*"(?:\s|\\+[nrt])*:')  # backslashes: JSON inside a JSON string
_suspects.Add(r'\\u00[2-7][^"]*"\s*:')  # a key with an escaped ASCII letter could be anything
_suspects.Compile()

# Truthy for all JSON that has a secret-named key, and for little else.
may_hold_secret: Callable[[bytes | Raw | str], object] = _suspects.Match

_in_prose = re.compile(
    rf"""({_ENDING}\\?["']?\s{{0,4}}[=:]\s{{0,4}}|bearer )"""
    r"""(?:(?:bearer|basic) )?(?:"[^"]*"|'[^']*'|[^\s&]+)"""
    r"|(://[^/:@\s]{0,256}:)[^/\s]{1,256}(?=@)",
    re.IGNORECASE,
)
# Holds a value's place while the others are sought. No valid text has it.
_GONE = "\ud800"


def names_secret(key: str) -> bool:
    return _ends_like_secret(key[-_LONGEST_ENDING:]) is not None


def without_secrets(text: str, values: Iterable[str]) -> str:
    """An error's text without these values, `password=...`, bearer tokens and URLs' passwords."""
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, _GONE)
    return _in_prose.sub(rf"\1\2{MASK}", text).replace(_GONE, MASK)
