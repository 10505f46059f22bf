"""A throw-away PostgreSQL cluster that can be stopped, restarted and frozen."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil
import psycopg

from tests.support.skips import lacking

# The server refuses to run as root.
_OWNER = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}
# It listens only on a socket in its private folder. Any role but `turnout` needs a password.
_ACCESS = "local all turnout trust\nlocal all all scram-sha-256\n"


def _programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb") or lacking("PostgreSQL's `initdb`")
    return Path(initdb).resolve().parent


class Postgres:
    """`with Postgres() as cluster` gives a running cluster, with a database at `cluster.url`."""

    def __init__(self):
        self._programs = _programs()
        self._folder = Path(tempfile.mkdtemp(prefix="turnout-postgres-"))
        self._data = self._folder / "data"
        self._numbers = count(1)
        self._server = None
        self.url = self.url_of("postgres")

    def __enter__(self):
        if _OWNER:
            shutil.chown(self._folder, _OWNER["user"])
        options = ["--username=turnout", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        try:
            assert self._launch("initdb", *options).wait() == 0, self._log()
            (self._data / "pg_hba.conf").write_text(_ACCESS)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(crash=True)
        shutil.rmtree(self._folder)

    def url_of(self, database, user="turnout"):
        return f"postgresql://{user}@/{database}?host={self._folder}"

    def new_database(self):
        name = f"test_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url_of(name)

    def execute(self, sql):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(sql)

    def start(self):
        if self._server is not None:
            return None
        self._server = self._launch("postgres", "-k", self._folder, "-c", "listen_addresses=")
        deadline = time.monotonic() + 120
        while self._server.poll() is None and time.monotonic() < deadline:
            with suppress(psycopg.OperationalError):
                return self.execute("SELECT 1")
            time.sleep(0.05)
        raise AssertionError(self._log())

    def stop(self, crash=False):
        if self._server is not None:
            self._server.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._server.wait()
            self._server = None

    @contextmanager
    def frozen(self):
        """Connections stay open, and nothing answers."""
        server = psutil.Process(self._server.pid)
        server.suspend()
        processes = [server, *server.children()]
        try:
            _signal(processes, signal.SIGSTOP)
            yield
        finally:
            _signal(processes, signal.SIGCONT)

    def _launch(self, program, *options):
        with (self._folder / "log").open("ab") as log:
            command = [self._programs / program, "-D", self._data, *options]
            return subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log, **_OWNER)

    def _log(self):
        return (self._folder / "log").read_text()


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
