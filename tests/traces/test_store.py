import pickle
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec import Raw
from msgspec.structs import replace

from tests.traces.records import Rules, at, classification, decision, everything, step
from turnout.engine import Branch, Outcome
from turnout.errors import InvalidRequest, NotFound
from turnout.traces import DecisionRecord, RunFilter, StepRecord, new_id, open_store


def counted(store):
    return sum(traffic.count for traffic in store.traffic("shop"))


def listed(store, limit=50, **wanted):
    run_ids, token = [], ""
    while True:
        page = store.runs(RunFilter(**wanted), limit, token)
        run_ids += [run.run_id for run in page.runs]
        if not (token := page.next_page_token):
            return run_ids


def test_a_run_comes_back_exactly_and_in_order(store):
    run = [
        decision(state=b'{"id": 9007199254740993}', decision_id="z", output={"n": 10**30}),
        classification(classification_id="y"),
        step(seconds=1, input=Raw(b"[1]"), error="boom"),
    ]
    store.append([run[2], *run[:2], decision("another")])
    assert store.run("run") == run
    assert store.last_version("run") == ("shop", "sha256:00")
    assert store.last_version("nothing") is None
    with pytest.raises(NotFound, match="no run `nothing`"):
        store.run("nothing")


def test_odd_ids_and_text_are_stored_apart_and_in_one_order(store):
    ids = ["a\0", "a\1", "a\1\1", "a\1\2", "a", "A", "'; --", "%s ? $1", "😀" * 256, "é"]
    records = [step(each, step_id=each, node=each, error=each) for each in ids]
    store.append(records)
    assert everything(store) == sorted(records, key=lambda record: record.run_id)
    assert [listed(store, node=each) for each in ids] == [[each] for each in ids]


@pytest.mark.parametrize("run_id", ["", "x" * 257, "\ud800"])
def test_a_record_that_could_not_be_read_back_is_refused(sqlite, run_id):
    with pytest.raises(InvalidRequest):
        sqlite.append([decision(run_id)])


def test_a_retry_is_stored_and_counted_once(store):
    first = decision(state=b'{"a": 1, "b": 2}')
    retry = replace(first, time=at(5), state=Raw(b'{"b":2,"a":1}'))
    assert store.append([first, retry]) == 1
    neighbour = decision(seconds=9)
    assert store.append([retry, neighbour]) == 1
    assert (store.run("run"), counted(store)) == ([first, neighbour], 2)


def test_another_request_with_a_used_id_is_kept_too_and_its_retry_is_not(store):
    records = [decision(decision_id="1", seconds=n, state=b'{"n": %d}' % n) for n in range(3)]
    for record in records * 2:
        store.append([record])
    assert (store.run("run"), counted(store)) == (records, 3)


def test_writers_that_race_with_the_same_records_store_each_once(url):
    records = [decision(f"run-{n}", rule=f"rule-{n % 7}") for n in range(300)]

    def write(_):
        with open_store(url) as store:
            return sum(store.append(records[start : start + 30]) for start in range(0, 300, 30))

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(write, range(4))) == 300
    with open_store(url) as store:
        assert (len(everything(store)), counted(store)) == (300, 300)


def test_a_summary_tells_the_way_that_a_run_took(store):
    fan_out = {"outcome": Outcome.FAN_OUT, "branches": [Branch(node, {}) for node in "bbc"]}
    store.append(
        [
            decision(),
            step(seconds=1, error="boom"),
            decision(seconds=2, node="a", next_node="join", **fan_out),
            decision(seconds=3, node="b", next_node="", outcome=Outcome.NEEDS_INPUT),
        ]
    )
    [run] = store.runs(RunFilter()).runs
    assert (run.path, run.outcome, run.decisions) == (["a", "b", "c"], "needs_input", 3)
    assert (run.started_at, run.updated_at, run.failed) == (at(0), at(3), True)


@pytest.fixture
def mixed(store):
    chance = random.Random(1)
    records = [
        decision(
            f"run-{chance.randrange(60):02}",
            chance.randrange(100),
            ruleset=chance.choice(["shop", "shop", "bank"]),
            node=chance.choice(["a", "ab", "c"]),
            next_node=chance.choice(["c", "d"]),
            fired=chance.sample(["r", "rr", "R", "s"], chance.randrange(3)),
            outcome=chance.choice([Outcome.ROUTED] * 5 + [Outcome.NEEDS_INPUT]),
        )
        for _ in range(200)
    ]
    store.append(records)
    return sorted(records, key=lambda record: record.time)


def test_filters_and_pages_agree_with_a_plain_search(store, mixed):
    for wanted, test in [
        ({}, lambda r: True),
        ({"ruleset": "bank"}, lambda r: r.ruleset == "bank"),
        ({"node": "a"}, lambda r: r.node == "a"),
        ({"node": "d", "rule": "r"}, lambda r: r.next_node == "d" and "r" in r.fired),
        ({"outcome": "needs_input"}, lambda r: r.outcome == "needs_input"),
        ({"since": at(20), "until": at(30)}, lambda r: at(20) <= r.time < at(30)),
        ({"run_prefix": "run-1"}, lambda r: r.run_id.startswith("run-1")),
    ]:
        oldest_first = list(dict.fromkeys(record.run_id for record in mixed if test(record)))
        assert listed(store, 7, **wanted) == oldest_first[::-1], wanted
        whole_runs = [record for record in mixed if record.run_id in oldest_first]
        whole_runs.sort(key=lambda record: record.run_id)
        assert list(store.records(RunFilter(**wanted))) == whole_runs, wanted


def test_a_prefix_that_many_records_share_finds_the_same_runs(sqlite):
    sqlite.append([decision(f"a-{n // 1000}", n) for n in range(6_000)] + [decision("b", 9_000)])
    assert listed(sqlite, 4, run_prefix="a-") == [f"a-{n}" for n in range(5, -1, -1)]


def test_a_run_that_goes_on_does_not_move_between_pages(store):
    store.append([decision(f"run-{n}", n) for n in range(4)])
    first = store.runs(RunFilter(), 2)
    store.append([decision("run-0", 10), decision("run-3", 11)])
    second = store.runs(RunFilter(), 2, first.next_page_token)
    assert [run.run_id[-1] for run in first.runs + second.runs] == list("3210")


@pytest.mark.parametrize(("limit", "token"), [(0, ""), (1001, ""), (5, "x"), (5, "9" * 30 + ".1")])
def test_a_bad_page_is_refused(sqlite, limit, token):
    with pytest.raises(InvalidRequest):
        sqlite.runs(RunFilter(), limit, token)


def test_prune_removes_whole_runs_and_keeps_the_counts_exact(store, mixed):
    going_on = {record.run_id for record in mixed if record.time >= at(70)}
    assert store.prune(at(70)) == len({record.run_id for record in mixed} - going_on) > 0
    kept = [record for record in mixed if record.run_id in going_on]
    assert everything(store) == sorted(kept, key=lambda record: record.run_id)
    hits = Counter()
    for traffic in store.traffic("shop"):
        hits[traffic.fork.node, traffic.fork.fired] += traffic.count
    assert hits == Counter((r.node, tuple(r.fired)) for r in kept if r.ruleset == "shop")


def test_prune_gets_past_many_old_records_of_runs_that_go_on(sqlite):
    sqlite.append([decision(f"a-{n}", seconds) for n in range(1_200) for seconds in (0, 9)])
    sqlite.append([decision(f"b-{n}") for n in range(1_200)])
    assert (sqlite.prune(at(5)), counted(sqlite)) == (1_200, 2_400)


@pytest.mark.parametrize("size", [1, 20, 1_000])
def test_partitions_hold_whole_runs_and_a_snapshot_of_them(store, mixed, size):
    others = [classification("run-07", 50.5), step("run-07", 51)]
    store.append(others)
    partitions = pickle.loads(pickle.dumps(store.partitions("shop", at(10), size=size)))
    store.append([decision("run-07", 500)])
    expected = [
        record
        for record in sorted(mixed + others, key=lambda record: (record.run_id, record.time))
        if record.ruleset == "shop" and record.time >= at(10) and type(record) is not StepRecord
    ]
    parts = [list(store.scan(partition)) for partition in partitions]
    assert [record for part in parts for record in part] == expected
    runs = [run_id for part in parts for run_id in {record.run_id for record in part}]
    assert len(runs) == len(set(runs))
    assert sum(p.count for p in partitions) == sum(type(r) is DecisionRecord for r in expected)
    assert (len(partitions) > 1) == (size < 1_000)


def test_a_scan_that_is_abandoned_leaves_the_store_usable(store):
    store.append([decision(f"run-{n}") for n in range(500)])
    scan = store.scan(*store.partitions("shop"))
    next(scan)
    del scan
    assert store.append([decision()]) == 1


def test_an_empty_store_has_nothing_to_show(store):
    assert store.partitions("shop") == store.traffic("shop") == listed(store) == []
    assert store.prune(at(0)) == 0


def test_the_archive_keeps_each_version_once_and_outlives_pruning(store):
    version = Rules("\ufeffnodes: {START: END}\r\nrules: [] # é").archived
    store.append([version, version, replace(version, version="1.1")])
    store.prune(at(10**9))
    assert store.archived("shop", version.digest) == version
    assert store.archived("bank", version.digest) is None
    assert store.archived_versions("shop") == [("1.0.0", version.digest), ("1.1", version.digest)]


def test_the_last_good_release_is_the_latest_and_a_cached_answer_the_first(store):
    assert store.last_good("shop") is store.cached_answer("key") is None
    for value in ("first", "second"):
        store.set_last_good("shop", value)
        assert store.cache_answer("key", value) == "first"
    assert (store.last_good("shop"), store.cached_answer("key")) == ("second", "first")


def test_ids_are_distinct_and_sort_by_time():
    ids = [new_id() for _ in range(10_000)]
    assert sorted(set(ids)) == ids
    assert {len(each) for each in ids} == {32}
