import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pydantic
import pytest
from langchain_core.messages import AIMessage

import turnout
from tests.engine.helpers import HAS_DURABLE, every_engine, fork, router
from turnout.engine import MASKED, encode_state

LOOP = """
classifiers:
  intent: {text: message, labels: {refund: Money back, other: The rest}, fallback: work}
nodes: {START: work, work: END, wait: END}
rules:
  - {id: again, at: work, when: visits("work") < 2 and intent == "refund", route: work}
  - {id: late, at: wait, when: now() > due, route: work}
"""
CALLS = fork([{"when": "messages[-1].tool_calls and total > 1", "route": "a"}])
MESSAGE = AIMessage("", tool_calls=[{"name": "search", "args": {}, "id": "1"}])


@dataclass
class AsDataclass:
    messages: list
    total: float


class AsModel(pydantic.BaseModel):
    messages: list
    total: Decimal


def test_load_decides_from_a_file(shipped_rules):
    rules = turnout.load(shipped_rules / "support" / "1.0.0.yaml")
    decision = rules.decide({"order": {"status": "paid", "amount": 900}}, node="intake")
    assert (decision.outcome, decision.node, decision.version) == (
        "routed",
        "human_review",
        "1.0.0",
    )


def test_loading_and_deciding_imports_no_server_model_or_database(shipped_rules):
    program = (
        "import sys, turnout; turnout.load(sys.argv[1]).decide({}); "
        "print(*{'grpc', 'openai', 'sqlite3', 'psycopg', 'numpy', 'starlette'} & set(sys.modules))"
    )
    file = shipped_rules / "support" / "1.0.0.yaml"
    assert subprocess.check_output([sys.executable, "-c", program, file]).strip() == b""


@pytest.mark.parametrize(
    "state",
    [
        {"messages": [{"tool_calls": [{}]}], "total": 2},
        {"messages": (MESSAGE,), "total": Decimal("1.5")},
        AsDataclass([MESSAGE], 2.0),
        AsModel(messages=[MESSAGE], total=2),
    ],
    ids=["plain", "objects inside", "dataclass", "pydantic"],
)
def test_every_shape_of_state_gives_the_same_decision(state):
    decision = router(CALLS).decide(state, explain=True)
    assert decision.node == "a"
    assert "  yes  r0" in decision.explanation


def test_a_defaultdict_does_not_invent_a_value():
    rules = router(fork([{"when": "order.amount > 500", "route": "a"}]))
    assert rules.decide({"order": defaultdict(int)}).missing == ["order.amount"]


def test_durations_are_real_time_across_a_daylight_saving_change():
    berlin = ZoneInfo("Europe/Berlin")
    rules = router(
        fork([{"when": "at - now() == hours(23)", "route": "a"}], inputs={"at": "datetime"})
    )
    state = {"at": datetime(2027, 3, 28, 12, tzinfo=berlin)}
    assert rules.decide(state, now=datetime(2027, 3, 27, 12, tzinfo=berlin)).node == "a"


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"scores": [float("nan")]}, "NaN"),
        ({"file": object()}, "holds a `object`"),
        ({"text": "\ud800"}, "lone surrogate"),
        ([1], "must be an object"),
    ],
)
def test_a_state_that_json_cannot_carry_is_refused(state, message):
    with pytest.raises(turnout.InvalidRequest, match=message):
        encode_state(state)


@pytest.mark.parametrize(
    ("request_fields", "message"),
    [
        ({"node": "wrok"}, "unknown node `wrok`; did you mean `work`?"),
        ({"node": "END"}, "nothing left to decide"),
        ({"node": "work"}, "`path` is needed"),
        ({"node": "work", "path": ["wait"]}, "must end with"),
        ({"node": "wait"}, "`now` is needed"),
        ({"node": "wait", "now": "2027-01-01"}, "RFC 3339"),
        ({"labels": {"intnet": "refund"}}, "did you mean `intent`"),
        ({"labels": {"intent": "refunds"}}, "did you mean `refund`"),
    ],
)
def test_a_malformed_request_is_named(request_fields, message):
    with pytest.raises(turnout.InvalidRequest, match=message):
        router(LOOP).decide({}, **request_fields)


@every_engine
def test_changing_a_decision_does_not_change_the_next(engine):
    file = fork([{"output": {"x": ["read"], "y": "= facts.tools"}}], facts={"tools": ["read"]})
    rules = router(file, engine)
    for tools in rules.decide({}).output.values():
        tools.append("write")
    assert rules.decide({}).output == {"x": ["read"], "y": ["read"]}


@every_engine
@pytest.mark.parametrize(
    "when", ["user.key == 'a'", "user == other", "'a' in keys", "user.key is None"]
)
def test_a_rule_cannot_read_a_masked_value(when, engine):
    state = {"user": {"key": MASKED}, "other": {"key": "a"}, "keys": [MASKED]}
    decision = router(fork([{"when": when, "route": "a"}]), engine).decide(state)
    assert [problem.got for problem in decision.problems] == ["masked"]


@every_engine
def test_a_masked_value_that_is_only_returned_blocks_nothing(engine):
    output = {"to": "= email.lower()", "card": {"to": "= email", "n": "= n"}}
    rules = router(fork([{"output": output}], inputs={"email": "string", "n": "number"}), engine)
    returned = {"to": MASKED, "card": {"to": MASKED, "n": 1}}
    assert rules.decide({"email": MASKED, "n": 1}).output == returned
    assert rules.decide({"email": MASKED}).missing == ["n"]


@every_engine
def test_threads_share_a_router(engine):
    rules = router(fork([{"when": "n > 0 and n % 2 == 0", "route": "a"}]), engine)
    with ThreadPoolExecutor(4) as pool:
        nodes = list(pool.map(lambda n: rules.decide({"n": n}).node, range(1, 401)))
    assert nodes == ["END", "a"] * 200


def test_the_durable_engine_says_why_it_cannot_run():
    file = fork([{"when": f"a == {n} and b == {n}", "route": "a"} for n in range(1_001)])
    with pytest.raises(turnout.TurnoutError, match="clauses" if HAS_DURABLE else "Python 3.11"):
        router(file, "durable")


@every_engine
def test_a_cycle_longer_than_one_rete_ruleset_closes(engine):
    links = [{"when": f"{n} in facts.seen", "add": {"seen": n + 1}} for n in reversed(range(450))]
    ends = [{"when": "go", "add": {"seen": 0}}, {"when": "450 in facts.seen", "route": "a"}]
    rules = router(fork(links + ends, facts={"seen": []}), engine)
    assert [rules.decide(state).node for state in ({"go": True}, {"go": False}, {})] == [
        "a",
        "END",
        "",
    ]


@every_engine
@pytest.mark.parametrize(
    "when", ["start < end", "min(start, end) == start", "max([start, end]) == end"]
)
def test_undeclared_datetimes_are_ordered_by_time_and_not_by_spelling(engine, when):
    rules = router(fork([{"when": when, "route": "a"}]), engine)
    state = {"start": "2030-01-01T10:00:00+05:00", "end": "2030-01-01T09:00:00Z"}
    assert rules.decide(state).node == "a"


@every_engine
@pytest.mark.parametrize(
    ("text", "rule"),
    [("返金してください", "r0"), ("我要refund吧", "r1"), ("ขอคืนเงินครับ", "r2"), ("我要refunds", "")],
)
def test_words_are_found_in_scripts_without_spaces(engine, text, rule):
    words = ["返金", "refund", "คืนเงิน", *(f"word{n}" for n in range(20))]  # enough for an index
    rules = [{"when": f"has_word(q, '{word}')", "route": "a"} for word in words]
    assert router(fork(rules), engine).decide({"q": text}).rule == rule
