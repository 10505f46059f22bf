"""The `FILE|NAME` argument of a command, read straight from disk: no store, no watcher."""

from pathlib import Path

from turnout.catalog.folder import fingerprint, is_watched, read_files, survey
from turnout.catalog.listing import list_files
from turnout.errors import InvalidRequest, NotFound
from turnout.language import RuleError, RuleSet, parse, read
from turnout.language.diagnostics import quote, suggest, with_hint
from turnout.language.files import is_release


def resolve(target: str, rules: Path, version: str = "") -> RuleSet:
    """A rule file, or a version of the rule set that has this name in `rules` or this folder.

    `version` is a label or a digest. Without it, the live version.
    """
    path = Path(target)
    is_name = target == path.name
    if is_name and fingerprint(rules / target) and (rules / target).is_dir():
        return _version_in(rules / target, version)
    if is_release(path) and path.is_file():
        return _version_in(path.parent, version)
    if path.is_dir() and fingerprint(path):
        return _version_in(path, version)
    if is_name and not (is_watched(path) or path.is_file()):
        names = survey(rules) if rules.is_dir() else {}
        hint = suggest(target, names) or "give the folder of rule sets as --rules"
        raise NotFound(f"{quote(target)} is no file, and no rule set in {quote(rules)}; {hint}")
    if version:
        raise InvalidRequest(f"{quote(target)} is one version: to choose one, name the rule set")
    return read(path)


def _version_in(folder: Path, version: str) -> RuleSet:
    name = folder.absolute().name
    listing = list_files(folder, read_files(fingerprint(folder)))
    wanted = version or (listing.release.live if listing.release else "")
    for label, file in listing.files.items():
        if wanted in (label, file.digest):
            return parse(file.source, name=name, version=label, file=str(file.path))
    if not wanted or wanted in listing.labels:
        raise RuleError(listing.errors)
    hint = suggest(version, listing.labels)
    raise NotFound(with_hint(f"{quote(folder)} has no version {quote(version)}", hint))
