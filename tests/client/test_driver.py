import asyncio
import operator
import threading
from dataclasses import dataclass, field

import pytest
from pydantic import BaseModel

from tests.client.flows import SUPPORT_NODES, hops, signing, steps, ticket
from turnout.client import NeedsInput, StepLimit, embed_async
from turnout.errors import InvalidRequest, SetupError

APPROVAL_NODES = {
    "agent": lambda state: None,
    "tool": lambda state: {"calls": state["calls"][1:], "ran": [*state["ran"], state["calls"][0]]},
    "decline": lambda state: {"calls": state["calls"][1:]},
}


def test_a_flow_runs_to_its_end_and_each_step_is_recorded(client):
    run = client.start("support")
    state = run.drive(signing(SUPPORT_NODES), ticket("It is broken"))
    assert state == ticket("It is broken") | {"handled_by": "complaint_agent"}
    recorded = steps(client, run.id)
    assert [step.node for step in recorded] == run.path == ["intake", "triage", "complaint_agent"]
    assert recorded[1].input["handled_by"] == "intake"
    assert recorded[1].output == {"handled_by": "triage"}
    assert all(step.started_at <= step.finished_at for step in recorded)


def test_branches_run_side_by_side_and_join_once(client):
    all_started = threading.Barrier(3, timeout=60)

    def search(state):
        all_started.wait()
        return {"found": [f"{state['position']}: {state['query']} on {state['topic']}"]}

    nodes = {
        "plan": lambda state: {"queries": ["a", "b", "c"]},
        "search": search,
        "reflect": lambda state: {"sufficient": len(state["found"]) > 3},
        "write_report": lambda state: None,
    }
    run = client.start("research")
    state = run.drive(nodes, {"topic": "x", "spent_usd": 0}, reducers={"found": operator.add})
    assert state["found"] == ["0: a on x", "1: b on x", "2: c on x"] * 2
    assert state["complete"] is True
    assert "query" not in state
    assert run.path == ["plan", "search", "reflect"] * 2 + ["write_report"]
    assert hops(client, run.id).count(("search", "reflect")) == 2
    assert [step.node for step in steps(client, run.id)].count("search") == 6


def test_one_branch_never_overwrites_another(client):
    with pytest.raises(InvalidRequest, match=r"two branches set `handled_by`.*reducers"):
        client.start("spread").drive(signing(["plan", "quick", "slow", "join"]), {})


@dataclass(frozen=True)
class PlainDraft:
    wanted: int
    drafts: list = field(default_factory=list)
    score: int = 0


class ModelDraft(BaseModel):
    wanted: int
    drafts: list = []


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        (PlainDraft(2), PlainDraft(2, [0, 1], score=5)),
        (ModelDraft(wanted=2), ModelDraft(wanted=2, drafts=[0, 1])),
    ],
)
def test_a_typed_state_keeps_its_type_and_takes_the_output_it_has_room_for(client, state, expected):
    nodes = {
        "draft": lambda state: {"drafts": [*state.drafts, len(state.drafts)]},
        "review": lambda state: state,
        "publish": lambda state: None,
    }
    assert client.start("loop").drive(nodes, state) == expected
    assert state.drafts == []


@pytest.mark.parametrize(
    ("result", "message"),
    [({"draffts": []}, "`draft` sets `draffts`"), ("text", "`draft` must return the fields")],
)
def test_a_result_that_does_not_fit_the_state_names_its_node(embedded, result, message):
    with pytest.raises(InvalidRequest, match=message):
        embedded.start("loop").drive({"draft": lambda state: result}, PlainDraft(1))


def test_each_risky_call_is_asked_about(client):
    replies, actions = [True, {"approved": False}, True], []
    state = client.start("approvals").drive(
        APPROVAL_NODES,
        {"calls": ["a", "b", "c"], "ran": []},
        ask=lambda decision: replies.pop(0),
        on_decision=lambda decision: actions.extend(decision.actions),
    )
    assert state == {"calls": [], "ran": ["a", "c"], "reason": "A person said no."}
    assert [(action.name, action.params) for action in actions] == [("notify", {"team": "ops"})] * 2


def test_a_stopped_run_goes_on_where_it_was_and_one_answer_approves_one_call(client):
    run = client.start("approvals")
    with pytest.raises(NeedsInput) as first:
        run.drive(APPROVAL_NODES, {"calls": ["a", "b"], "ran": []})
    with pytest.raises(NeedsInput) as second:
        run.drive(APPROVAL_NODES, first.value.state, answers={"approved": True})
    assert second.value.state["ran"] == ["a"]
    state = run.drive(APPROVAL_NODES, second.value.state, answers={"approved": True})
    assert state["ran"] == ["a", "b"]
    assert [step.node for step in steps(client, run.id)] == ["agent", "tool"] * 2 + ["agent"]


def test_an_endless_loop_stops_at_the_step_limit(client):
    run = client.start("loop")
    with pytest.raises(StepLimit, match="max_steps"):
        run.drive(signing(["draft", "review"]), {"wanted": 100})
    assert len(steps(client, run.id)) == 12


def test_a_failed_step_is_recorded_raised_and_never_taken_as_finished(client):
    def fail(state):
        raise KeyError("a secret")

    run = client.start("support")
    with pytest.raises(KeyError, match="a secret"):
        run.drive(signing(SUPPORT_NODES) | {"fulfill": fail}, ticket())
    assert [(s.node, s.error) for s in steps(client, run.id)][-1] == ("fulfill", "KeyError")
    assert run.drive(signing(SUPPORT_NODES), ticket())["handled_by"] == "fulfill"
    assert run.path == ["intake", "fulfill"]


def test_a_node_without_a_function_is_named_with_its_likely_misspelling(client):
    with pytest.raises(InvalidRequest, match=r"`fulfill`.*`fulfil`"):
        client.start("support").drive(signing(["intake", "fulfil"]), ticket())


async def nap(state):
    await asyncio.sleep(0)
    return {"napped": state.get("napped", 0) + 1}


async def test_an_async_client_awaits_async_functions(rules, embedding):
    async with embed_async(rules, **embedding()) as client:
        state = await client.start("support").drive({"intake": nap, "fulfill": nap}, ticket())
    assert state["napped"] == 2


def test_a_blocking_client_refuses_async_functions(embedded):
    with pytest.raises(SetupError, match=r"`nap` is async.*connect_async"):
        embedded.start("support").drive({"intake": nap}, ticket())
