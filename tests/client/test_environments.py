"""Tests that need other releases of the dependencies, each in an environment of its own."""

import subprocess
from pathlib import Path

from tests.support.environments import python_in

ROOT = Path(__file__).parents[2]


def passes(environment, *tests):
    command = [python_in(environment), "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    print(result.stdout, result.stderr)
    return result.returncode == 0


def test_crewai_flows_are_routed():
    assert passes("crewai", "tests/client/crewai_flows.py")


def test_the_oldest_llm_sdks_classify():
    assert passes("lower-bounds", "tests/classify/test_llm.py")


def test_the_main_job_runs_on_the_lower_bounds():
    names = ("calls", "driver", "langgraph", "demo")
    assert passes("lower-bounds", *(f"tests/client/test_{name}.py" for name in names))
