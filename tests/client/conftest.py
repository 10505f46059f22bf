"""One suite for every client: `client` is each of the four in turn."""

import asyncio
import inspect
import shutil
from pathlib import Path

import pytest

from tests.support.llm import FakeLLM
from tests.support.server import Server
from turnout.classify import ClassifierSettings
from turnout.client import AsyncRun, connect, connect_async, embed, embed_async

WORDS = {"money": "refund", "broken": "complaint", "?": "question"}


def label_by_word(text):
    return next((label for word, label in WORDS.items() if word in text), "none_of_these")


class Awaited:
    """An async client or run that a plain test can call: each coroutine runs on one loop."""

    def __init__(self, target, runner):
        self.target, self.runner = target, runner

    def __getattr__(self, name):
        value = getattr(self.target, name)
        return (lambda *a, **k: self._result(value(*a, **k))) if callable(value) else value

    def _result(self, result):
        if inspect.iscoroutine(result):
            return self.runner.run(result)
        return Awaited(result, self.runner) if isinstance(result, AsyncRun) else result


@pytest.fixture(scope="package")
def rules(shipped_rules, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    for name in ("support", "query_router", "research"):
        shutil.copytree(shipped_rules / name, folder / name)
    return shutil.copytree(Path(__file__).parent / "rules", folder, dirs_exist_ok=True)


@pytest.fixture(scope="package")
def shared_llm():
    with FakeLLM() as llm:
        yield llm


@pytest.fixture
def llm(shared_llm):
    shared_llm.answer(label_by_word)
    shared_llm.requests.clear()
    return shared_llm


@pytest.fixture(scope="package")
def server(rules, shared_llm):
    with Server(rules, "--llm-model", "test", "--llm-url", shared_llm.url) as server:
        yield server


@pytest.fixture(scope="package")
def embedding(shared_llm, tmp_path_factory):
    """The options of an embedded service that matches `server`, with a store of its own."""
    return lambda: {
        "store": f"sqlite:///{tmp_path_factory.mktemp('store')}/traces.db",
        "classifier": ClassifierSettings(llm_model="test", llm_url=shared_llm.url),
    }


@pytest.fixture(scope="package")
def shared_embedded(rules, embedding):
    with embed(rules, **embedding()) as client:
        yield client


@pytest.fixture
def embedded(shared_embedded, llm):
    return shared_embedded


@pytest.fixture(
    scope="package", params=[embed, embed_async, connect, connect_async], ids=lambda f: f.__name__
)
def shared_client(request, rules, embedding):
    if request.param in (embed, embed_async):
        client = request.param(rules, **embedding())
    else:
        client = request.param(request.getfixturevalue("server").address, timeout=60)
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        if request.param in (embed_async, connect_async):
            client = Awaited(client, runner)
        yield client
        client.close()


@pytest.fixture
def client(shared_client, llm):
    return shared_client
