"""One rule set as it is served at one moment. A reload makes a new shelf, and swaps it in."""

from hashlib import blake2b
from typing import Generic, TypeVar

from msgspec import Struct

from turnout.catalog.labels import in_order
from turnout.catalog.release import Release
from turnout.engine import Router
from turnout.language import Diagnostic

R = TypeVar("R", bound=Router)

_SHARES = 1_000_000


class Shelf(Struct, Generic[R], frozen=True):
    versions: dict[str, R] = {}  # by label, lowest first
    release: Release = Release("")  # as in effect, which after an error is not as written
    live: R | None = None
    canary: R | None = None
    pins: dict[str, R] = {}  # the versions that are not revoked, by label and by digest
    errors: tuple[Diagnostic, ...] = ()

    def get(self, version: str) -> R | None:
        """By label or digest, revoked or not. No version means the live one."""
        if not version:
            return self.live
        by_digest = (each for each in self.versions.values() if each.ruleset.digest == version)
        return self.pins.get(version) or self.versions.get(version) or next(by_digest, None)

    def for_run(self, run_id: str) -> R | None:
        """A run's side of the canary depends on its id alone, so all replicas agree on it."""
        if self.canary is None or self.release.canary is None:
            return self.live
        key = f"{self.canary.ruleset.name}/{run_id}".encode()
        share = int.from_bytes(blake2b(key, digest_size=8).digest()) % _SHARES
        return self.canary if share < self.release.canary.percent / 100 * _SHARES else self.live


def arrange(
    versions: dict[str, R], release: Release, errors: list[Diagnostic], previous: Shelf[R]
) -> Shelf[R]:
    """Serve what the release asks for. Where that cannot be, keep to what served before."""

    def usable(*routers: R | None) -> R | None:
        for router in routers:
            if router and not release.revokes(router.ruleset.version, router.ruleset.digest):
                return router
        return None

    def last_good(label: str) -> R | None:
        return usable(versions.get(label), previous.versions.get(label))

    live = last_good(release.live) or last_good(previous.release.live)
    canary = last_good(release.canary.version) if live and release.canary else None
    serving = [router for router in (canary, live) if router]
    versions = versions | {router.ruleset.version: router for router in serving}
    versions = {label: versions[label] for label in in_order(versions)}

    # Two labels may share a digest. It then stands for the one that serves.
    pinnable = [*filter(usable, versions.values()), *serving]
    pins = {pin: each for each in pinnable for pin in (each.ruleset.version, each.ruleset.digest)}
    in_effect = Release(
        live.ruleset.version if live else "", release.canary if canary else None, release.revoked
    )
    return Shelf(versions, in_effect, live, canary, pins, tuple(errors))
