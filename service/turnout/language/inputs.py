"""What rules may read from the caller's state: declared in the file, or inferred from use."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from turnout.language.diagnostics import quote, suggest
from turnout.language.mistakes import Mistake, a
from turnout.language.model import Input
from turnout.language.render import render_key
from turnout.language.tree import Kind
from turnout.language.values import is_unicode
from turnout.limits import EXPRESSION_DEPTH

Keys = tuple[str | None, ...]  # None stands for each element of a list

_STEP = re.compile(
    r"""(?:^|(?<=.)\.)(?P<key>[^.\[\]]+)
    | \[(?: (?P<index>-?[0-9]{1,9}) | (?P<json>"(?:[^"\\]|\\.)*") | '(?P<text>[^']*)' )?\]""",
    re.VERBOSE,
)


@lru_cache(maxsize=1024)
def split_name(name: str) -> tuple[str | int | None, ...]:
    """The steps of `order.items[0].sku`, `order.items[].sku` or `headers["x.y"]`."""
    steps: list[str | int | None] = []
    position = 0
    while position < len(name) and (match := _STEP.match(name, position)):
        try:
            step = json.loads(match["index"] or match["json"] or "null")
        except ValueError:
            break
        if not is_unicode(str(step)):
            break
        steps.append((match["key"] or match["text"]) if step is None else step)
        position = match.end()
    if position < len(name) or not steps or type(steps[0]) is not str:
        hint = 'write it like `order.amount`, `order.items[].sku` or `headers["a.b"]`'
        raise Mistake("bad-path", f"names {quote(name)}, which is not a path", hint)
    if len(steps) > EXPRESSION_DEPTH:
        raise Mistake("too-deep", f"names a path past the limit of {EXPRESSION_DEPTH} steps")
    return tuple(steps)


def join_keys(keys: Keys) -> str:
    return "".join("[]" if key is None else render_key(key) for key in keys).removeprefix(".")


def _holders(keys: Keys) -> Iterator[tuple[Keys, Kind]]:
    """Each proper prefix of a path, and what it must be for the path to exist."""
    for length, key in enumerate(keys):
        yield keys[:length], Kind.LIST if key is None else Kind.OBJECT


class Inputs:
    def __init__(self, *, strict: bool) -> None:
        self.strict = strict  # the file has `inputs`, so that no other path may be read
        self.declared: dict[Keys, Input] = {}
        self._defaulted: set[Keys] = set()  # lists and objects whose default has parts
        self._holders: dict[Keys, Kind] = {(): Kind.OBJECT}
        self._read: dict[Keys, None] = {}
        self._uses: defaultdict[Keys, set[Kind]] = defaultdict(set)
        self._inferred: dict[Keys, Kind] = {}

    def declare(self, declared: Input) -> None:
        if declared.keys in self.declared:
            raise Mistake("duplicate-input", "is declared twice")
        for keys, kind in (*_holders(declared.keys), (declared.keys, declared.kind)):
            other = self.declared[keys].kind if keys in self.declared else self._holders.get(keys)
            if other not in (None, kind):
                predicate = f"makes {quote(join_keys(keys))} {a(kind)}, but another input makes it "
                raise Mistake("type-mismatch", predicate + a(other))
        self.declared[declared.keys] = declared
        self._holders.update(_holders(declared.keys))
        if (
            declared.kind in (Kind.LIST, Kind.OBJECT)
            and declared.default
            and declared.default.value
        ):
            self._defaulted.add(declared.keys)

    def read(self, keys: Keys) -> Kind:
        """The kind at a path that a rule reads, or ANY if that is not known yet."""
        if keys not in self._read:
            if self.strict:
                self._check_declared(keys)
            self._read[keys] = None
            for holder, holder_kind in _holders(keys):
                self._uses[holder].add(holder_kind)
        if declared := self.declared.get(keys):
            return declared.kind
        return self._holders.get(keys) or self._inferred.get(keys, Kind.ANY)

    def steps_beneath_default(self, keys: Keys) -> int:
        """How far a path lies inside the nearest list or object that has a default, if one has."""
        lengths = range(1, len(keys)) if self._defaulted else ()
        return next((length for length in lengths if keys[:-length] in self._defaulted), 0)

    def element(self, keys: Keys) -> Input | None:
        """The declaration of each element of a list, which counts as reading it."""
        if declared := self.declared.get((*keys, None)):
            self.read(declared.keys)
        return declared

    def use(self, keys: Keys, kind: Kind) -> None:
        self._uses[keys].add(kind)

    def infer(self) -> set[Keys]:
        """Settle each path whose uses so far agree, and return the newly settled ones."""
        agreed = self._agreed()
        settled = agreed.keys() - self._inferred.keys()
        self._inferred.update({keys: agreed[keys] for keys in settled})
        return settled

    def all(self) -> dict[str, Input]:
        if self.strict:
            return {declared.name: declared for declared in self.declared.values()}
        kinds = self._agreed()
        found = (Input(join_keys(each), each, kinds.get(each, Kind.ANY)) for each in self._read)
        return {each.name: each for each in found if each.keys}

    def unread(self) -> Iterable[Input]:
        """Reading an object reads all that it holds. So does a list, unless it is looped over."""
        entered = {holder for keys in self._read for holder, _ in _holders(keys)}
        whole = {keys for keys in self._read if (*keys, None) not in entered}
        for keys, declared in self.declared.items():
            touched = keys in self._read or keys in entered
            if not touched and whole.isdisjoint(holder for holder, _ in _holders(keys)):
                yield declared

    def _agreed(self) -> dict[Keys, Kind]:
        return {keys: next(iter(kinds)) for keys, kinds in self._uses.items() if len(kinds) == 1}

    def _check_declared(self, keys: Keys) -> None:
        if keys in self.declared or keys in self._holders:
            return
        name = quote(join_keys(keys))
        for holder, needed in _holders(keys):
            if holder in self.declared and holder not in self._holders:
                kind = self.declared[holder].kind
                if kind in (needed, Kind.ANY):
                    return
                predicate = f"reads {name}, but {quote(join_keys(holder))} is {a(kind)}"
                raise Mistake("type-mismatch", f"{predicate}, not {a(needed)}")
        names = [each.name for each in self.declared.values()]
        hint = suggest(join_keys(keys), names, "declare it under `inputs`")
        raise Mistake("unknown-input", f"reads {name}, which is not a declared input", hint)
