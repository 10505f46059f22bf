import shutil

import pytest

from tests.support.llm import FakeLLM


@pytest.fixture(scope="package")
def checkout(shipped_rules, tmp_path_factory):
    """A copy to build and run in, so that nothing is generated in the repository."""
    folder = tmp_path_factory.mktemp("checkout")
    built = shutil.ignore_patterns("gen", "node_modules", "target")
    for part in ("examples", "proto", "rules/support", "rules/query_router", "rules/react_agent"):
        shutil.copytree(shipped_rules.parent / part, folder / part, ignore=built)
    return folder


@pytest.fixture(scope="package")
def llm():
    with FakeLLM() as llm:
        llm.answer(lambda text: "refund" if "money" in text else "none_of_these")
        yield llm
