"""Versions that have left the folder: where they are kept, and the few that stay compiled."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, Protocol

import msgspec
from msgspec import Struct

from turnout import limits
from turnout.catalog.courtesy import giving_way
from turnout.catalog.release import Release
from turnout.catalog.shelf import R, Shelf, arrange
from turnout.language import RuleSet, parse

MOST_CACHED = 64
# A compiled version takes some tens of times the size of its file.
MOST_CACHED_SOURCE_BYTES = 2 * limits.MIB
# Whatever their size. Runs that are pinned to a large version must not compile it at each step.
FEWEST_CACHED = 2


class Storage(Protocol):
    """Each call may block, and raises Unavailable if it cannot be done now."""

    def keep(self, ruleset: RuleSet) -> None: ...

    def fetch(self, name: str, digest: str) -> tuple[str, bytes] | None:
        """The label that a digest was first seen under, and its file."""

    def set_last_good(self, name: str, text: str) -> None: ...

    def last_good(self, name: str) -> str | None: ...


class _LastGood(Struct):
    release: Release
    digests: dict[str, str]  # of the live version and the canary, by label


class Archive(Generic[R]):
    def __init__(self, storage: Storage, build: Callable[[RuleSet], R]) -> None:
        self.storage = storage
        self._build = build
        self._cache: OrderedDict[tuple[str, str], R] = OrderedDict()
        self._cache_lock = threading.Lock()
        self._build_lock = threading.Lock()
        self._pointers: dict[str, str] = {}

    def cached(self, name: str, digest: str) -> R | None:
        with self._cache_lock:
            if router := self._cache.get((name, digest)):
                self._cache.move_to_end((name, digest))
            return router

    def load(self, name: str, digest: str) -> R | None:
        """Blocks. One at a time, so that a crowd of pinned runs compiles a version once."""
        with self._build_lock:
            if router := self.cached(name, digest):
                return router
            found = self.storage.fetch(name, digest)
            return self.retire(self._compile(name, *found)) if found else None

    def retire(self, router: R) -> R:
        with self._cache_lock:
            self._cache[router.ruleset.name, router.ruleset.digest] = router
            self._cache.move_to_end((router.ruleset.name, router.ruleset.digest))
            while self._is_over_budget():
                self._cache.popitem(last=False)
        return router

    def remember(self, name: str, shelf: Shelf[R]) -> None:
        """Note what serves, for a restart that finds the files broken."""
        serving = (router.ruleset for router in (shelf.live, shelf.canary) if router)
        pointer = _LastGood(shelf.release, {each.version: each.digest for each in serving})
        text = msgspec.json.encode(pointer).decode()
        if text != self._pointers.get(name):
            self.storage.set_last_good(name, text)
            self._pointers[name] = text

    def last_release(self, name: str) -> Release:
        text = self.storage.last_good(name)
        return msgspec.json.decode(text, type=_LastGood).release if text else Release("")

    def recall(self, name: str) -> Shelf[R]:
        text = self.storage.last_good(name)
        if text is None:
            return Shelf()
        pointer = msgspec.json.decode(text, type=_LastGood)
        versions = {}
        for label, digest in pointer.digests.items():
            if found := self.storage.fetch(name, digest):
                versions[label] = self._compile(name, label, found[1])
        return arrange(versions, pointer.release, [], Shelf())

    def _compile(self, name: str, label: str, source: bytes) -> R:
        with giving_way(source):
            return self._build(parse(source, name=name, version=label, file=f"{name}/{label}"))

    def _is_over_budget(self) -> bool:
        size = sum(len(router.ruleset.source) for router in self._cache.values())
        too_large = size > MOST_CACHED_SOURCE_BYTES and len(self._cache) > FEWEST_CACHED
        return too_large or len(self._cache) > MOST_CACHED
