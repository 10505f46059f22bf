"""The Python environments that hold other releases of the dependencies."""

import os
from pathlib import Path

from tests.support.skips import lacking

TOOLS = Path(__file__).parents[2] / ".tools"

# Besides its telemetry, which is off for all tests, CrewAI looks for a newer release of itself.
os.environ.update(CREWAI_DISABLE_VERSION_CHECK="true", CREWAI_TRACING_ENABLED="false")


def python_in(environment):
    python = TOOLS / environment / "bin" / "python"
    return python if python.exists() else lacking(f"the environment of .ci/setup-{environment}")
