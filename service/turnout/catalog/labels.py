"""The order of version labels: 1.10 is above 1.9, and a draft is below every release."""

from collections.abc import Iterable

from packaging.version import InvalidVersion, Version

DIGEST_PREFIX = "sha256:"


def in_order(labels: Iterable[str]) -> list[str]:
    """Lowest first. Labels that are no version numbers come before those that are."""
    return sorted(labels, key=lambda label: (_number(label) or Version("0.dev0"), label))


def highest_release(labels: Iterable[str]) -> str | None:
    releases = in_order(filter(_is_release, labels))
    return releases[-1] if releases else None


def _is_release(label: str) -> bool:
    number = _number(label)
    # SemVer marks a pre-release with any hyphen, where Python would read `1.0.0-2` as a later one.
    return number is not None and not number.is_prerelease and "-" not in label


def _number(label: str) -> Version | None:
    try:
        return Version(label)
    except InvalidVersion:
        return None
