"""Steady load from several callers, which keep every answer so that the store can be audited."""

import itertools
import json
import threading
import time
from collections import Counter

import grpc
import httpx

from tests.support.callers import Caller, stored_decisions
from turnout.v1 import router_pb2

GROUP = 20
PATIENCE = 10


def order(number):
    return {"order": {"status": "paid", "amount": number % 1000}}


def _messages(bodies):
    for body in bodies:
        fields = {name: value for name, value in body.items() if name != "state"}
        yield router_pb2.DecideRequest(**fields, state_json=json.dumps(body["state"]))


def unary(caller, bodies):
    for message in _messages(bodies):
        yield caller.router.Decide(message, timeout=PATIENCE).node


def batch(caller, bodies):
    message = router_pb2.DecideBatchRequest(requests=_messages(bodies))
    return (each.node for each in caller.router.DecideBatch(message, timeout=PATIENCE).responses)


def stream(caller, bodies):
    return (each.node for each in caller.router.DecideStream(_messages(bodies), timeout=PATIENCE))


def http(caller, bodies):
    for body in bodies:
        yield caller.post("decide", **body).raise_for_status().json()["node"]


class Load:
    """One caller of each kind. Like a real client, each retries with the same `decision_id`."""

    def __init__(self, server, pause=0.0):
        self.answered = {}
        self.failures = Counter()
        self.longest_wait = 0.0  # between two answers to one caller
        self._server = server
        self._pause = pause
        self._stopped = threading.Event()
        self._threads = [
            threading.Thread(target=self._call, args=(way,), daemon=True)
            for way in (unary, batch, stream, http)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        for thread in self._threads:
            thread.join()

    def audit(self):
        """Counts of what should never happen."""
        records = stored_decisions(self._server.store)
        copies = Counter(record["decision_id"] for record in records)
        stored = {record["decision_id"]: record["next_node"] for record in records}
        return {
            "lost": len(self.answered.keys() - stored.keys()),
            "duplicated": sum(count > 1 for count in copies.values()),
            "stored_differently": sum(stored.get(i, n) != n for i, n in self.answered.items()),
            "misrouted": sum(node != _expected(i) for i, node in self.answered.items()),
        }

    def _call(self, way):
        numbers = itertools.count()
        unanswered, last = [], time.monotonic()
        with Caller(self._server) as caller:
            while not self._stopped.wait(self._pause):
                unanswered = unanswered or [
                    numbered(way, number) for number in itertools.islice(numbers, GROUP)
                ]
                try:
                    for node in way(caller, list(unanswered)):
                        self.answered[unanswered.pop(0)["decision_id"]] = node
                        self.longest_wait = max(self.longest_wait, time.monotonic() - last)
                        last = time.monotonic()
                except (grpc.RpcError, httpx.HTTPError) as error:
                    self.failures[_name_of(error)] += 1
                    self._stopped.wait(0.1)


def numbered(way, number):
    decision_id = f"{way.__name__}-{number}"
    return {
        "ruleset": "support",
        "node": "intake",
        "state": order(number),
        "decision_id": decision_id,
    }


def _expected(decision_id):
    number = int(decision_id.rpartition("-")[2])
    return "human_review" if order(number)["order"]["amount"] > 500 else "fulfill"


def _name_of(error):
    if isinstance(error, grpc.RpcError):
        return error.code().name
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    return "HTTP connection"
