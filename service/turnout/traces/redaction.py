"""Masks parts of a JSON document in place, and remembers where they were and what they said."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from itertools import islice
from json import dumps
from operator import getitem
from typing import Any

from msgspec import json

from turnout.traces.origins import Keys
from turnout.traces.records import MASK, Place, encode
from turnout.traces.secrets import may_hold_secret, names_secret

# Shorter values turn up elsewhere by chance.
SHORTEST_COPY = 6
# In an error's text a chance match costs a word, not a replay.
SHORTEST_QUOTE = 3
# Every masked value is looked for as a whole value, and this many inside text too: each is a pass.
SOUGHT_IN_TEXT = 64

_CONTAINERS = (dict, list)
_is_word = re.compile("[A-Za-z_]+").fullmatch
_opens_document = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{])').match


class Redaction:
    def __init__(self, fields: dict[str, Any], known: Iterable[str] = ()) -> None:
        self.fields = fields
        self.values = dict.fromkeys(known)  # an ordered set
        self._places: dict[Place, None] = {}

    def places(self) -> tuple[Place, ...]:
        """Where the masks are, leaving out any that went with the value around them."""
        return tuple(place for place in self._places if self._holds_mask(place))

    def mask(self, place: Place) -> None:
        value_at(self.fields, place[:-1])[place[-1]] = MASK
        self._places[place] = None

    def adopt(self, places: Iterable[Place]) -> None:
        """Take over masks that were made earlier."""
        for place in places:
            if len(place) < (2 if place[:1] == ("state",) else 1) or not self._holds_mask(place):
                raise ValueError("`masked` names a place that is not masked")
            self._places[place] = None

    def mask_path(self, field: str, keys: Keys) -> None:
        for place, value in list(_along(self.fields[field], keys, (field,))):
            self._remember(value)
            self.mask(place)

    def mask_secrets(self, also_named: Collection[str] = ()) -> None:
        for place, value in _walk(self.fields):
            if place[-1] in also_named and value is not None and len(place) > 1:
                self._remember(value)
                self.mask(place)
            elif self._remember_secret(place[-1], value):
                self.mask(place)

    def mask_copies(self) -> None:
        """Mask each value, and each key, that repeats a masked value."""
        whole = {text for text in self.values if len(text) >= SHORTEST_COPY}
        parts = [text for text in self.sought() if text in whole]
        if whole and len(parts) == len(whole):
            document = encode(self.fields)
            whole = {text for text in parts if encode(text)[1:-1] in document}
        if whole:
            self._mask_where(lambda text: text in whole or any(part in text for part in parts))

    def mask_possible_copies(self) -> None:
        """Mask all that could repeat a masked value, for when those are not known."""
        self._mask_where(lambda text: len(text) >= SHORTEST_COPY)

    def _mask_where(self, repeats: Callable[[str], bool]) -> None:
        for place, value in _walk(self.fields):
            if isinstance(value, dict):
                # A plain word is a field's name, even where it is also someone's password.
                for key in [key for key in value if not _is_word(key) and repeats(key)]:
                    del value[key]
                    self.mask((*place, MASK))
            elif repeats(_as_text(value)):
                self.mask(place)

    def sought(self) -> list[str]:
        return list(islice(self.values, SOUGHT_IN_TEXT))

    def _remember_secret(self, key: str | int, value: Any) -> bool:
        # Null and booleans keep nothing secret, and rules route on them: `has_password`.
        if value is None or isinstance(value, bool):
            return False
        if isinstance(key, str) and names_secret(key):
            self._remember(value)
            return True
        # Tool calls carry their arguments as JSON in a string.
        if isinstance(value, str) and _opens_document(value) and may_hold_secret(value):
            with suppress(ValueError, RecursionError):
                inner = Redaction({"": json.decode(value)})
                inner.mask_secrets()
                self.values |= inner.values
            return True
        return False

    def _remember(self, value: Any) -> None:
        for (*_, key), part in _walk([value]):
            # A plain word is a field's name. Any other key is data, such as an account's number.
            for told in (part, key) if isinstance(key, str) and not _is_word(key) else (part,):
                # `Bearer abc123` is also known as `abc123`.
                text = _as_text(told).removeprefix("Bearer ")
                if len(text) >= SHORTEST_QUOTE:
                    self.values |= dict.fromkeys(_spellings(text))

    def _holds_mask(self, place: Place) -> bool:
        try:
            return bool(value_at(self.fields, place) == MASK)
        except (LookupError, TypeError):
            return False


def value_at(document: Any, place: Place) -> Any:
    return reduce(getitem, place, document)


def _as_text(value: Any) -> str:
    """A string or number as it would read inside text. Nothing else can be quoted."""
    if type(value) is float:
        return str(value).removesuffix(".0")
    return str(value) if type(value) in (str, int) and value != MASK else ""


def _spellings(text: str) -> tuple[str, ...]:
    """As it is, and as it reads inside a string that holds JSON, such as a tool's arguments."""
    return text, dumps(text)[1:-1], dumps(text, ensure_ascii=False)[1:-1]


def _walk(container: Any, base: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Every value inside, parents first. It does not enter one that was masked on the way."""
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        place = (*base, key)
        yield place, value
        if isinstance(container[key], _CONTAINERS):
            yield from _walk(value, place)


def _along(value: Any, keys: Keys, place: Place) -> Iterator[tuple[Place, Any]]:
    """The values at a path, and any of the wrong shape on the way: it may hold the same data."""
    if value is None:
        return
    if keys and keys[0] is None and isinstance(value, list):
        for index, element in enumerate(value):
            yield from _along(element, keys[1:], (*place, index))
    elif keys and keys[0] is not None and isinstance(value, dict):
        yield from _along(value.get(keys[0]), keys[1:], (*place, keys[0]))
    else:
        yield place, value


def keep_only(value: Any, paths: Collection[Keys]) -> Any:
    """A copy with nothing but these paths. A value of the wrong shape keeps only its type."""
    if () in paths or value is None or value == MASK:
        return value
    if isinstance(value, list):
        inner = [path[1:] for path in paths if path[0] is None]
        return [keep_only(element, inner) for element in value] if inner else []
    if isinstance(value, dict):
        return {
            key: keep_only(element, inner)
            for key, element in value.items()
            if (inner := [path[1:] for path in paths if path[0] in (key, None)])
        }
    return type(value)()
