"""The real `turnout serve`, in a process of its own on free ports."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil


def eventually(condition, timeout=60):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(0.05)
    return result


class Server:
    """`with Server(rules, "--workers", 2) as server:` gives `.address` (gRPC) and `.url` (HTTP).

    It runs in `.folder`, a scratch folder that also holds the default store, `.store`.
    After `stop` or `kill`, `start` brings it back on the same ports and store.
    """

    def __init__(self, rules, *flags, store=None, env=None, python=sys.executable):
        self._scratch = tempfile.TemporaryDirectory(prefix="turnout-test-")
        self.folder = Path(self._scratch.name)
        self.store = store or f"sqlite:///{self.folder}/traces.db"
        self.port = self.http_port = 0
        self.process = None
        self._python = python
        self._flags = ["--rules", Path(rules).absolute(), "--store", self.store, *flags]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("TURNOUT_")}
        self._env = inherited | (env or {})
        self._log = self.folder / "server.log"

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        self._scratch.cleanup()

    def start(self):
        ports = ["--port", self.port, "--http-port", self.http_port]
        command = [self._python, "-m", "turnout", "serve", "--json", *ports, *self._flags]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                map(str, command),
                cwd=self.folder,
                env=self._env,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        with self.process.stdout as stdout:
            line = stdout.readline()
        if not line:
            raise ServerFailed(self.process.wait(), self.log)
        ready = json.loads(line)
        self.address, self.url = ready["grpc"], ready["http"]
        self.port, self.http_port = (int(a.rpartition(":")[2]) for a in (self.address, self.url))
        return self

    def stop(self):
        """Send SIGTERM, and return the exit code."""
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()

    def workers(self):
        """The worker processes of a server that has several."""
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if "--multiprocessing-fork" in child.cmdline()]

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def events(self, name):
        """The log entries of one kind so far."""
        entries = (json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{"))
        return [entry for entry in entries if entry["event"] == name]


class ServerFailed(Exception):
    """The server exited before it was ready."""

    def __init__(self, exit_code, log):
        super().__init__(f"exit code {exit_code}\n{log}")
        self.exit_code, self.log = exit_code, log
