import random
import socket

import pytest
from distributed import LocalCluster

from tests.replay.recording import LOWER_CAP, ORDERS
from tests.support.postgres import Postgres
from turnout.errors import Unavailable
from turnout.replay import Progress, replay, runner
from turnout.replay.partition import WINDOW
from turnout.replay.tally import LISTED_RUNS

CANDIDATE = LOWER_CAP.replace("fulfill: END", "fulfill: review")
AMOUNTS = random.Random(1).choices(range(600), k=1_500)
ON_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
CHANGED_RUNS = sum(amount <= 500 for amount in AMOUNTS)


def test_any_split_over_any_number_of_processes_gives_one_report(record):
    shop = record(ORDERS).orders(AMOUNTS, run="run-{}")

    whole = shop.replay(CANDIDATE, workers=1)

    assert (whole.total, whole.total_runs, whole.changed_runs) == (4_500, 1_500, CHANGED_RUNS)
    assert whole.hypothetical == sum(100 < amount <= 500 for amount in AMOUNTS)
    assert shop.replay(CANDIDATE, workers=1, partition_size=100) == whole
    assert shop.replay(CANDIDATE, workers=2, partition_size=701) == whole


def test_a_dask_cluster_on_postgresql_gives_the_same_report(record):
    with (
        Postgres() as database,
        LocalCluster(n_workers=2, threads_per_worker=2, **ON_LOOPBACK) as cluster,
    ):
        shop = record(ORDERS, store=database.url).orders(AMOUNTS)
        local = shop.replay(CANDIDATE, workers=1)

        spread = shop.replay(CANDIDATE, scheduler=cluster.scheduler_address, partition_size=200)

        assert spread == local
        assert spread.changed_runs == CHANGED_RUNS
        with cluster.get_client() as client:
            executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert sum(executed.values()) >= 4_500 // 200


def test_a_scheduler_that_does_not_answer_is_named(record, monkeypatch):
    monkeypatch.setattr(runner, "SCHEDULER_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as silent, pytest.raises(Unavailable, match="cannot reach a Dask"):
        silent.bind(("127.0.0.1", 0))
        record(ORDERS).orders([1]).replay(ORDERS, scheduler=f"127.0.0.1:{silent.getsockname()[1]}")


def test_the_report_lists_the_first_changed_runs_and_the_callback_gets_them_all(record):
    shop, divergences = record(ORDERS).orders(AMOUNTS), []

    report = shop.replay(CANDIDATE, workers=1, on_divergence=divergences.append)

    assert len({each.run_id for each in divergences}) == len(divergences) == CHANGED_RUNS
    assert CHANGED_RUNS > LISTED_RUNS
    assert report.runs == divergences[:LISTED_RUNS]


def test_a_run_longer_than_the_window_is_one_run_with_one_divergence(record):
    report = record(ORDERS).orders([200] * WINDOW, run="endless").replay(LOWER_CAP)
    assert (report.changed, report.total_runs, report.changed_runs) == (WINDOW, 1, 1)


def test_progress_runs_to_the_total_and_later_decisions_are_left_out(record):
    shop = record(ORDERS).orders([200] * 100)
    events = replay(shop.job(LOWER_CAP), workers=1, partition_size=60)
    assert next(events) == Progress(0, 300, 0)
    shop.orders([200], run="later")

    *progress, report = events

    assert len(progress) > 1
    assert (progress[-1], report.total) == (Progress(300, 300, 100), 300)
