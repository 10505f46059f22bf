"""The demo's server: the real `turnout serve`, over a copy of the shipped rules."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from turnout.errors import Unavailable

SHIPPED_RULES = Path(__file__).parent.parent / "demo_rules"


@dataclass
class Stage:
    address: str
    url: str
    rules: Path
    server: "subprocess.Popen[bytes]"

    def wait(self) -> None:
        if self.server.wait():
            raise Unavailable("the demo's server has stopped")


@contextmanager
def staged() -> Iterator[Stage]:
    with TemporaryDirectory(prefix="turnout-demo-") as name:
        folder = Path(name)
        rules = shutil.copytree(SHIPPED_RULES, folder / "rules", copy_function=shutil.copyfile)
        log = folder / "server.log"
        command = [sys.executable, "-m", "turnout", "serve", "--json", "--port=0", "--http-port=0"]
        command += [f"--rules={rules}", f"--store=sqlite:///{folder}/traces.db"]
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                command, env=_environment(), stdout=subprocess.PIPE, stderr=errors
            ) as server,
        ):
            try:
                line = server.stdout and server.stdout.readline()
                if not line:
                    raise Unavailable(f"the demo's server did not start:\n{log.read_text('utf-8')}")
                ready = msgspec.json.decode(line)
                yield Stage(ready["grpc"], ready["http"], rules, server)
            finally:
                server.terminate()


def _environment() -> dict[str, str]:
    """The user's own tokens, spool and paid model have no place in a demo."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("TURNOUT_") or name == "TURNOUT_LOCAL_MODEL"
    }
