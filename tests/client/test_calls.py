import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.client.flows import SUPPORT_NODES, decisions, signing, ticket
from turnout import limits
from turnout.client import connect, embed
from turnout.errors import InvalidRequest, LimitExceeded, NotFound


def test_one_decision_is_given_just_as_the_router_made_it(client):
    decision = client.decide("support", ticket("Why?"), node="triage", path=("triage",))
    assert (decision.outcome, decision.text) == ("needs_classification", "Why?")
    explained = client.decide(
        "support", ticket(amount=300), node="intake", version="1.1.0", explain=True
    )
    assert explained.node == "human_review"
    assert "over-cap" in explained.explanation


def test_the_clock_may_be_given(client):
    decision = client.decide("support", {}, now=datetime(2030, 1, 2, tzinfo=UTC))
    assert decisions(client, decision.run_id)[0].now == "2030-01-02T00:00:00Z"


def test_one_bad_item_of_a_batch_fails_alone(client):
    good, unknown = client.decide_batch(
        [
            {"ruleset": "query_router", "state": {"query": "Find it"}},
            {"ruleset": "nothing", "state": {}},
        ]
    )
    assert good.node == "search"
    assert isinstance(unknown, NotFound)


def test_a_text_is_classified_and_then_remembered(client):
    text = f"Where is my money, order {uuid.uuid4()}"
    first, second = (client.classify("support", "intent", text) for _ in range(2))
    assert (first.label, first.status, first.cached, second.cached) == ("refund", "ok", False, True)


def test_runs_are_listed_read_and_replayed(client):
    run = client.start("support")
    run.drive(signing(SUPPORT_NODES), ticket(amount=300))
    assert [each.run_id for each in client.list_runs(ruleset="support", page_size=1).runs] == [
        run.id
    ]
    progress = []
    report = client.replay("support", against="1.1.0", on_progress=progress.append)
    change = next(change for change in report.runs if change.run_id == run.id)
    assert (change.old, change.new, change.new_rule) == ("fulfill", "human_review", "over-cap")
    assert progress[-1].done == report.total


def test_rule_sets_are_listed_described_and_checked(client):
    support = next(info for info in client.list_rule_sets() if info.name == "support")
    assert client.describe_rule_set("support").digest == support.digest
    checked = client.check_rule_set("nodes: {START: nowhere}\nrules: []")
    assert (checked.ok, checked.findings[0].code) == (False, "unknown-node")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda c: c.decide("suport", {}), NotFound, "suport"),
        (lambda c: c.decide("support", {}, version="9"), NotFound, "9"),
        (lambda c: c.decide("support", {}, node="intak"), InvalidRequest, "intak"),
        (lambda c: c.decide("support", [1]), InvalidRequest, "must be an object"),
        (lambda c: c.decide("support", {"a": object()}), InvalidRequest, "`object`"),
        (lambda c: c.decide("support", {}, run_id="\ud800"), InvalidRequest, None),
        (lambda c: c.decide("support", {"a": "x" * limits.REQUEST_BYTES}), LimitExceeded, None),
        (lambda c: c.classify("support", "intent", ""), InvalidRequest, "empty"),
        (lambda c: c.get_run("no-such-run"), NotFound, "no-such-run"),
        (lambda c: c.replay("support", against="9"), NotFound, "9"),
    ],
)
def test_a_refusal_is_the_same_typed_error_everywhere(client, call, error, message):
    with pytest.raises(error, match=message):
        call(client)


def test_threads_share_a_blocking_client(embedded, server):
    def one_run(client):
        run = client.start("support")
        run.drive(signing(SUPPORT_NODES), ticket())
        return len(decisions(client, run.id))

    with connect(server.address, timeout=60) as remote, ThreadPoolExecutor(8) as pool:
        assert set(pool.map(one_run, [embedded, remote] * 16)) == {3}


@pytest.mark.parametrize("opener", [connect, embed])
def test_a_misspelled_option_is_refused(opener):
    with pytest.raises(TypeError, match="ca_file"):
        opener(ca_file="ca.pem")


def test_an_embedded_service_loads_no_grpc(rules, tmp_path):
    program = f"import sys, turnout; turnout.embed({str(rules)!r}).close(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert "grpc" not in loaded.split()
    assert (tmp_path / ".turnout" / "traces.db").exists()


@pytest.mark.parametrize("option", [{"labels": {"intent": None}}, {"run_id": 5}, {"version": 1.0}])
def test_an_argument_of_the_wrong_type_is_named(client, option):
    with pytest.raises(InvalidRequest, match=f"Expected `str`.*{next(iter(option))}"):
        client.decide("support", {}, **option)


def test_a_closed_client_says_so(shipped_rules, tmp_path):
    with embed(shipped_rules, store=f"sqlite:///{tmp_path}/traces.db") as client:
        client.decide("support", {})
    with pytest.raises(InvalidRequest, match="closed"):
        client.decide("support", {})
