"""Fills a store with runs of the `support` rule set, through the real service."""

import random
import uuid
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec

from turnout import limits
from turnout.app import Service, Settings
from turnout.app.messages import DecideRequest
from turnout.traces import new_id

RULES = Path(__file__).parent.parent / "rules"
AGENTS = {"refund": "refund_agent", "complaint": "complaint_agent", "question": "faq_agent"}


def record(store: str, decisions: int, *, random_ids: bool = False) -> None:
    """Turnout's own run ids sort by time. A caller's are often random, which scatters reads."""
    requests = islice(_requests(random_ids), decisions)
    with Service(Settings(rules=RULES, store=store, watch=False)) as service:
        while batch := list(islice(requests, limits.BATCH_SIZE)):
            service.decide_batch(batch)


def _requests(random_ids: bool) -> Iterator[DecideRequest]:
    chance = random.Random(1)
    while True:
        run_id = str(uuid.UUID(int=chance.getrandbits(128))) if random_ids else new_id()
        status = chance.choices(("paid", "pending", "refunded"), (8, 1, 1))[0]
        amount = round(chance.lognormvariate(4.8, 1), 2)
        label = chance.choice(list(AGENTS)) if chance.random() < 0.25 else ""
        state = {
            "order": {"id": chance.getrandbits(32), "status": status, "amount": amount},
            "message": label and f"A {label} about my order",
        }
        encoded, path = msgspec.Raw(msgspec.json.encode(state)), []
        for node, labels in _stops(status, amount, label):
            if node != "START" and not labels:
                path = [*path, node]
            yield DecideRequest(
                ruleset="support", node=node, state=encoded, path=path, labels=labels, run_id=run_id
            )


def _stops(status: str, amount: float, label: str) -> Iterator[tuple[str, dict[str, str]]]:
    yield "START", {}
    yield "intake", {}
    if status == "refunded":
        yield "close_ticket", {}
    elif amount > 500:
        yield "human_review", {}
    elif label:
        yield "triage", {}
        yield "triage", {"intent": label}
        yield AGENTS[label], {}
    else:
        yield "fulfill", {}
