import asyncio
import os
from contextlib import aclosing, closing, suppress

import psutil
import pytest

from tests.replay.recording import LOWER_CAP, ORDERS, SLOW
from tests.support.server import eventually
from turnout.errors import NotFound, Overloaded, Unavailable
from turnout.language import parse
from turnout.replay import Progress, Replays

CANDIDATE = parse(LOWER_CAP.encode(), name="shop", version="2", file="2.yaml")
SLOWLY = parse(SLOW.encode(), name="shop", version="3", file="3.yaml")


@pytest.fixture
def busy(record):
    return record(ORDERS).slow_orders()


def children():
    """The replays that this test has started."""
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if "turnout.replay.background" in " ".join(child.cmdline()):
                found.append(child)
    return found


async def test_it_gives_progress_and_then_the_same_report(record):
    shop = record(ORDERS).orders([50, 200])

    *progress, report = [event async for event in Replays(shop.store).run(CANDIDATE)]

    assert progress == [Progress(0, 6, 0), Progress(6, 6, 1)]
    assert report == shop.replay(LOWER_CAP)


async def test_it_works_at_the_lowest_priority_and_ends_when_cancelled(busy):
    async with aclosing(Replays(busy.store).run(SLOWLY)) as events:
        await anext(events)
        [child] = children()
        assert child.nice() == 19
        assert os.getsid(child.pid) == os.getsid(0)
        waiting = asyncio.ensure_future(anext(events))
        await asyncio.sleep(0)

        waiting.cancel()

        await asyncio.wait([waiting])
    eventually(lambda: not child.is_running())


def test_too_many_at_once_are_refused_until_one_ends(busy):
    replays = Replays(busy.store)
    with (
        closing(replays.run_blocking(SLOWLY)) as first,
        closing(replays.run_blocking(SLOWLY)) as second,
    ):
        next(first), next(second)
        with pytest.raises(Overloaded):
            next(replays.run_blocking(CANDIDATE))

        first.close()

        assert list(replays.run_blocking(CANDIDATE))[-1].total == 2_000
    eventually(lambda: not children())


def test_a_killed_process_is_an_error_and_no_report(busy):
    events = Replays(busy.store).run_blocking(SLOWLY)
    next(events)
    [child] = children()

    child.kill()

    with pytest.raises(Unavailable, match="ended early"):
        next(events)


def test_an_error_in_the_process_keeps_its_class(tmp_path):
    with pytest.raises(NotFound, match="no store"):
        list(Replays(f"sqlite:///{tmp_path}/absent.db").run_blocking(CANDIDATE))
