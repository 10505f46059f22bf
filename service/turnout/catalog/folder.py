"""What is on disk: one folder per rule set, with a file per version and perhaps a release file."""

from collections.abc import Iterable
from pathlib import Path

from turnout.errors import NotFound
from turnout.language import Diagnostic
from turnout.language.files import SUFFIXES, is_litter, read_bytes
from turnout.language.values import is_unicode

# Enough of each file's `stat` to tell that it changed, even at the same size and mtime.
Fingerprint = dict[Path, tuple[int, ...]]
# Each file's bytes, or why they could not be read.
Files = dict[Path, bytes | Diagnostic]


def survey(root: Path) -> dict[str, Fingerprint]:
    """Every rule set. Hidden folders are left out, and so a ConfigMap's `..data` and its copies."""
    folders = sorted(path for path in root.iterdir() if path.is_dir() and _counts(path))
    return {folder.name: found for folder in folders if (found := fingerprint(folder))}


def fingerprint(folder: Path) -> Fingerprint:
    try:
        return {path: _stamp(path) for path in sorted(folder.iterdir()) if is_watched(path)}
    except FileNotFoundError:
        return {}
    except OSError:
        return {folder: ()}  # reading it gives the error: it must not pass for an empty folder


def read_files(paths: Iterable[Path]) -> Files:
    return {path: _read(path) for path in paths}


def is_watched(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and _counts(path)


def _counts(path: Path) -> bool:
    """No request could spell a name that is not UTF-8."""
    return is_unicode(path.name) and not is_litter(path)


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        stat = path.stat()
    except OSError:
        return ()
    return stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _read(path: Path) -> bytes | Diagnostic:
    try:
        return read_bytes(path)
    except NotFound as error:
        return Diagnostic(str(path), 1, 1, "unreadable", str(error))
