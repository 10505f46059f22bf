"""Turnout as users install it: from a wheel or a git URL, in an environment with nothing else."""

import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.llm import FakeLLM
from tests.support.ports import free_port
from tests.support.postgres import Postgres
from tests.support.server import Server, ServerFailed
from tests.support.skips import lacking, program

ROOT = Path(__file__).parent.parent
SUPPORT = ROOT / "rules/support/1.0.0.yaml"
ORDER = {"order": {"status": "paid", "amount": 900}}


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


class Installation:
    def __init__(self, folder, requirement):
        self.folder, self.python = folder, folder / "venv/bin/python"
        uv("venv", "--python", sys.executable, folder / "venv")
        pins = ROOT / "constraints.txt"
        uv("pip", "install", "--python", self.python, "--constraint", pins, requirement)

    def run(self, command, *arguments):
        """Its exit code and all that it printed, run outside the checkout."""
        done = subprocess.run(
            [self.python.with_name(command), *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": ""},
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout + done.stderr

    def serve(self, *flags, store=None):
        """Start a server and make one decision. Gives the same as `run`."""
        environment = {"PYTHONPATH": ""}
        server = Server(ROOT / "rules", *flags, store=store, env=environment, python=self.python)
        try:
            with server:
                request = {"ruleset": "support", "node": "intake", "state": ORDER}
                return 0, httpx.post(f"{server.url}/v1/decide", json=request).json()["node"]
        except ServerFailed as failure:
            return failure.exit_code, failure.log


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--out-dir", folder, ROOT)  # by way of the sdist
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def bare(tmp_path_factory, wheel):
    return Installation(tmp_path_factory.mktemp("bare"), wheel)


def assert_does_the_main_job(installation):
    code, output = installation.run("turnout", "demo")
    assert code == 0, output
    assert "intake → human_review" in output
    assert installation.serve() == (0, "human_review")


def test_the_wheel_does_the_main_job(bare):
    assert_does_the_main_job(bare)


def test_an_install_from_git_does_the_main_job(tmp_path):
    program("git")
    if not (ROOT / ".git").exists():
        lacking("a git clone")
    assert_does_the_main_job(Installation(tmp_path, f"git+{ROOT.as_uri()}"))


def classify(installation, *flags):
    return installation.run("turnout", "classify", SUPPORT, "intent", "Refund me, please", *flags)


def with_anthropic(installation):
    with FakeLLM() as llm:
        llm.answer("refund")
        flags = ["--llm-provider", "anthropic", "--llm-model", "fake", "--llm-url", llm.root]
        return classify(installation, *flags)


def with_dask(installation):
    """It gets as far as looking for the scheduler, which is absent."""
    script = f"""
from turnout import TurnoutError, Unavailable
from turnout.replay import runner
runner.SCHEDULER_TIMEOUT_SECONDS = 0.1
try:
    runner._cluster("127.0.0.1:{free_port()}").__enter__()
except Unavailable as error:
    print(error)
except TurnoutError as error:
    raise SystemExit(str(error))
"""
    return installation.run("python", "-c", script)


def with_durable(installation):
    return installation.run("turnout", "test", SUPPORT, "--engine", "durable")


def with_langgraph(installation):
    script = "from turnout.client.langgraph import wire; print(wire.__doc__)"
    return installation.run("python", "-c", script)


def with_otel(installation):
    with FakeLLM() as collector:  # any HTTP server will do
        return installation.serve("--otlp-endpoint", collector.root)


def with_postgres(installation):
    with Postgres() as cluster:
        return installation.serve(store=cluster.url)


def with_verify(installation):
    return installation.run("turnout", "verify", ROOT / "rules/react_agent")


# Each extra, a use of it, and what that prints. CrewAI has an environment of its own.
EXTRAS = {
    "anthropic": (with_anthropic, "refund"),
    "dask": (with_dask, "cannot reach a Dask scheduler"),
    "durable": (with_durable, "0 failed"),
    "langgraph": (with_langgraph, "rule set"),
    "local": (classify, "refund"),
    "otel": (with_otel, "human_review"),
    "postgres": (with_postgres, "human_review"),
    "verify": (with_verify, "proved"),
}
if sys.version_info >= (3, 13):
    del EXTRAS["durable"]


@pytest.mark.parametrize("extra", EXTRAS)
def test_a_missing_extra_is_named_and_is_then_enough(bare, wheel, tmp_path, extra):
    use, expected = EXTRAS[extra]
    code, output = use(bare)
    assert code != 0
    assert f"pip install '.[{extra}]'" in output

    code, output = use(Installation(tmp_path, f"{wheel}[{extra}]"))
    assert code == 0, output
    assert expected in output


def test_crewai_is_named_when_it_is_missing(bare):
    assert "pip install '.[crewai]'" in bare.run("python", "-c", "import turnout.client.crewai")[1]
