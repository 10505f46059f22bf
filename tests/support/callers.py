"""Bare callers of both transports, with none of the Python client's retries."""

import json
from contextlib import contextmanager

import grpc
import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from turnout.traces import RunFilter, export_lines, open_store
from turnout.v1 import (
    classifier_pb2_grpc,
    router_pb2,
    router_pb2_grpc,
    rulesets_pb2_grpc,
    traces_pb2_grpc,
)

# Without a pool of its own, a channel would share another's connection, and so its worker.
_CHANNEL = [
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_receive_message_length", -1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 200),
]

BIG_ORDER = {"order": {"status": "paid", "amount": 900}}


class Caller:
    def __init__(self, server, credentials=None, **http):
        if credentials:
            self.channel = grpc.secure_channel(server.address, credentials, _CHANNEL)
        else:
            self.channel = grpc.insecure_channel(server.address, _CHANNEL)
        self.router = router_pb2_grpc.RouterServiceStub(self.channel)
        self.classifier = classifier_pb2_grpc.ClassifierServiceStub(self.channel)
        self.traces = traces_pb2_grpc.TraceServiceStub(self.channel)
        self.rulesets = rulesets_pb2_grpc.RuleSetServiceStub(self.channel)
        http = {"verify": False} | http  # spares each plain caller the loading of the system's CAs
        self.http = httpx.Client(base_url=server.url, timeout=60, trust_env=False, **http)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()
        self.http.close()

    def decide(self, state=BIG_ORDER, **fields):
        return self.router.Decide(request(state, **fields), timeout=60)

    def post(self, call, /, **body):
        return self.http.post(f"/v1/{call}", json=body)

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )


def body(state=BIG_ORDER, **fields):
    return {"ruleset": "support", "node": "intake", "state": state} | fields


def request(state=BIG_ORDER, **fields):
    usual = {"ruleset": "support", "node": "intake", "state_json": json.dumps(state)}
    return router_pb2.DecideRequest(**usual | fields)


@contextmanager
def refused(code, saying=""):
    with pytest.raises(grpc.RpcError) as failure:
        yield failure
    assert failure.value.code() is code, failure.value.details()
    assert saying in failure.value.details()


def stored_decisions(store_url):
    with open_store(store_url, create=False) as store:
        records = map(json.loads, export_lines(store, RunFilter()))
        return [record for record in records if record["kind"] == "decision"]
