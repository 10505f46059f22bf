import os

import pytest

from tests.support.llm import FakeLLM
from tests.support.skips import lacking
from turnout.classify import Classifiers, ClassifierSettings
from turnout.classify.model_files import find_model
from turnout.classify.settings import DEFAULT_LOCAL_MODEL
from turnout.errors import SetupError


@pytest.fixture(autouse=True)
def no_ambient_provider(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "TURNOUT_LLM_")):
            monkeypatch.delenv(name)


@pytest.fixture
def llm():
    with FakeLLM() as fake:
        fake.answer("refund")
        yield fake


@pytest.fixture(scope="session")
def model_files():
    try:
        return find_model(DEFAULT_LOCAL_MODEL)
    except SetupError:
        lacking(f"the model {DEFAULT_LOCAL_MODEL}")


@pytest.fixture
async def start():
    """Builds `Classifiers` from settings, and closes them after the test."""
    started = []

    def build(cache=None, **settings):
        started.append(Classifiers(ClassifierSettings(**settings), cache))
        return started[-1]

    yield build
    for classifiers in started:
        await classifiers.aclose()


@pytest.fixture
def with_llm(start, llm):
    def build(cache=None, **settings):
        url = llm.root if settings.get("llm_provider") == "anthropic" else llm.url
        return start(cache, **{"llm_model": "small", "llm_url": url} | settings)

    return build
