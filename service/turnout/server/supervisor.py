"""Runs several workers, replaces those that die, and takes them all along when it goes."""

import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from types import FrameType

import structlog
from prometheus_client.multiprocess import mark_process_dead

from turnout.errors import TurnoutError
from turnout.server.logs import configure_logs
from turnout.server.metrics import FOLDER_VARIABLE
from turnout.server.settings import ServerSettings

_RETRY_SECONDS = 1.0

log = structlog.get_logger()


class _Stop(BaseException):
    """Raised by a signal, wherever the supervisor is waiting."""


@dataclass
class _Worker:
    process: BaseProcess
    report: Connection  # brings the settings that it listens with, or why it cannot

    def await_ready(self) -> ServerSettings:
        try:
            with self.report:
                outcome: ServerSettings | TurnoutError = self.report.recv()
        except EOFError:
            raise TurnoutError("a worker died while it was starting") from None
        if isinstance(outcome, TurnoutError):
            raise outcome
        return outcome


def supervise(settings: ServerSettings, on_ready: Callable[[ServerSettings], None]) -> None:
    with tempfile.TemporaryDirectory(prefix="turnout-metrics-") as folder:
        os.environ[FOLDER_VARIABLE] = folder
        try:
            signal.signal(signal.SIGTERM, _stop)
            signal.signal(signal.SIGINT, _stop)
            # One goes ahead, to take the ports, prepare the store and meet any error once.
            workers = [_start(settings, first=True)]
            settings = workers[0].await_ready()
            workers.extend(_start(settings) for _ in range(1, settings.workers))
            for worker in workers[1:]:
                worker.await_ready()
            on_ready(settings)
            while True:
                _replace_the_dead(workers, settings)
        except _Stop:
            pass
        finally:
            running = multiprocessing.active_children()
            for process in running:
                process.terminate()
            for process in running:
                process.join()


def _stop(_: int, __: FrameType | None) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl+C does not wait
    raise _Stop


def _replace_the_dead(workers: list[_Worker], settings: ServerSettings) -> None:
    ended = wait([worker.process.sentinel for worker in workers])
    dead = [worker for worker in workers if worker.process.sentinel in ended]
    for worker in dead:
        worker.process.join()
        log.error("worker died", pid=worker.process.pid, exit_code=worker.process.exitcode)
        mark_process_dead(worker.process.pid)  # type: ignore[no-untyped-call]
        workers[workers.index(worker)] = _start(settings)
    for worker in [worker for worker in workers if not worker.report.closed]:
        try:
            worker.await_ready()
            log.info("worker restarted", pid=worker.process.pid)
        except TurnoutError as error:
            log.error("worker did not start", reason=str(error))
            time.sleep(_RETRY_SECONDS)


def _start(settings: ServerSettings, *, first: bool = False) -> _Worker:
    context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork
    report, reporter = context.Pipe(duplex=False)
    with reporter:
        process = context.Process(target=_work, args=(settings, reporter, first))
        process.start()
    return _Worker(process, report)


def _work(settings: ServerSettings, reporter: Connection, first: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it to the supervisor too
    threading.Thread(target=_die_with_parent, daemon=True).start()
    configure_logs(as_json=settings.json_logs)
    from turnout.server.worker import run_worker

    try:
        run_worker(settings, reporter.send, first=first)
    except TurnoutError as error:
        reporter.send(error)


def _die_with_parent() -> None:
    """At once, so that a new server finds the ports free. What was answered is committed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    shutil.rmtree(os.environ[FOLDER_VARIABLE], ignore_errors=True)
    os._exit(1)
