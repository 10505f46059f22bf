import shutil

import pytest

from tests.support.callers import Caller
from tests.support.llm import FakeLLM
from tests.support.server import Server

ECHO = """
inputs:
  value: number
  items: {type: list, default: []}
  email: {type: string, sensitive: true, default: ""}
actions:
  notify: {team: string}
nodes: {START: END, work: join, join: END}
rules:
  - {id: spread, at: START, for_each: items, route: work, output: {item: = item}}
  - id: echo
    at: START
    output: {value: = value, email: = email}
    actions: [{name: notify, params: {team: ops}}]
"""


def lay_out_rules(folder, shipped_rules):
    shutil.copytree(shipped_rules / "support", folder / "support")
    (folder / "echo").mkdir()
    (folder / "echo/1.yaml").write_text(ECHO)
    return folder


@pytest.fixture
def rules(tmp_path, shipped_rules):
    return lay_out_rules(tmp_path / "rules", shipped_rules)


@pytest.fixture(scope="package")
def shared_rules(tmp_path_factory, shipped_rules):
    return lay_out_rules(tmp_path_factory.mktemp("rules"), shipped_rules)


@pytest.fixture(scope="package")
def shared_llm():
    with FakeLLM() as llm:
        yield llm


@pytest.fixture
def llm(shared_llm):
    shared_llm.answer("refund")
    yield shared_llm
    shared_llm.answer("refund")


@pytest.fixture(scope="package")
def server(shared_rules, shared_llm):
    """One server for the tests that leave it as they found it."""
    with Server(shared_rules, "--llm-model", "fake", "--llm-url", shared_llm.url) as running:
        yield running
        assert not running.events("call failed")


@pytest.fixture
def caller(server):
    with Caller(server) as connected:
        yield connected
