import pytest

from tests.support.postgres import Postgres
from turnout.traces import open_store


@pytest.fixture(scope="package")
def postgres():
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/traces.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def store(url):
    with open_store(url) as opened:
        yield opened


@pytest.fixture
def sqlite(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/traces.db") as opened:
        yield opened
