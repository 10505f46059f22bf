import os
import subprocess
import sys

import pytest

from tests.support.environments import python_in


@pytest.fixture
def output_of(checkout, llm, tmp_path):
    def run(script, python=sys.executable):
        settings = {"TURNOUT_LLM_MODEL": "test", "TURNOUT_LLM_URL": llm.url}
        env = os.environ | settings | {"CREWAI_STORAGE_DIR": str(tmp_path)}
        command = [python, f"examples/python/{script}"]
        return subprocess.check_output(command, cwd=checkout, env=env, text=True).splitlines()

    return run


def test_the_driver_example_refunds_a_small_order_and_holds_a_large_one(output_of):
    assert output_of("support.py") == [
        "intake -> triage -> refund_agent: We have refunded $80.",
        "intake -> human_review: A person will look at this.",
    ]


def test_the_langgraph_example_sends_the_email_only_when_approved(output_of):
    assert output_of("langgraph_agent.py") == [
        "The rules ask for ['approved']",
        "Sent the invoice to billing@example.com.",
        "The rules ask for ['approved']",
        "A person said no.",
    ]


def test_the_crewai_example_refunds_the_order(output_of):
    assert "We have refunded $80." in output_of("crewai_flow.py", python_in("crewai"))
