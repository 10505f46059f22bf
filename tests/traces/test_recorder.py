import asyncio
import multiprocessing
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from tests.traces.records import Rules, decision, eventually, everything
from turnout.errors import InvalidRequest, Unavailable
from turnout.traces import Recorder, new_id, open_store
from turnout.traces.sqlite import LOG_BYTES


@contextmanager
def recording(url, folder, **options):
    with open_store(url) as store, closing(Recorder(store, folder, **options)) as recorder:
        yield recorder


@contextmanager
def locked(file):
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def stopped(postgres):
    postgres.stop(crash=True)
    try:
        yield
    finally:
        postgres.start()


def stored(url):
    with open_store(url) as store:
        records = everything(store)
        assert sum(traffic.count for traffic in store.traffic("shop")) == len(records)
        return records


def program(source, *arguments):
    command = [sys.executable, "-c", source, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


async def test_each_caller_is_answered_after_its_commit_and_a_bad_one_fails_alone(url, tmp_path):
    async def call(record):
        await recorder.commit([record])
        return reader.run(record.run_id)

    records = [decision(f"run-{n}") for n in range(30)]
    records[10] = decision("bad", output={"text": "\ud800"})
    with recording(url, tmp_path) as recorder, open_store(url) as reader:
        answers = await asyncio.gather(*map(call, records), return_exceptions=True)
    assert isinstance(answers.pop(10), InvalidRequest)
    assert answers == [[record] for record in records if record.run_id != "bad"]


async def test_a_caller_that_gives_up_does_not_spoil_the_commit(url, tmp_path):
    with recording(url, tmp_path) as recorder:
        impatient, patient = (recorder.commit([decision(run)]) for run in "ab")
        asyncio.ensure_future(impatient).cancel()
        await patient
    assert len(stored(url)) == 2


async def test_the_event_loop_runs_on_while_the_store_is_locked(sqlite):
    with closing(Recorder(sqlite)) as recorder:
        with locked(sqlite.database.path):
            commit = asyncio.ensure_future(recorder.commit([record := decision()]))
            for _ in range(10):
                await asyncio.sleep(0)
            assert not commit.done()
            await commit
            assert recorder.spool_depth() == 1
        eventually(lambda: recorder.spool_depth() == 0)
    assert sqlite.run("run") == [record]


def test_decisions_spool_while_postgresql_is_down_and_arrive_once(postgres, tmp_path):
    url, records = postgres.new_database(), [decision(f"run-{n:04}") for n in range(2_500)]
    with recording(url, tmp_path) as one, recording(url, tmp_path) as other:
        one.write(records[:10])
        with stopped(postgres):
            one.write(records[5:1_500])
            other.write(records[1_400:])
            assert one.spool_depth() == other.spool_depth() == 2_595
        eventually(lambda: one.spool_depth() == 0)
    assert stored(url) == records


def test_the_spool_outlives_a_restart_during_the_outage(postgres, tmp_path):
    url, version = postgres.new_database(), Rules().archived
    records = [decision("a"), decision("b")]
    with recording(url, tmp_path):
        pass
    with stopped(postgres):
        for record in records:
            with recording(url, tmp_path) as recorder:
                recorder.write([version, record])
                assert recorder.archived("shop", version.digest) == version
    with recording(postgres.new_database(), tmp_path) as of_another_store:
        assert of_another_store.spool_depth() == 0
    with recording(url, tmp_path) as recorder:
        eventually(lambda: recorder.spool_depth() == 0)
        assert recorder.archived("shop", version.digest) == version
    assert stored(url) == records


def test_a_hung_postgresql_is_treated_as_down(postgres, tmp_path):
    url, records = postgres.new_database(), [decision("a"), decision("b")]
    with recording(url, tmp_path) as recorder:
        with postgres.frozen():
            for record in records:
                recorder.write([record])
            assert recorder.spool_depth() == 2
            with pytest.raises(Unavailable):
                recorder.archived("shop", "sha256:00")
        eventually(lambda: recorder.spool_depth() == 0)
    assert stored(url) == records


def test_a_restart_of_postgresql_between_calls_goes_unnoticed(postgres):
    with open_store(postgres.new_database()) as store:
        store.append([record := decision()])
        postgres.stop()
        postgres.start()
        assert store.run("run") == [record]


def test_a_store_that_was_never_reached_is_not_spooled_for(tmp_path):
    with pytest.raises(Unavailable, match="cannot use"):
        Recorder(open_store(f"postgresql:///shop?host={tmp_path}"), tmp_path)
    assert not list(tmp_path.iterdir())


FULL_DISK = """
import resource, sys
from tests.traces.records import decision, eventually
from turnout.errors import Unavailable
from turnout.traces import Recorder, open_store

recorder = Recorder(open_store(sys.argv[1]))
_, unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, unlimited))
try:
    for n in range(1_000):
        recorder.write([decision(f"run-{n:04}")])
        print(f"run-{n:04}")
except Unavailable:
    resource.setrlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
    recorder.write([decision("then")])
    print("then")
    eventually(lambda: recorder.spool_depth() == 0)
"""


def test_a_full_disk_refuses_commits_until_there_is_room(tmp_path):
    url = f"sqlite:///{tmp_path}/traces.db"
    answered = program(FULL_DISK, url).communicate()[0].split()
    assert answered[-1] == "then"
    assert [record.run_id for record in stored(url)] == answered


UNTIL_KILLED = """
import asyncio, os, sys
from tests.traces.records import decision
from turnout.traces import Recorder, new_id, open_store

async def call():
    for _ in range(10_000):
        record = decision(new_id())
        await recorder.commit([record])
        os.write(1, f"{record.run_id}\\n".encode())

async def main():
    await asyncio.gather(*(call() for _ in range(5)))

recorder = Recorder(open_store(sys.argv[1]))
asyncio.run(main())
"""


def test_killing_several_writers_loses_no_answered_decision(tmp_path):
    url = f"sqlite:///{tmp_path}/traces.db"
    writers, answered = [program(UNTIL_KILLED, url) for _ in range(3)], []
    for writer in writers:
        with writer:
            answered += [writer.stdout.readline().strip() for _ in range(500)]
            writer.kill()
            answered += writer.stdout.read().split()
    with recording(url, None) as recorder:
        eventually(lambda: recorder.spool_depth() == 0)
    assert set(answered) <= {record.run_id for record in stored(url)}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_recorder_works_on_both_sides_of_a_fork(url, tmp_path):
    def write():
        for _ in range(50):
            recorder.write([decision(new_id())])

    with recording(url, tmp_path) as recorder:
        write()
        child = multiprocessing.get_context("fork").Process(target=write)
        child.start()
        write()
        child.join()
    assert len(stored(url)) == 150


def test_the_log_does_not_grow_with_the_store(sqlite, tmp_path):
    state = b'{"text": "%s"}' % (b"x" * (LOG_BYTES // 8))
    for _ in range(30):
        sqlite.append([decision(state=state)])
        eventually(lambda: all(t.name != "turnout-checkpoint" for t in threading.enumerate()))
        assert (tmp_path / "traces.db-wal").stat().st_size < 2 * LOG_BYTES


def test_a_retention_removes_only_runs_that_ended_before_it(url, store, tmp_path):
    now = datetime.now(UTC)
    old, going_on = (replace(decision(run), time=now - timedelta(days=2)) for run in "ab")
    kept = [going_on, replace(decision("b"), time=now)]
    store.append([old, *kept])
    with recording(url, tmp_path, retention=timedelta(days=1)):
        eventually(lambda: everything(store) == kept)


def test_masked_values_are_in_no_byte_of_the_store_its_log_or_the_spool(sqlite, tmp_path):
    rules = Rules("nodes: {START: END}\nrules: [{id: r, at: START, output: {echo: = password}}]")
    with closing(Recorder(sqlite)) as recorder:
        recorder.write([rules.record({"password": "hunter2", "seen": "in-the-log"})])
        with locked(sqlite.database.path):
            recorder.write([rules.record({"password": "hunter2", "seen": "in-the-spool"})])
            # By another process: closing a file here would drop SQLite's locks on it.
            written = subprocess.check_output(["cat", *tmp_path.iterdir()])
    assert b"in-the-log" in written
    assert b"in-the-spool" in written
    assert b"hunter2" not in written
    assert rules.answer.output == {"echo": "hunter2"}
