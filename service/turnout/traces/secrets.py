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

_after_name = re2.compile(
    rf"""(?i)({_ENDING}\\?["']?\s*[=:]\s*(?:bearer |basic )?|bearer )"""
    r"""(?:"[^"]*"|'[^']*'|[^\s&]+)"""
)
# A header's value has spaces in it: `Token abc123`, `a=b; sid=c`.
_after_header = re2.compile(
    r"(?i)((?:authori[sz]ation|cookies?)\s*:\s*)(?:[^\s;]+;\s*)*\S+(?: \S+)?"
)
_in_url = re2.compile(r"(://[^/:@\s]*:)[^/\s]+@")
# A noncharacter holds a value's place while the others are sought, as `MASK` could match one.
_GONE = "\uffff"


def names_secret(key: str) -> bool:
    return _ends_like_secret(key[-_LONGEST_ENDING:]) is not None


def without_secrets(text: str, values: Iterable[str]) -> str:
    """An error's text without these values, `password=...`, bearer tokens and URLs' passwords."""
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, _GONE)
    text = _in_url.sub(lambda found: f"{found[1]}{_GONE}@", text)
    for secret in (_after_header, _after_name):
        text = secret.sub(lambda found: found[1] + _GONE, text)
    return text.replace(_GONE, MASK)
