"""Finding rule files, and loading one."""

import gc
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from os.path import abspath
from pathlib import Path

from turnout.errors import NotFound
from turnout.language.model import RuleSet
from turnout.limits import RULE_FILE_BYTES

SUFFIXES = (".yaml", ".yml", ".json")
RELEASE = "release"


def digest_of(source: bytes) -> str:
    return f"sha256:{hashlib.sha256(source).hexdigest()}"


def parse(
    source: bytes, *, name: str = "rules", version: str = "0", file: str = "<rules>"
) -> RuleSet:
    """Check a rule file's bytes. Raises RuleError with everything that is wrong in them."""
    from turnout.language.loader import load  # pydantic and YAML, which a remote client never needs

    with collector_paused():
        return load(source, name=name, version=version, digest=digest_of(source), file=file)


def read(path: str | PathLike[str]) -> RuleSet:
    """Load a file. Its folder names the rule set, and its stem the version."""
    path = Path(path)
    name = Path(abspath(path)).parent.name  # noqa: PTH100 (resolving would follow links)
    return parse(read_bytes(path), name=name, version=path.stem, file=str(path))


def read_bytes(path: Path) -> bytes:
    """At most one byte past the limit, which is enough for `parse` to refuse the file."""
    try:
        with path.open("rb") as file:
            return file.read(RULE_FILE_BYTES + 1)
    except OSError as error:
        raise NotFound(f"cannot read `{path}`: {error.strerror}") from error


def is_litter(path: Path) -> bool:
    """Hidden names cover editors' locks and swap files, and a ConfigMap's `..data` folders."""
    return path.name.startswith((".", "#", "~"))


def is_release(path: Path) -> bool:
    return path.stem.lower() == RELEASE


def is_rule_file(path: Path) -> bool:
    """Judged by its name alone."""
    return path.suffix.lower() in SUFFIXES and not is_release(path) and not is_litter(path)


def rule_files(paths: Iterable[str | PathLike[str]]) -> list[Path]:
    """Expand command-line paths: each file that is named, and the rule files under each folder."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise NotFound(f"`{path}` does not exist")
        if not path.is_dir():
            found.extend([] if is_release(path) else [path])
        elif inside := sorted(_files_under(path, frozenset())):
            found.extend(inside)
        else:
            raise NotFound(f"`{path}` holds no rule files ({', '.join(SUFFIXES)})")
    return list(dict.fromkeys(found))


def _files_under(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    """Follows links, as a ConfigMap is made of them, but not round a loop."""
    if (real := folder.resolve()) in ancestors:
        return
    try:
        entries = list(folder.iterdir())
    except OSError as error:
        raise NotFound(f"cannot read `{folder}`: {error.strerror}") from error
    for path in entries:
        if path.is_dir() and not is_litter(path):
            yield from _files_under(path, ancestors | {real})
        elif is_rule_file(path) and path.is_file():
            yield path


@contextmanager
def collector_paused() -> Iterator[None]:
    """Loading makes many objects and no garbage, so collections would only rescan them."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
