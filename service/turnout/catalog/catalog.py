"""Every rule set that is served, and the way from a request's name and version to its rules."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Generic, NoReturn

from turnout.catalog.archive import Archive
from turnout.catalog.labels import DIGEST_PREFIX
from turnout.catalog.release import Release
from turnout.catalog.shelf import R, Shelf
from turnout.errors import NotFound
from turnout.language.diagnostics import quote, suggest, unknown_name, with_hint

Shelves = Mapping[str, Shelf[R]]


class WouldBlock(Exception):
    """This would take too long for an event loop. Ask again from where it is fine to wait."""


class Catalog(Generic[R]):
    def __init__(self, archive: Archive[R]) -> None:
        self.archive = archive
        # Replaced, never changed: whoever holds it sees the rules of one moment.
        self.shelves: Shelves[R] = {}
        self._swapping = threading.Lock()
        # Of the rule sets that are gone. Pinned runs go on, but what was revoked stays so.
        self._last_releases: dict[str, Release] = {}

    def swap(self, name: str, shelf: Shelf[R] | None) -> None:
        """Serve a new shelf, or none. Runs in flight go on with the versions that it drops."""
        previous, kept = self.shelves.get(name), shelf.pins if shelf else {}
        for router in previous.versions.values() if previous else ():
            if router.ruleset.digest not in kept:
                self.archive.retire(router)
        if previous and not shelf:
            self._last_releases[name] = previous.release
        with self._swapping:
            others = {other: each for other, each in self.shelves.items() if other != name}
            self.shelves = others if shelf is None else others | {name: shelf}

    def find(self, name: str, version: str = "", *, wait: bool = True) -> R:
        """A version to look at, even a revoked one. No version means the live one."""
        return self._locate(self.shelves, name, version, wait)

    def serving(self, shelves: Shelves[R], name: str, version: str, run_id: str, wait: bool) -> R:
        """The version that decides for a run: the one it names, or the live one, or the canary."""
        shelf = shelves.get(name)
        if shelf and (router := shelf.pins.get(version) if version else shelf.for_run(run_id)):
            return router
        router = self._locate(shelves, name, version, wait)
        release = shelf.release if shelf else self._last_release(name, wait)
        if release.revokes(router.ruleset.version, router.ruleset.digest):
            raise NotFound(f"version {quote(version)} of rule set {quote(name)} is revoked")
        return router

    def _last_release(self, name: str, wait: bool) -> Release:
        if name not in self._last_releases:
            if not wait:
                raise WouldBlock
            self._last_releases.setdefault(name, self.archive.last_release(name))
        return self._last_releases[name]

    def _locate(self, shelves: Shelves[R], name: str, version: str, wait: bool) -> R:
        shelf = shelves.get(name) or Shelf()
        router = shelf.get(version)
        if router is None and version.startswith(DIGEST_PREFIX):
            router = self.archive.cached(name, version)
            if router is None and not wait:
                raise WouldBlock
            router = router or self.archive.load(name, version)
        return router or _refuse(shelves, name, version)


def _refuse(shelves: Shelves[R], name: str, version: str) -> NoReturn:
    if name not in shelves:
        raise NotFound(unknown_name("rule set", name, shelves))
    shelf = shelves[name]
    if not version:
        raise NotFound(f"rule set {quote(name)} has no live version: {shelf.errors[0].message}")
    for error in shelf.errors:
        if Path(error.file).stem == version:
            raise NotFound(f"version {quote(version)} was refused: {error.message}")
    hint = "" if version.startswith(DIGEST_PREFIX) else suggest(version, shelf.versions)
    raise NotFound(with_hint(f"rule set {quote(name)} has no version {quote(version)}", hint))
