"""Which version decides: order, the release file, the canary and pins."""

import shutil

import pytest

from tests.support.service import BROKEN, cap_of, capped, error_codes, info, request
from turnout import NotFound, RuleError
from turnout.catalog import archive
from turnout.catalog.labels import highest_release


def test_versions_keep_their_spelling_and_sort_as_numbers(folder, serve):
    for cap, label in enumerate(["1.10", "1.1", "1.9"]):
        folder.write(f"{label}.yaml", capped(cap))
    service = serve()
    assert [each.version for each in info(service).versions] == ["1.1", "1.9", "1.10"]
    assert service.decide(request()).version == "1.10"


@pytest.mark.parametrize(
    "draft", ["2.0.0-rc.1", "2.0.0rc1", "2.0.0-1", "2.0.0.dev3", "2.0.0-wip", "2.0.0 copy", "new"]
)
def test_a_draft_is_never_live_by_default(draft):
    assert highest_release(["v1.2", draft, "1.0.0"]) == "v1.2"


def test_a_rule_set_with_only_drafts_serves_by_pin_and_stops_no_other(folder, serve):
    folder.write("1.0.0-rc1.yaml", capped(1))
    service = serve()
    assert cap_of(service, version="1.0.0-rc1") == 1
    with pytest.raises(NotFound, match="no live version: no file is named like a released"):
        service.decide(request())


@pytest.mark.parametrize("file", ["release.yaml", "release.yml", "Release.yaml"])
def test_the_release_file_chooses_the_live_version(folder, serve, file):
    for cap, label in enumerate(["1.1", "1.10", "2.0"]):
        folder.write(f"{label}.yaml", capped(cap))
    folder.write(file, b"\xef\xbb\xbf# chosen by Zo\xc3\xab\r\n\r\nlive: 1.10\r\n")
    assert serve().decide(request()).version == "1.10"


@pytest.fixture
def two_versions(folder):
    return folder.write("1.0.0.yaml", capped(100)), folder.write("1.1.0.yaml", capped(200))


def test_a_rollback_is_a_one_line_edit(folder, serve, two_versions):
    folder.write("release.yaml", "live: 1.1.0")
    service = serve()
    folder.write("release.yaml", "live: 1.0.0\ncanary: null\nrevoked: []")
    folder.reload(service)
    assert cap_of(service) == 100
    assert cap_of(service, version="1.1.0") == 200


def canary_runs(service):
    runs = [request(run_id=f"run-{number}") for number in range(1000)]
    return {each.run_id for each in service.decide_batch(runs) if each.version == "1.1.0"}


def test_a_canary_keeps_its_runs_across_replicas_and_as_it_grows(folder, serve, two_versions):
    shares = {}
    for percent in (0, 10, 50, 100):
        folder.write("release.yaml", f"live: 1.0.0\ncanary: {{version: 1.1.0, percent: {percent}}}")
        shares[percent] = canary_runs(serve())
    assert [len(each) for each in shares.values()] == pytest.approx([0, 100, 500, 1000], rel=0.2)
    assert len(shares[100]) == 1000
    assert shares[10] < shares[50]


def test_the_listing_shows_live_canary_and_revoked(folder, serve, two_versions):
    old = folder.write("0.9.0.yaml", capped(50))
    release = "live: 1.0.0\ncanary: {version: 1.1.0, percent: 2.5}\nrevoked: [0.9.0]"
    folder.write("release.yaml", release)
    listed = info(serve())
    assert (listed.live, listed.digest) == ("1.0.0", two_versions[0])
    assert (listed.canary.version, listed.canary.percent) == ("1.1.0", 2.5)
    assert [each.digest for each in listed.versions if each.revoked] == [old]


@pytest.mark.parametrize(
    ("text", "code", "line", "column"),
    [
        ("", "empty-file", 1, 1),
        ("live: 1.0.1", "unknown-version", 1, 7),
        ("live: 1.1.0\ncanery: {version: 1.0.0, percent: 5}", "unknown-key", 2, 1),
        ("live: 1.1.0\nlive: 1.0.0", "duplicate-key", 2, 1),
        ("live: 1.1.0\ncanary: {version: 9, percent: 5}", "unknown-version", 2, 19),
        ("live: 1.1.0\ncanary: {version: 1.0.0, percent: 150}", "bad-value", 2, 35),
        ("live: 1.1.0\ncanary: {version: 1.0.0, percent: 5%}", "wrong-type", 2, 35),
        ("live: 1.1.0\nrevoked: [1.1.0]", "revoked-version", 1, 7),
        ("live: 1.1.0\nrevoked: ['sha256:3fa9c2']", "bad-digest", 2, 11),
        ("revoked: [1.0.0]", "missing-key", 1, 1),
        ("1.1.0", "wrong-type", 1, 1),
    ],
)
def test_a_broken_release_file_is_located_and_changes_nothing(
    folder, serve, two_versions, text, code, line, column
):
    folder.write("release.yaml", "live: 1.0.0")
    service = serve()
    folder.write("release.yaml", text)
    folder.reload(service)
    (error,) = info(service).errors
    assert (error.code, error.line, error.column) == (code, line, column)
    assert error.file.endswith("release.yaml")
    assert cap_of(service) == 100


def test_a_restart_on_a_broken_release_file_keeps_canary_and_revocations(
    folder, serve, two_versions
):
    folder.write("2.0.0.yaml", capped(300))
    release = "live: 1.0.0\ncanary: {version: 1.1.0, percent: 30}\nrevoked: [2.0.0]"
    folder.write("release.yaml", release)
    before = canary_runs(serve())
    folder.write("release.yaml", "live: [")
    restarted = serve()
    assert canary_runs(restarted) == before
    with pytest.raises(NotFound, match="revoked"):
        cap_of(restarted, version="2.0.0")


def test_a_pinned_run_keeps_its_rules_through_edits_deletion_and_restarts(folder, serve):
    digest = folder.write("1.0.0.yaml", b"\xef\xbb\xbf" + capped(100).encode())
    service = serve()
    folder.write("1.0.0.yaml", capped(200))
    folder.reload(service)
    assert (cap_of(service), cap_of(service, version=digest)) == (200, 100)

    shutil.rmtree(folder.root / "pay")
    decision = serve().decide(request(version=digest))
    assert (decision.output, decision.version, decision.digest) == ({"cap": 100}, "1.0.0", digest)


def test_a_replica_that_lags_serves_a_digest_from_the_one_that_leads(folder, serve):
    folder.write("1.0.0.yaml", capped(100))
    lagging = serve()
    folder.write("1.1.0.yaml", capped(200))
    assert cap_of(lagging, version=serve().decide(request()).digest) == 200


@pytest.mark.parametrize("version", ["sha256:" + "0" * 64, "sha256:", "1.0", "latest"])
def test_a_version_that_cannot_be_found_is_never_another(serve, two_versions, version):
    with pytest.raises(NotFound, match="has no version"):
        cap_of(serve(), version=version)


def test_a_digest_belongs_to_its_own_rule_set(folder, serve, two_versions):
    other = folder.write("1.0.0.yaml", capped(7), name="other")
    with pytest.raises(NotFound):
        cap_of(serve(), version=other)


@pytest.mark.parametrize("on_disk", [True, False])
@pytest.mark.parametrize("revoked_by", ["label", "digest"])
def test_a_revoked_version_decides_for_no_run(folder, serve, two_versions, revoked_by, on_disk):
    digest = two_versions[0]
    service = serve()
    revoked = "1.0.0" if revoked_by == "label" else digest
    folder.write("release.yaml", f"live: 1.1.0\nrevoked: ['{revoked}']")
    if not on_disk:
        folder.remove("1.0.0.yaml")
    folder.reload(service)
    for each in (service, serve()):
        with pytest.raises(NotFound, match="is revoked"):
            cap_of(each, version=digest)
        with pytest.raises(NotFound):
            cap_of(each, version="1.0.0")
        assert each.ruleset("pay", digest).version == "1.0.0"


def test_a_revocation_outlives_its_rule_sets_folder(folder, serve, two_versions):
    folder.write("release.yaml", "live: 1.1.0\nrevoked: [1.0.0]")
    service = serve()
    shutil.rmtree(folder.root / "pay")
    folder.reload(service)
    for each in (service, serve()):
        assert cap_of(each, version=two_versions[1]) == 200
        with pytest.raises(NotFound, match="is revoked"):
            cap_of(each, version=two_versions[0])


def test_a_revoked_version_is_no_fallback_for_a_broken_one(folder, serve):
    folder.write("1.0.0.yaml", capped(100))
    service = serve()
    folder.write("1.1.0.yaml", BROKEN)
    folder.write("release.yaml", "live: 1.1.0\nrevoked: [1.0.0]")
    folder.reload(service)
    with pytest.raises(NotFound, match="no live version"):
        cap_of(service)
    folder.write("release.yaml", "live: [")
    with pytest.raises(RuleError):
        serve()


def test_a_copy_under_a_new_label_is_known_by_the_label_that_serves(folder, serve):
    digest = folder.write("1.0.0.yaml", capped(100))
    folder.write("1.1.0.yaml", capped(100))
    folder.write("release.yaml", "live: 1.0.0")
    assert serve().decide(request(version=digest)).version == "1.0.0"


def test_two_files_with_one_label_are_refused(folder, serve):
    folder.write("1.0.0.yaml", capped(100))
    service = serve()
    folder.write("1.0.0.yml", capped(200))
    folder.reload(service)
    assert (cap_of(service), error_codes(service)) == (100, ["duplicate-version"])


def test_a_version_that_left_the_cache_comes_back_from_the_store(folder, serve, monkeypatch):
    monkeypatch.setattr(archive, "MOST_CACHED", 2)
    digests = [folder.write("1.0.0.yaml", capped(0))]
    service = serve()
    for cap in range(1, 6):
        digests.append(folder.write("1.0.0.yaml", capped(cap)))
        folder.reload(service)
    assert service.catalog.archive.cached("pay", digests[0]) is None
    assert [cap_of(service, version=digest) for digest in digests] == list(range(6))
