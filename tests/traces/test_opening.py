import gzip
import os
import stat
from pathlib import Path

import pytest

from tests.traces.records import decision
from turnout.errors import NotFound, SetupError, TurnoutError
from turnout.traces import Recorder, RunFilter, export_lines, open_store, schema, timeline

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("made_empty_first", [False, True])
def test_every_file_is_the_owners_alone_whatever_the_umask(tmp_path, made_empty_first):
    before = os.umask(0)
    try:
        if made_empty_first:
            (tmp_path / "traces.db").touch()
        with open_store(f"sqlite:///{tmp_path}/traces.db") as store:
            recorder = Recorder(store)
            recorder.write([decision()])
            modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()}
            recorder.close()
    finally:
        os.umask(before)
    assert {"traces.db", "traces.db-wal", "traces.db-spool"} <= modes.keys()
    assert set(modes.values()) == {0o600}


def test_a_reader_creates_nothing(url, tmp_path):
    for _ in range(2):
        with pytest.raises(NotFound, match="there is no store"):
            open_store(url, create=False)
    assert not list(tmp_path.iterdir())


def test_a_file_name_is_taken_as_it_is(tmp_path):
    file = tmp_path / "é ?mode=ro#%41" / "traces.db"
    with open_store(f"sqlite:///{file}") as store:
        assert store.append([decision()]) == 1
    assert file.exists()


def test_a_file_that_is_no_store_is_refused_and_left_alone(tmp_path):
    file = tmp_path / "notes.txt"
    file.write_text("some notes\n" * 100)
    for path in (file, file / "below", tmp_path):
        with pytest.raises(SetupError, match="cannot"):
            open_store(f"sqlite:///{path}")
    assert file.read_text() == "some notes\n" * 100


def test_an_older_store_is_migrated_by_a_writer_and_then_refused_by_this_release(url, monkeypatch):
    with open_store(url) as store:
        store.append([record := decision()])
    with monkeypatch.context() as next_release:
        added = ("ALTER TABLE turnout_records ADD COLUMN note {text}",)
        next_release.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, added))
        with pytest.raises(SetupError, match="older Turnout"):
            open_store(url, create=False)
        with open_store(url) as store:
            assert store.run("run") == [record]
            assert store.database.query("SELECT note FROM turnout_records") == [(None,)]
    for create in (True, False):
        with pytest.raises(SetupError, match="newer Turnout"):
            open_store(url, create=create).check()


@pytest.mark.parametrize("release", sorted(file.stem for file in RELEASED.glob("*.jsonl")))
def test_a_store_that_a_release_wrote_is_still_read(tmp_path, release):
    file = tmp_path / "traces.db"
    file.write_bytes(gzip.decompress((RELEASED / f"{release}.db.gz").read_bytes()))
    with open_store(f"sqlite:///{file}") as store:
        exported = b"".join(export_lines(store, RunFilter()))
        assert exported == (RELEASED / f"{release}.jsonl").read_bytes()
        [run] = store.runs(RunFilter(rule="over-cap")).runs
        assert "900 > params.auto_approve_cap" in timeline(store, run.run_id)[-1].explanation
        # The records must still be known as themselves, or a retry would be stored again.
        assert store.append(store.run(run.run_id)) == 0


@pytest.mark.parametrize(
    "url",
    [
        "mysql://ada:hunter2@db/shop",
        "sqlite://hunter2",
        "postgresql://ada:hunter2@/shop?host={folder}",
        "postgresql://ada@/shop?host={folder}&password=hunter2",
        "postgresql://ada:a@hunter2@/shop?host={folder}",
        "postgresql://ada:a/hunter2@/shop?host={folder}",
        "postgresql://ada:hunter2%zz@/shop?host={folder}",
    ],
)
def test_no_message_holds_a_urls_password(url, tmp_path):
    with pytest.raises(TurnoutError) as raised:
        open_store(url.format(folder=tmp_path), create=False)
    assert "hunter2" not in str(raised.value)
    assert raised.value.__cause__ is None


def test_a_wrong_password_or_database_is_a_setup_error_and_no_outage(postgres):
    for url in (postgres.url_of("postgres", "ada:hunter2"), postgres.url_of("nothing")):
        with pytest.raises(SetupError, match=r"authentication failed|does not exist"):
            open_store(url).check()
