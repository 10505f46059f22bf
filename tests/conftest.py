import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Nothing under test may report home.
os.environ.update(
    CREWAI_DISABLE_TELEMETRY="true",
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGSMITH_TRACING="false",
    ORT_DISABLE_TELEMETRY="1",
)

# A shell's background job ignores SIGINT, and so would the servers that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shipped_rules():
    return Path(__file__).parent.parent / "rules"
