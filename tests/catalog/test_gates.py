"""What a version must pass to go live, and what serves when it does not."""

import gc
import subprocess
import sys

import pytest

from tests.support.service import BROKEN, cap_of, capped, error_codes, info
from turnout import NotFound, RuleError, SetupError, Unavailable
from turnout.catalog.courtesy import LARGE_FILE_BYTES

FAILS_ITS_TEST = capped(200, "tests: [{name: t, state: {amount: 150}, expect: {node: review}}]")
INVARIANT = "invariants: [{id: big, at: START, when: amount > 150, never: approve}]"


@pytest.mark.parametrize("file", ["1.0.0.yaml", "1.1.0.yaml"])
@pytest.mark.parametrize(
    ("text", "code", "line"), [(BROKEN, "unknown-node", 4), (FAILS_ITS_TEST, "test-failed", 5)]
)
def test_the_last_good_version_serves_until_the_file_is_mended(
    folder, serve, file, text, code, line
):
    folder.write("1.0.0.yaml", capped(100))
    service = serve()
    folder.write(file, text)
    folder.reload(service)
    assert cap_of(service) == 100
    assert [(error.code, error.line) for error in info(service).errors] == [(code, line)]

    folder.write(file, capped(120))
    folder.reload(service)
    assert (cap_of(service), error_codes(service)) == (120, [])


def test_a_restart_serves_the_last_good_version_and_not_a_lower_one(folder, serve):
    folder.write("1.0.0.yaml", capped(100))
    folder.write("1.1.0.yaml", capped(200))
    serve()
    folder.write("1.1.0.yaml", BROKEN)
    for _ in range(2):
        restarted = serve()
        assert (cap_of(restarted), error_codes(restarted)) == (200, ["unknown-node"])


def test_a_fresh_start_on_a_broken_file_fails_with_every_error(folder, serve):
    folder.write("1.0.0.yaml", capped(100))
    folder.write("1.1.0.yaml", BROKEN)
    folder.write("1.0.0.yaml", FAILS_ITS_TEST, name="other")
    with pytest.raises(RuleError) as refusal:
        serve()
    assert [each.code for each in refusal.value.diagnostics] == ["test-failed", "unknown-node"]
    assert "did you mean `review`?" in str(refusal.value)


def test_a_link_to_nowhere_is_a_broken_version_and_not_an_absent_one(folder, serve):
    folder.write("1.0.0.yaml", capped(100))
    (folder.root / "pay" / "1.1.0.yaml").symlink_to("gone.yaml")
    with pytest.raises(RuleError, match="unreadable"):
        serve()


def test_a_broken_version_that_is_not_live_stops_nothing(folder, serve):
    folder.write("1.0.0.yaml", capped(100))
    folder.write("1.1.0.yaml", BROKEN)
    folder.write("release.yaml", "live: 1.0.0\ncanary: {version: 1.1.0, percent: 100}")
    service = serve()
    assert (cap_of(service), info(service).canary) == (100, None)
    with pytest.raises(NotFound, match=r"`1\.1\.0` was refused: .*reveiw"):
        cap_of(service, version="1.1.0")


def test_a_version_goes_live_only_if_its_invariants_hold(folder, serve):
    folder.write("1.0.0.yaml", capped(100, INVARIANT))
    service = serve()
    folder.write("1.1.0.yaml", capped(200, INVARIANT))
    folder.reload(service)
    assert cap_of(service) == 100
    (error,) = info(service).errors
    assert error.line == 5
    assert "`big`" in error.message


def test_without_z3_a_rule_set_with_invariants_is_refused_and_the_others_serve(
    folder, serve, monkeypatch
):
    for name in [name for name in sys.modules if name.startswith("turnout.analysis.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delattr("turnout.analysis.verification", raising=False)
    monkeypatch.setitem(sys.modules, "z3", None)
    folder.write("1.0.0.yaml", capped(50))
    folder.write("1.1.0.yaml", capped(100, INVARIANT))
    folder.write("1.0.0.yaml", capped(7), name="other")
    service = serve()
    assert cap_of(service, ruleset="other") == 7
    assert error_codes(service) == ["cannot-verify"]
    with pytest.raises(NotFound, match="needs the `verify` extra"):
        cap_of(service)


def test_a_service_never_loads_z3_itself(folder):
    folder.write("1.0.0.yaml", capped(100, INVARIANT))
    program = (
        "import sys; from turnout.app import Service, Settings\n"
        "with Service(Settings()) as it: print(it.ruleset('pay').version, 'z3' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], cwd=folder.root.parent)
    assert output == b"1.0.0 False\n"


def test_a_version_waits_until_it_can_be_archived(folder, serve, monkeypatch):
    def full_disk(_):
        raise Unavailable("the disk is full")

    folder.write("1.0.0.yaml", capped(100))
    service = serve()
    folder.write("1.1.0.yaml", capped(200))
    with monkeypatch.context() as fault:
        fault.setattr(service.recorder, "write", full_disk)
        folder.reload(service)
    assert (cap_of(service), error_codes(service)) == (100, ["unavailable"])
    folder.reload(service)
    assert (cap_of(service), error_codes(service)) == (200, [])


def test_a_missing_rules_folder_says_how_to_make_one(serve, tmp_path):
    with pytest.raises(SetupError, match="turnout init"):
        serve(rules=tmp_path / "nowhere")


def test_one_rule_sets_folder_is_not_taken_for_an_empty_root(folder, serve):
    folder.write("1.0.0.yaml", capped(100))
    with pytest.raises(SetupError, match="a folder for each"):
        serve(rules=folder.root / "pay")


def test_a_large_file_loads_and_leaves_the_interpreter_as_it_was(folder, serve):
    before = sys.getswitchinterval(), gc.isenabled()
    padding = "# " + "x" * LARGE_FILE_BYTES
    folder.write("1.0.0.yaml", capped(100, padding))
    folder.write("0.9.0.yaml", BROKEN + padding)
    assert cap_of(serve()) == 100
    assert (sys.getswitchinterval(), gc.isenabled()) == before
