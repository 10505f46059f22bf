import json
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.skips import lacking
from turnout.client import connect

DEMO = [sys.executable, "-m", "turnout", "demo"]


def stations(run):
    return [record["node"] for record in run["records"] if record["kind"] == "step"]


def test_the_demo_routes_reloads_replays_and_can_stay_up(tmp_path):
    # None of the user's own settings may reach the demo.
    env = os.environ | {"TURNOUT_LLM_MODEL": "paid", "TURNOUT_CA": "absent", "TURNOUT_TOKENS": ""}
    command = [*DEMO, "--json", "--keep"]
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE) as demo:
        try:
            events = {}
            while "serving" not in events:
                event = json.loads(demo.stdout.readline())
                events.setdefault(event["event"], []).append(event)
            (serving,) = events["serving"]
            with connect(serving["grpc"]) as client:
                kept = len(client.list_runs().runs)
            page = httpx.get(serving["http"])
        finally:
            demo.terminate()
    assert (demo.returncode, page.status_code, kept) == (0, 200, len(events["run"]))
    assert not Path(serving["rules"]).exists()
    assert not list(tmp_path.iterdir())
    with pytest.raises(httpx.ConnectError):
        httpx.get(serving["http"])

    if any("No model" in note["text"] for note in events["note"]):
        lacking("the embedded model")
    paths = [stations(run) for run in events["run"]]
    assert [path[0] for path in paths[:4]] == ["calculator", "search", "database", "llm_fallback"]
    assert [path[-1] for path in paths[4:9]] == [
        *("human_review", "fulfill", "fulfill", "refund_agent", "complaint_agent")
    ]
    assert events["refusal"][0]["error"]["hint"] == "did you mean `search`?"
    assert [path[0] for path in paths[9:]] == ["llm_fallback", "search"]
    changes = events["replay"][0]["report"]["runs"]
    assert sorted((change["old"], change["new"]) for change in changes) == [
        *(("fulfill", "human_review"), ("triage", "human_review"))
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_without_a_model_the_demo_says_so_once_and_shows_the_fallback(tmp_path, encoding):
    env = os.environ | {"TURNOUT_LOCAL_MODEL": str(tmp_path), "PYTHONIOENCODING": encoding}
    demo = subprocess.run(DEMO, cwd=tmp_path, env=env, capture_output=True, encoding=encoding)
    assert (demo.returncode, demo.stderr) == (0, "")
    assert demo.stdout.count("`local` extra") == 1
    assert "the fallback" in demo.stdout.partition("`local` extra")[2].partition("\n")[2]
    assert "order.amount 900 > params.auto_approve_cap 500" in demo.stdout
    assert "by over-cap" in demo.stdout
