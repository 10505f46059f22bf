"""Run by test_environments.py, in the environment that has CrewAI."""

import asyncio
import threading

import pytest
from crewai.flow.flow import Flow, listen, start
from crewai.flow.persistence import SQLiteFlowPersistence, persist
from pydantic import BaseModel

from tests.client.flows import SUPPORT_NODES, hops, ticket
from turnout.client import NeedsInput, StepLimit
from turnout.client.crewai import routed
from turnout.errors import InvalidRequest


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path))


class State(BaseModel):
    order: dict = {}
    message: str = ""
    wanted: int = 0
    score: int = 0
    visited: list = []
    turnout: dict = {}


def flow_of(*names, state=State):
    """A flow with a plain method of each name, which notes that it ran."""

    def handler(name):
        def method(self):
            self.state.visited.append(name)
            return f"result of {name}"

        method.__name__ = name
        return method

    namespace = {"__module__": __name__} | {name: handler(name) for name in names}
    return type(Flow)("Example", (Flow[state],), namespace)


def run_id(flow, ruleset):
    return flow.state.turnout[ruleset]["run_id"]


def test_a_route_named_like_its_handler_runs_it_once(embedded):
    flow = routed(embedded, "support")(flow_of(*SUPPORT_NODES))()
    assert flow.kickoff(ticket("my money")) == "result of refund_agent"
    assert flow.state.visited == ["intake", "triage", "refund_agent"]
    assert hops(embedded, run_id(flow, "support"))[-1] == ("refund_agent", "END")


def test_a_loop_through_two_routers_runs_every_handler(embedded):
    flow = routed(embedded, "loop")(flow_of("draft", "review", "publish"))()
    flow.kickoff({"wanted": 3})
    assert flow.state.visited == ["draft", "review"] * 3 + ["publish"]
    assert flow.state.score == 5


def test_an_endless_loop_stops_at_the_step_limit(embedded):
    flow = routed(embedded, "loop")(flow_of("draft", "review", "publish"))()
    with pytest.raises(StepLimit):
        flow.kickoff({"wanted": 100})
    assert len(flow.state.visited) == 12


def test_each_kickoff_is_a_new_run(embedded):
    flow = routed(embedded, "support")(flow_of(*SUPPORT_NODES))()
    flow.kickoff(ticket("my money"))
    first = run_id(flow, "support")
    assert flow.kickoff(ticket("Why?")) == "result of faq_agent"
    assert run_id(flow, "support") != first
    assert flow.state.turnout["support"]["path"] == ["intake", "triage", "faq_agent"]


def test_one_fork_of_an_existing_flow_is_routed(embedded):
    @routed(embedded, "loop", forks=["review"])
    class Article(Flow[State]):
        @start()
        def outline(self):
            self.state.visited.append("outline")

        @listen(outline)
        def review(self):
            self.state.visited.append("review")

        def draft(self):
            self.state.visited.append("draft")

        async def publish(self):
            self.state.visited.append("publish")

        @listen("publish")
        def announce(self):
            return "announced"

    flow = Article()
    assert flow.kickoff({"wanted": 0}) == "announced"
    assert flow.state.visited == ["outline", "review", "publish"]


def test_a_persisted_flow_keeps_its_run_and_works_in_an_event_loop(embedded, tmp_path):
    saved = SQLiteFlowPersistence(str(tmp_path / "flows.db"))
    flow = routed(embedded, "support")(persist(saved)(flow_of(*SUPPORT_NODES)))()
    assert asyncio.run(flow.kickoff_async(ticket())) == "result of fulfill"
    assert saved.load_state(flow.state.id)["turnout"]["support"]["path"] == ["intake", "fulfill"]


def test_branches_run_side_by_side_and_join_once(embedded):
    both_started = threading.Barrier(2, timeout=60)

    @routed(embedded, "research")
    class Research(Flow):
        def plan(self):
            self.state.update(queries=["a", "b"], found=[], joins=0)

        def search(self, query, position):
            both_started.wait()
            self.state["found"].append((position, query))

        def reflect(self):
            self.state.update(sufficient=True, joins=self.state["joins"] + 1)

        def write_report(self):
            return sorted(self.state["found"]), self.state["joins"], self.state["complete"]

    assert Research().kickoff() == ([(0, "a"), (1, "b")], 1, True)


def test_each_risky_call_is_asked_about(embedded):
    replies, actions = [True, False], []

    def approvals(**options):
        @routed(embedded, "approvals", **options)
        class Agent(Flow):
            def agent(self):
                return self.state["ran"]

            def tool(self):
                self.state["ran"].append(self.state["calls"].pop(0))

            def decline(self):
                self.state["calls"].pop(0)

        return Agent().kickoff({"calls": ["a", "b"], "ran": []})

    assert approvals(
        ask=lambda flow, decision: replies.pop(0),
        on_decision=lambda flow, decision: actions.extend(decision.actions),
    ) == ["a"]
    assert (replies, [action.name for action in actions]) == ([], ["notify"])
    with pytest.raises(NeedsInput, match="approved"):
        approvals()


def test_a_method_that_the_flow_lacks_fails_when_the_class_is_made(embedded):
    with pytest.raises(InvalidRequest, match=r"`review`.*`reveiw`"):
        routed(embedded, "loop")(flow_of("draft", "reveiw", "publish"))


def test_a_handler_that_listens_by_itself_is_refused(embedded):
    flow_class = flow_of("draft", "review", "publish")
    flow_class.review = listen("review")(flow_class.review)
    with pytest.raises(InvalidRequest, match="remove the flow decorator from `review`"):
        routed(embedded, "loop")(flow_class)


def test_a_typed_state_is_told_which_field_to_add(embedded):
    class Bare(BaseModel):
        wanted: int = 0

    flow = routed(embedded, "loop")(flow_of("draft", "review", "publish", state=Bare))()
    with pytest.raises(InvalidRequest, match="add the field `turnout"):
        flow.kickoff()
