"""Turns a rule set's files into its next shelf, at start and whenever they change."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic

from turnout.catalog.catalog import Catalog
from turnout.catalog.folder import Files, Fingerprint, fingerprint, read_files, survey
from turnout.catalog.gates import CANNOT_VERIFY, Gates
from turnout.catalog.listing import VersionFile, list_files
from turnout.catalog.release import NO_RELEASE
from turnout.catalog.shelf import R, Shelf, arrange
from turnout.errors import SetupError, Unavailable
from turnout.language import Diagnostic, RuleError
from turnout.language.diagnostics import in_file_order

# Nothing is wrong with the rules in these cases, so the other rule sets may start without them.
_TOLERATED_AT_START = {CANNOT_VERIFY, NO_RELEASE}


class Loader(Generic[R]):
    """Rule sets may load side by side, but each on one thread at a time."""

    def __init__(self, root: Path, catalog: Catalog[R], gates: Gates[R]) -> None:
        self.seen: dict[str, Fingerprint] = {}
        self._root = root
        self._catalog = catalog
        self._gates = gates
        # By rule set: the files that were refused, so that each is judged once.
        self._refusals: dict[str, dict[VersionFile, list[Diagnostic]]] = {}
        self.unfinished: dict[str, Files] = {}  # to load again: the store was not there for them

    def load_all(self) -> None:
        """Raises RuleError if a rule set cannot load and has no last good version."""
        self.seen = _survey_at_start(self._root)
        for name, paths in self.seen.items():
            self.load(name, read_files(paths))
        fatal = [
            error
            for shelf in self._catalog.shelves.values()
            if shelf.live is None and {error.code for error in shelf.errors} - _TOLERATED_AT_START
            for error in shelf.errors
        ]
        if fatal:
            raise RuleError(fatal)

    def load(self, name: str, files: Files) -> bool:
        """Whether anything changed. No files means that the rule set is gone."""
        self.unfinished.pop(name, None)
        previous = self._catalog.shelves.get(name)
        if not files:
            self._refusals.pop(name, None)
            self._catalog.swap(name, None)
            return previous is not None
        shelf = self._next_shelf(name, files, previous or Shelf())
        self._catalog.swap(name, shelf)
        if name not in self.unfinished:
            with self._or_later(name, files):
                self._catalog.archive.remember(name, shelf)
        return shelf != previous

    @contextmanager
    def _or_later(self, name: str, files: Files) -> Iterator[None]:
        try:
            yield
        except Unavailable:
            self.unfinished[name] = files

    def _next_shelf(self, name: str, files: Files, previous: Shelf[R]) -> Shelf[R]:
        listing = list_files(self._root / name, files)
        versions: dict[str, R] = {}
        errors = list(listing.errors)
        refused_before, refused = self._refusals.get(name, {}), {}
        for label, file in listing.files.items():
            try:
                if file in refused_before:
                    raise RuleError(refused_before[file])
                versions[label] = self._admit(name, file, previous.versions.get(label))
            except RuleError as error:
                refused[file] = error.diagnostics
                errors += error.diagnostics
            except Unavailable as error:
                self.unfinished[name] = files
                errors.append(Diagnostic(str(file.path), 1, 1, "unavailable", str(error)))
        self._refusals[name] = refused

        if errors and previous.live is None:
            # A last good version that this engine cannot load is as good as none.
            with self._or_later(name, files), suppress(RuleError, SetupError):
                previous = self._catalog.archive.recall(name)
        last_good = {
            label: each for label, each in previous.versions.items() if label in listing.labels
        }
        release = listing.release or previous.release
        return arrange(last_good | versions, release, in_file_order(errors), previous)

    def _admit(self, name: str, file: VersionFile, current: R | None) -> R:
        if current is not None and current.ruleset.digest == file.digest:
            return current
        router = self._gates.admit(file.source, name, file.path.stem, str(file.path))
        self._catalog.archive.storage.keep(router.ruleset)
        return router


def _survey_at_start(root: Path) -> dict[str, Fingerprint]:
    try:
        found = survey(root)
    except OSError as error:
        raise SetupError(
            f"cannot read the rules folder `{root}`: {error.strerror}; `turnout init` makes one"
        ) from None
    if not found and (stray := next(iter(fingerprint(root)), None)):
        raise SetupError(
            f"`{root}` holds `{stray.name}` but no rule set: it should hold a folder for each, "
            f"as in `{root / 'NAME' / '1.0.0.yaml'}`"
        )
    return found
