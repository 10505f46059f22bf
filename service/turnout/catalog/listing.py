"""What a rule set's files ask for, before any version is loaded."""

from pathlib import Path

from msgspec import Struct

from turnout.catalog.folder import Files
from turnout.catalog.release import Release, default_release, parse_release
from turnout.language import Diagnostic, RuleError, digest_of
from turnout.language.files import is_release

_RELEASE = "release"


class VersionFile(Struct, frozen=True):
    path: Path
    source: bytes
    digest: str


class Listing(Struct, frozen=True):
    labels: list[str]  # of every version file, even one that cannot be read
    files: dict[str, VersionFile]
    release: Release | None  # None if it is broken
    errors: list[Diagnostic]


def list_files(folder: Path, files: Files) -> Listing:
    by_stem: dict[str, list[Path]] = {}
    for path in files:
        by_stem.setdefault(_RELEASE if is_release(path) else path.stem, []).append(path)

    errors: list[Diagnostic] = []
    readable: dict[str, VersionFile] = {}
    for stem, (path, *twins) in by_stem.items():
        content = _clash(path, twins[0]) if twins else files[path]
        if isinstance(content, Diagnostic):
            errors.append(content)
        else:
            readable[stem] = VersionFile(path, content, digest_of(content))

    # A broken file still counts as the highest version: a lower one must not go live in silence.
    labels = [stem for stem in by_stem if stem != _RELEASE]
    digests = {label: readable[label].digest if label in readable else "" for label in labels}
    release = None
    try:
        if written := readable.pop(_RELEASE, None):
            release = parse_release(written.source, written.path, digests)
        elif _RELEASE not in by_stem:
            release = default_release(folder, digests)
    except RuleError as error:
        errors += error.diagnostics
    return Listing(labels, readable, release, errors)


def _clash(path: Path, twin: Path) -> Diagnostic:
    message = f"`{path.name}` and `{twin.name}` both claim to be `{path.stem}`"
    return Diagnostic(str(path), 1, 1, "duplicate-version", message, "keep one of them")
