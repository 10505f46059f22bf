"""The example workflow: linted, and its shell steps run in a real repository."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import turnout
from tests.support.skips import program

WORKFLOW = Path(__file__).parents[2] / "examples" / "ci" / "rules.yml"


class PullRequest:
    def __init__(self, folder, shipped_rules):
        self.folder, self.temp = folder / "a repository", folder / "temp"
        self.support = self.folder / "rules" / "support"
        shutil.copytree(shipped_rules / "support", self.support)
        self.temp.mkdir()
        self._git("init")
        self._commit()

    def run(self):
        """The name of the step that failed, if one did, and the job's summary."""
        base = self._git("rev-parse", "HEAD")
        self._commit()
        workflow, summary = yaml.safe_load(WORKFLOW.read_text()), self.temp / "summary.md"
        summary.touch()
        env = os.environ | workflow["env"]
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
        env.update(BASE=base, RUNNER_TEMP=str(self.temp), GITHUB_STEP_SUMMARY=str(summary))
        for step in workflow["jobs"]["rules"]["steps"]:
            skipped = "if" in step and not (self.folder / env["TRACES"]).exists()
            if "run" in step and not skipped and not step["name"].startswith("Install"):
                shell = ["bash", "-eo", "pipefail", "-c", step["run"]]
                if subprocess.run(shell, cwd=self.folder, env=env, check=False).returncode:
                    return step["name"], summary.read_text()
        return None, summary.read_text()

    def record(self, amount):
        store = f"sqlite:///{self.temp}/traces.db"
        with turnout.embed(self.folder / "rules", store=store) as client:
            client.decide("support", {"order": {"status": "paid", "amount": amount}}, node="intake")
        export = [sys.executable, "-m", "turnout", "traces", "export", "--store", store]
        (self.folder / "traces.jsonl").write_bytes(subprocess.check_output(export))

    def _commit(self):
        self._git("add", ".")
        self._git("-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Edit")

    def _git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.folder, text=True).strip()


@pytest.fixture
def pull_request(tmp_path, shipped_rules):
    return PullRequest(tmp_path, shipped_rules)


def test_the_workflow_passes_actionlint():
    linted = subprocess.run([program("actionlint"), WORKFLOW], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_an_edit_is_reported_beside_its_replay(pull_request):
    pull_request.record(amount=80)
    live = pull_request.support / "1.0.0.yaml"
    live.write_text(live.read_text().replace('status == "refunded"', 'status != "paid"'))
    failed, summary = pull_request.run()
    assert failed is None
    assert '"status": "pending"' in summary
    assert "No change in 1 decision" in summary


def test_a_release_that_reroutes_recorded_runs_fails_at_the_replay(pull_request):
    pull_request.record(amount=400)
    (pull_request.support / "release.yaml").write_text("live: 1.1.0\n")
    failed, summary = pull_request.run()
    assert failed == "Replay"
    assert "## Changes to `support` from `1.0.0` to `1.1.0`" in summary
    assert "1 of 1 decision changed" in summary


def test_a_new_rule_set_with_a_dead_rule_fails_at_verify(pull_request):
    new = pull_request.folder / "rules" / "new" / "1.yaml"
    new.parent.mkdir()
    new.write_text("nodes: {START: a, a: END}\nrules: [{at: START, when: 2 < x < 1, route: END}]")
    assert pull_request.run() == ("Verify", "")
