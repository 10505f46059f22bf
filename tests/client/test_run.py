import json
import pickle
import threading
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from pydantic import BaseModel

from tests.client.flows import decisions, hops, steps, ticket
from tests.support.server import eventually
from turnout import limits
from turnout.client import InvalidState, NeedsInput
from turnout.client.answers import with_answers
from turnout.errors import InvalidRequest


def walk(run, state):
    while run.node != "END":
        run.advance(state)
    return run.path


def test_a_run_keeps_its_id_path_and_digest(client):
    run = client.start("support")
    first = run.decide(ticket())
    assert (first.node, first.run_id, run.version) == ("intake", run.id, first.digest)
    assert walk(run, ticket()) == ["intake", "fulfill"]
    recorded = decisions(client, run.id)
    assert [r.path or [] for r in recorded] == [[], ["intake"], ["intake", "fulfill"]]
    assert [r.requested_version for r in recorded] == ["", first.digest, first.digest]


def test_text_is_classified_only_when_the_router_asks(client, llm):
    text = f"I want my money back, ticket {uuid.uuid4().hex}"
    assert walk(client.start("support"), ticket(text, 900)) == ["intake", "human_review"]
    assert not llm.requests
    assert walk(client.start("support"), ticket(text)) == ["intake", "triage", "refund_agent"]
    assert [request.text for request in llm.requests] == [text]


def test_a_label_counts_for_one_fork(client):
    run = client.start("support")
    walk(run, ticket("It is broken"))
    assert [r.labels for r in decisions(client, run.id)][-3:] == [
        {},
        {"intent": "complaint"},
        {},
    ]


def test_a_given_label_spares_the_model(client, llm):
    decision = client.start("support").decide(
        ticket("Hello"), node="triage", labels={"intent": "question"}
    )
    assert (decision.node, llm.requests) == ("faq_agent", [])


@pytest.mark.parametrize(
    "text",
    ["fits no label", " ", "money " * limits.TEXT_CHARACTERS],
    ids=["unsure", "blank", "too long"],
)
def test_text_that_gets_no_label_goes_to_the_fallback(client, text):
    decision = client.start("support").decide(ticket(text), node="triage")
    assert (decision.node, decision.rule, decision.classifier) == ("human_review", "", "intent")


def test_an_answer_counts_for_one_decision_and_leaves_the_state_alone(client):
    state = {"calls": ["a"]}
    run = client.start("approvals")
    run.decide(state)
    assert run.decide(state).missing == ["approved"]
    assert run.decide(state, answers={"approved": True}).node == "tool"
    run.decide(state)
    assert run.decide(state).missing == ["approved"]
    assert (state, run.path, run.node) == ({"calls": ["a"]}, ["agent", "tool"], "agent")


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({"order.amount": 9}, {"order": {"items": [{}], "amount": 9}}),
        ({"order": {"amount": 9}}, {"order": {"items": [{}], "amount": 9}}),
        ({"order.items[0].sku": "a"}, {"order": {"items": [{"sku": "a"}]}}),
        ({"order.items[-1].sku": "a"}, {"order": {"items": [{"sku": "a"}]}}),
        ({'state["x-y"].z': 1}, {"order": {"items": [{}]}, "x-y": {"z": 1}}),
    ],
)
def test_an_answer_is_placed_by_its_path(answers, expected):
    assert with_answers({"order": {"items": [{}]}}, answers) == expected


@pytest.mark.parametrize("path", ["items[5].sku", "not a path!", "items.sku", "state", "f(1)"])
def test_an_answer_without_a_place_is_refused(path):
    with pytest.raises(InvalidRequest, match="no place for an answer"):
        with_answers({"items": []}, {path: 1})


def test_advance_raises_an_error_that_names_what_is_wrong(client):
    with pytest.raises(NeedsInput, match=r"stopped at `intake`: it needs `order\.amount`"):
        client.start("support").advance({"order": {"status": "paid"}}, node="intake")
    with pytest.raises(InvalidState, match=r"`order\.amount`: expected .*number") as stop:
        client.start("support").advance(ticket(amount="900"), node="intake")
    assert "900" not in str(stop.value).partition("stopped")[2]
    assert pickle.loads(pickle.dumps(stop.value)).decision == stop.value.decision


def test_asking_ends_when_the_answers_get_no_further(client):
    asked = []
    with pytest.raises(NeedsInput):
        client.start("approvals").advance({"calls": [1]}, node="agent", ask=asked.append)
    assert [decision.missing for decision in asked] == [["approved"]]


def test_a_saved_position_resumes_the_run(client):
    first = client.start("support")
    first.decide(ticket())
    second = client.resume(json.loads(json.dumps(first.position)))
    walk(second, ticket())
    assert hops(client, first.id) == [
        ("START", "intake"),
        ("intake", "fulfill"),
        ("fulfill", "END"),
    ]


def test_a_run_keeps_its_rules_through_a_reload(client, rules):
    file = rules / f"edited_{uuid.uuid4().hex}" / "1.yaml"
    file.parent.mkdir()
    source = "nodes: {START: a, a: END, b: END, c: END}\nrules: [{id: r, at: a, route: %s}]"

    def live():
        found = [info for info in client.list_rule_sets() if info.name == file.parent.name]
        return found and found[0].digest

    file.write_text(source % "b")
    first = eventually(live)
    pinned = client.start(file.parent.name)
    pinned.decide({})
    file.write_text(source % "c")
    eventually(lambda: live() != first)
    assert walk(pinned, {}) == ["a", "b"]
    assert walk(client.start(file.parent.name), {}) == ["a", "c"]


def test_a_finished_run_decides_no_more(client):
    run = client.start("support")
    walk(run, ticket())
    with pytest.raises(InvalidRequest, match="has reached END"):
        run.decide(ticket())


def test_a_step_joins_the_trace(client):
    run = client.start("support")
    run.decide(ticket())
    began = datetime(2030, 1, 2, tzinfo=UTC)
    run.record_step("intake", input={"api_key": "hunter2"}, output={"n": 2**70}, started_at=began)
    (step,) = steps(client, run.id)
    assert (step.node, step.started_at) == ("intake", "2030-01-02T00:00:00Z")
    assert step.output == {"n": 2**70}
    assert step.input == {"api_key": "[masked]"}


@dataclass
class Order:
    status: str
    amount: int
    placed: datetime


@dataclass
class PlainTicket:
    order: Order
    messages: list


class ModelTicket(BaseModel):
    order: Order
    messages: list


def test_every_shape_of_state_gives_the_same_decision_and_trace(client):
    order = Order("paid", 900, datetime(2030, 1, 2, tzinfo=UTC))
    call = {"name": "refund", "args": {"id": 9007199254740993}, "id": "1"}
    messages = [HumanMessage("héllo"), AIMessage("", tool_calls=[call])]
    shapes = [shape(order=order, messages=messages) for shape in (dict, PlainTicket, ModelTicket)]
    made = [client.decide("support", state, node="intake") for state in shapes]
    assert [(each.node, each.rule) for each in made] == [("human_review", "over-cap")] * 3
    stored = [decisions(client, each.run_id)[0].state for each in made]
    assert stored[0] == stored[1] == stored[2]
    assert stored[0]["order"]["placed"] == "2030-01-02T00:00:00Z"
    assert stored[0]["messages"][1]["tool_calls"][0]["args"] == call["args"]


async def test_a_blocking_client_works_inside_a_running_loop(embedded):
    assert walk(embedded.start("support"), ticket("Why?")) == ["intake", "triage", "faq_agent"]


def test_a_blocking_run_stays_on_the_calling_thread(embedded):
    threads = []
    nodes = dict.fromkeys(["intake", "fulfill"], lambda _: threads.append(threading.get_ident()))
    embedded.start("support").drive(nodes, ticket())
    assert threads == [threading.get_ident()] * 2
