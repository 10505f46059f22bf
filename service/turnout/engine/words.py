"""`has_word`: whole words and phrases, in any letter case."""

import re
import unicodedata
from collections.abc import Iterable

from turnout.language.tree import Const

# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words, so any place may part two.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U0003ffff"
)
_RUN_OF_LETTERS = re.compile(rf"[^\W{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_ASCII_BREAKS = {code: " " for code in range(128) if not _RUN_OF_LETTERS.match(chr(code))}
# Past this many, splitting the text once is cheaper than searching it for each.
_MANY_PHRASES = 48


def fold(text: str) -> str:
    """One spelling for texts that differ only in letter case or in how accents are encoded."""
    return unicodedata.normalize("NFC", text.casefold())


def tokens(text: str) -> list[str]:
    """At least every run of letters and digits in the text, folded. A regex alone is far slower."""
    folded = fold(text)
    if folded.isascii():
        return folded.translate(_ASCII_BREAKS).split()
    chunks = folded.split()
    punctuated = " ".join([chunk for chunk in chunks if not (chunk.isalnum() and chunk.isascii())])
    return chunks + _RUN_OF_LETTERS.findall(punctuated)


class Words:
    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = [" ".join(parts) for phrase in phrases if (parts := fold(phrase).split())]
        self._anchors = [_anchor(phrase) for phrase in self._phrases]

    def anchors(self) -> set[str] | None:
        """Tokens, one of which is in every text that matches. None if a phrase has no token."""
        return set(self._anchors) if all(self._anchors) else None

    def found_in(self, text: str) -> bool:
        folded, single_spaced = fold(text), ""
        searched = {"", *tokens(text)} if len(self._phrases) > _MANY_PHRASES else folded
        for phrase, anchor in zip(self._phrases, self._anchors, strict=True):
            if anchor in searched:
                if " " in phrase and not single_spaced:
                    single_spaced = " ".join(folded.split())
                if _stands_alone(phrase, single_spaced or folded):
                    return True
        return False


def constant_words(given: Const) -> Words | None:
    """The words of a literal or a param, unless something in it is not text."""
    phrases = given.value if type(given.value) is list else [given.value]
    return Words(phrases) if all(type(phrase) is str for phrase in phrases) else None


def _anchor(phrase: str) -> str:
    return max(_RUN_OF_LETTERS.findall(phrase), key=len, default="")


def _stands_alone(phrase: str, text: str) -> bool:
    start = text.find(phrase)
    while start >= 0:
        end = start + len(phrase)
        joined_before = start > 0 and _in_word(phrase[0]) and _in_word(text[start - 1])
        joined_after = end < len(text) and _in_word(phrase[-1]) and _in_word(text[end])
        if not (joined_before or joined_after):
            return True
        start = text.find(phrase, start + 1)
    return False


def _in_word(character: str) -> bool:
    if character.isascii():
        return character.isalnum() or character == "_"
    if _IS_UNSPACED.match(character):
        return False
    # Many scripts write vowels as combining marks, which `isalnum` leaves out.
    return character.isalnum() or unicodedata.category(character)[0] == "M"
