"""The watcher, against the ways in which files really change."""

import gc
import multiprocessing
import os
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.llm import FakeLLM
from tests.support.server import eventually
from tests.support.service import cap_of, capped, error_codes, request
from turnout import NotFound, Unavailable
from turnout.app import Observer
from turnout.app.messages import ClassifyRequest
from turnout.classify import ClassifierSettings


class Reloads(Observer):
    def __init__(self):
        self.events = []

    def reloaded(self, ruleset, ok):
        self.events.append((ruleset, ok))


@pytest.fixture
def reloads():
    return Reloads()


@pytest.fixture
def service(folder, serve, reloads):
    folder.write("1.0.0.yaml", capped(100))
    service = serve(reloads, watch=True)
    reloads.events.clear()
    return service


def names(service):
    return [each.name for each in service.list_rule_sets().rulesets]


def becomes(service, cap):
    return eventually(lambda: cap_of(service) == cap)


def let_the_watcher_catch_up(folder, service):
    name = f"marker-{len(names(service))}"
    folder.write("1.0.0.yaml", capped(0), name=name)
    eventually(lambda: name in names(service))


def test_edits_new_versions_and_deletions_are_picked_up(folder, service):
    folder.write("1.0.0.yaml", capped(200))
    assert becomes(service, 200)
    folder.write("1.1.0.yaml", capped(300))
    assert becomes(service, 300)
    folder.remove("1.1.0.yaml")
    assert becomes(service, 200)


def test_a_file_that_is_copied_with_its_mode_and_times_is_picked_up(folder, service, tmp_path):
    (tmp_path / "new.yaml").write_text(capped(200))
    shutil.copy2(tmp_path / "new.yaml", folder.root / "pay" / "1.0.0.yaml")
    assert becomes(service, 200)


@pytest.mark.parametrize("mounted_at", ["the root", "one rule set"])
def test_a_configmap_swapped_three_times_reloads_three_times(folder, serve, reloads, mounted_at):
    whole = mounted_at == "the root"
    mount = folder.root if whole else folder.root / "pay"
    inside = "pay/1.0.0.yaml" if whole else "1.0.0.yaml"

    def swap_in(cap):
        file = mount / f"..2025_{cap}" / inside
        file.parent.mkdir(parents=True)
        file.write_text(capped(cap))
        os.utime(file, (1_700_000_000, 1_700_000_000))
        (mount / "..data_tmp").symlink_to(f"..2025_{cap}")
        (mount / "..data_tmp").rename(mount / "..data")
        shutil.rmtree(mount / f"..2025_{cap - 1}", ignore_errors=True)

    swap_in(100)
    top = inside.partition("/")[0]
    (mount / top).symlink_to(f"..data/{top}")
    service = serve(reloads, watch=True)
    for cap in (101, 102, 103):
        swap_in(cap)
        assert becomes(service, cap)
    assert names(service) == ["pay"]
    let_the_watcher_catch_up(folder, service)
    assert [event for event in reloads.events if event[0] == "pay"] == [("pay", True)] * 4


def test_a_file_truncated_to_nothing_leaves_the_last_good_version(folder, service):
    folder.write("1.0.0.yaml", "")
    assert eventually(lambda: error_codes(service)) == ["empty-file"]
    assert cap_of(service) == 100


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says when a writer closes a file")
@pytest.mark.parametrize("file", ["1.0.0.yaml", "1.1.0.yaml"])
def test_a_valid_first_half_never_serves(folder, service, reloads, file):
    first_half, rule, rest = capped(200).partition("  - {id: over-cap")
    with (folder.root / "pay" / file).open("w") as writer:
        writer.write(first_half)
        writer.flush()
        let_the_watcher_catch_up(folder, service)
        time.sleep(1)
        assert cap_of(service) == 100
        writer.write(rule + rest)
    assert becomes(service, 200)
    let_the_watcher_catch_up(folder, service)
    assert [event for event in reloads.events if event[0] == "pay"] == [("pay", True)]


def test_editor_litter_is_ignored(folder, service, reloads):
    (folder.root / "pay" / ".#1.0.0.yaml").symlink_to("zoe@laptop.4242")
    for name in (
        ".1.0.0.yaml.swp",
        "1.0.0.yaml~",
        "#2.0.0.yaml#",
        "4913",
        "README.md",
        "c\udcf3pia.yaml",
    ):
        folder.write(name, "not rules")
    let_the_watcher_catch_up(folder, service)
    assert (cap_of(service), error_codes(service)) == (100, [])
    assert "pay" not in dict(reloads.events)


def test_an_editor_that_moves_the_file_aside_to_save_it_lets_no_other_version_in(
    folder, serve, reloads
):
    folder.write("1.0.0.yaml", capped(100))
    folder.write("2.0.0.yaml", capped(900))
    folder.write("release.yaml", "live: 1.0.0")
    service = serve(reloads, watch=True)
    release = folder.root / "pay" / "release.yaml"
    release.rename(release.with_suffix(".yaml~"))
    release.write_text("live: 1.0.0  # saved again")
    let_the_watcher_catch_up(folder, service)
    assert [event for event in reloads.events if event[0] == "pay"] == [("pay", True)]


def test_a_renamed_folder_serves_under_its_new_name_only(folder, service):
    pinned = service.decide(request()).digest
    (folder.root / "pay").rename(folder.root / "payments")
    eventually(lambda: names(service) == ["payments"])
    assert cap_of(service, ruleset="payments") == 100
    with pytest.raises(NotFound, match="unknown rule set `pay`"):
        cap_of(service)
    assert cap_of(service, version=pinned) == 100

    folder.write("1.0.0.yaml", capped(200), name="payments")
    eventually(lambda: cap_of(service, ruleset="payments") == 200)


def test_a_root_that_is_replaced_is_followed_and_its_absence_unloads_nothing(folder, service):
    folder.root.rename(folder.root.with_name("old"))
    time.sleep(1)
    assert cap_of(service) == 100
    new = folder.root.with_name("new")
    (new / "pay").mkdir(parents=True)
    (new / "pay" / "1.0.0.yaml").write_text(capped(200))
    folder.root.symlink_to(new)
    assert becomes(service, 200)


def test_a_link_to_a_file_outside_the_root_is_followed(folder, service, tmp_path):
    (tmp_path / "elsewhere.yaml").write_text(capped(200))
    (folder.root / "pay" / "1.1.0.yaml").symlink_to(tmp_path / "elsewhere.yaml")
    assert becomes(service, 200)
    (tmp_path / "elsewhere.yaml").write_text(capped(300))
    assert becomes(service, 300)


def test_a_version_that_could_not_be_archived_is_tried_again(folder, service, monkeypatch):
    def full_disk(_):
        raise Unavailable("the disk is full")

    with monkeypatch.context() as fault:
        fault.setattr(service.recorder, "write", full_disk)
        folder.write("1.1.0.yaml", capped(200))
        eventually(lambda: error_codes(service) == ["unavailable"])
    assert becomes(service, 200)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_still_reloads_and_classifies(folder, serve):
    mood = "classifiers: {mood: {text: message, labels: [calm, angry], fallback: review}}"
    folder.write("1.0.0.yaml", capped(100, mood))

    def work():
        folder.write("1.0.0.yaml", capped(200, mood))
        assert becomes(service, 200)
        asked = ClassifyRequest(ruleset="pay", classifier="mood", text="grr")
        assert service.classify(asked).label == "angry"
        service.close()

    with FakeLLM() as llm:
        llm.answer("angry")
        service = serve(watch=True, classifier=ClassifierSettings(llm_model="m", llm_url=llm.url))
        worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
        worker.start()
        worker.join(120)
    assert worker.exitcode == 0


def test_closing_leaves_no_thread_behind(folder, serve):
    before = set(threading.enumerate())
    serve(watch=True).close()
    assert eventually(lambda: set(threading.enumerate()) <= before)


def test_a_thousand_reloads_under_load_fail_no_decision_and_keep_memory_flat(folder, serve):
    caps = {folder.write("1.0.0.yaml", capped(0)): 0}
    service = serve()
    done, faults, seen = threading.Event(), [], set()

    def load():
        while not done.wait(0.001):
            batch = service.decide_batch([request()] * 5)
            batch.append(service.decide(request(version=batch[0].digest)))
            cap = caps[batch[0].digest]
            expected = (batch[0].digest, {"cap": cap}, "review" if cap < 300 else "approve")
            faults.extend(d for d in batch if (d.digest, d.output, d.node) != expected)
            seen.add(cap)

    with ThreadPoolExecutor(2) as pool:
        loaders = [pool.submit(load) for _ in range(2)]
        blocks = []
        try:
            for cap in range(1, 1001):
                caps[folder.write("1.0.0.yaml", capped(cap))] = cap
                folder.reload(service)
                if cap in (300, 1000):
                    gc.collect()
                    blocks.append(sys.getallocatedblocks())
        finally:
            done.set()
        for each in loaders:
            each.result()
    assert not faults
    assert len(seen) > 50
    assert cap_of(service) == 1000
    # A version that stayed would hold hundreds of blocks. This test's own notes hold a few.
    assert (blocks[1] - blocks[0]) / 700 < 20


def test_a_rollback_does_not_wait_for_another_rule_sets_proof(folder, service, monkeypatch):
    proving, proved = threading.Event(), threading.Event()

    def slow_proof(_):
        proving.set()
        proved.wait()
        return []

    folder.write("1.1.0.yaml", capped(200))
    eventually(lambda: cap_of(service) == 200)
    monkeypatch.setattr(service.rules.gates, "_prove", slow_proof)
    invariant = "invariants: [{id: big, at: START, when: amount > 9, never: approve}]"
    try:
        folder.write("1.0.0.yaml", capped(1, invariant), name="other")
        eventually(proving.is_set)
        folder.write("1.0.0.yaml", capped(2), name="other")
        folder.write("release.yaml", "live: 1.0.0")
        eventually(lambda: cap_of(service) == 100)
    finally:
        proved.set()
    eventually(lambda: "other" in names(service) and cap_of(service, ruleset="other") == 2)
