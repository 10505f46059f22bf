import pytest

from tests.replay.recording import Recording


@pytest.fixture
def record(tmp_path):
    """Starts a real service on a rule file's text."""
    started = []

    def start(source, store=None):
        started.append(Recording(tmp_path, source, store))
        return started[-1]

    yield start
    for recording in started:
        recording.service.close()
