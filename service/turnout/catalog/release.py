"""Which versions of a rule set serve: what `release.yaml` says, or else the highest."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NotRequired

import msgspec
from msgspec import Struct
from pydantic import ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from turnout.catalog.labels import DIGEST_PREFIX, highest_release
from turnout.language import Diagnostic, RuleError
from turnout.language.diagnostics import quote, suggest
from turnout.language.document import Document, Where
from turnout.language.reader import read_document
from turnout.language.validation import validate

NO_RELEASE = "no-release"

_DIGEST = re.compile(f"{DIGEST_PREFIX}[0-9a-f]{{64}}")
_MEANT_AS_DIGEST = re.compile("sha256.*|(?=.*[a-f])[0-9a-f]{12,}", re.IGNORECASE)
_STRICT = ConfigDict(extra="forbid", strict=True)


class Canary(Struct, frozen=True):
    version: str
    percent: float


class Release(Struct, frozen=True):
    live: str
    canary: Canary | None = None
    revoked: tuple[str, ...] = ()

    def revokes(self, label: str, digest: str) -> bool:
        return label in self.revoked or digest in self.revoked


@with_config(_STRICT)
class _CanarySpec(TypedDict):
    version: str
    percent: Annotated[float, Field(ge=0, le=100)]


@with_config(_STRICT)
class _ReleaseSpec(TypedDict):
    live: str
    canary: NotRequired[_CanarySpec | None]
    revoked: NotRequired[list[str]]


def parse_release(content: bytes, file: Path, digests: Mapping[str, str]) -> Release:
    """`digests` has each version file that lies beside it, by label."""
    document = read_document(content, str(file))
    validate(document, _schema())
    document.raise_errors()
    release = msgspec.convert(document.value, Release)

    for index, entry in enumerate(release.revoked):
        # A digest cut short would look like a label, and revoke nothing.
        if (
            entry not in digests
            and _MEANT_AS_DIGEST.fullmatch(entry)
            and not _DIGEST.fullmatch(entry)
        ):
            hint = f"a digest is `{DIGEST_PREFIX}` and 64 lower-case hex digits"
            document.error(("revoked", index), "bad-digest", f"{quote(entry)} is no digest", hint)
    _check_served(document, ("live",), release.live, release, digests)
    if release.canary:
        _check_served(document, ("canary", "version"), release.canary.version, release, digests)
    document.raise_errors()
    return release


def default_release(folder: Path, digests: Mapping[str, str]) -> Release:
    if label := highest_release(digests):
        return Release(label)
    message = "no file is named like a released version, so none is live"
    hint = "name one like `1.0.0.yaml`, or choose it with `live:` in release.yaml"
    raise RuleError([Diagnostic(str(folder), 1, 1, NO_RELEASE, message, hint)])


def _check_served(
    document: Document, where: Where, label: str, release: Release, digests: Mapping[str, str]
) -> None:
    if label not in digests:
        message = f"there is no file for version {quote(label)}"
        document.error(where, "unknown-version", message, suggest(label, digests))
    elif release.revokes(label, digests[label]):
        message = f"version {quote(label)} is revoked, so it cannot serve"
        document.error(where, "revoked-version", message, "choose another version here")


@cache
def _schema() -> TypeAdapter[Any]:
    return TypeAdapter(_ReleaseSpec)
