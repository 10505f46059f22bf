"""A real service over a scratch folder of small rule sets."""

import json
from contextlib import ExitStack

import pytest

from turnout.app import Service, Settings
from turnout.app.messages import DecideRequest
from turnout.catalog.folder import fingerprint, read_files
from turnout.language import digest_of


def capped(cap, extra=""):
    """A rule set that says which cap it has, so that a decision gives its version away."""
    return f"""\
nodes: {{START: approve, approve: END, review: END}}
rules:
  - {{id: tell-cap, at: START, output: {{cap: {cap}}}}}
  - {{id: over-cap, at: START, when: amount > {cap}, route: review}}
{extra}"""


BROKEN = capped(1).replace("route: review", "route: reveiw")


def request(state=None, ruleset="pay", **fields):
    state = {"amount": 300} if state is None else state
    return DecideRequest(ruleset=ruleset, state_json=json.dumps(state), **fields)


def cap_of(service, **fields):
    return service.decide(request(**fields)).output["cap"]


def info(service, name="pay"):
    return next(each for each in service.list_rule_sets().rulesets if each.name == name)


def error_codes(service, name="pay"):
    return [error.code for error in info(service, name).errors]


class Folder:
    def __init__(self, root):
        self.root = root
        root.mkdir()

    def write(self, file, text, name="pay"):
        """Returns the digest."""
        (self.root / name).mkdir(exist_ok=True)
        content = text if isinstance(text, bytes) else text.encode()
        (self.root / name / file).write_bytes(content)
        return digest_of(content)

    def remove(self, file, name="pay"):
        (self.root / name / file).unlink()

    def reload(self, service, name="pay"):
        """What the watcher would do, without the wait."""
        service.rules.reload(name, read_files(fingerprint(self.root / name)))


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "rules")


@pytest.fixture
def serve(folder, tmp_path):
    """Starts services that share one store, as restarts and replicas do. None watches unasked."""
    with ExitStack() as running:

        def start(observer=None, **settings):
            store = f"sqlite:///{tmp_path}/traces.db"
            settings = {"rules": folder.root, "store": store, "watch": False} | settings
            return running.enter_context(Service(Settings(**settings), observer))

        yield start
