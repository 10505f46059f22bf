"""A rule set as `ListRuleSets` shows it."""

from turnout.app.messages import CanaryInfo, RuleSetInfo, VersionInfo
from turnout.catalog.shelf import R, Shelf


def rule_set_info(name: str, shelf: Shelf[R]) -> RuleSetInfo:
    info = RuleSetInfo(name=name, errors=list(shelf.errors))
    for label, router in shelf.versions.items():
        digest = router.ruleset.digest
        revoked = shelf.release.revokes(label, digest)
        info.versions.append(VersionInfo(version=label, digest=digest, revoked=revoked))
    if shelf.live:
        live = shelf.live.ruleset
        info.live, info.digest, info.description = live.version, live.digest, live.description
    if shelf.canary and shelf.release.canary:
        canary, percent = shelf.canary.ruleset, shelf.release.canary.percent
        info.canary = CanaryInfo(version=canary.version, digest=canary.digest, percent=percent)
    return info
