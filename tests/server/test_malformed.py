"""Generated bad requests, side by side with good ones, through both transports and both stores."""

import http.client
import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import grpc
import pytest
from google.protobuf.message_factory import GetMessageClass

from tests.support.callers import Caller, body
from tests.support.load import Load
from tests.support.postgres import Postgres
from tests.support.server import Server, eventually
from turnout.server.calls import CALLS
from turnout.server.rpc import SERVICES

REQUESTS = 10_000
SENDERS = 20

METHODS = {method.name: method for service in SERVICES for method in service.methods}
PATHS = {call.name: call.path for call in CALLS}
TIME = "2026-01-01T00:00:00Z"
DECISION = body(version="1.0.0", labels={}, path=["intake"], run_id="r", decision_id="", now=TIME)
WELL_FORMED = {
    "Decide": DECISION,
    "DecideBatch": DECISION,
    "Classify": {"ruleset": "support", "classifier": "intent", "text": "Hello", "run_id": "r"},
    "RecordStep": {
        "run_id": "r",
        "node": "intake",
        "ruleset": "support",
        "step_id": "",
        "started_at": TIME,
        "input": {},
        "output": {},
        "error": "",
    },
    "GetRun": {"run_id": "r0", "explain": True},
    "ListRuns": {"ruleset": "echo", "rule": "", "since": TIME, "page_size": 1, "page_token": ""},
    "Replay": {"ruleset": "support", "against": "0", "since": TIME},
    "DescribeRuleSet": {"ruleset": "echo", "version": ""},
    "CheckRuleSet": {"source": "nodes: {}", "ruleset": "", "version": ""},
}
WEIGHTS = [30, 10, 2, 20, 3, 5, 2, 2, 2]

# Each is put in as it stands: as JSON over HTTP, and as a string's bytes over gRPC.
FRAGMENTS = [
    *(b"NaN", b"-Infinity", b"1e999", b"-1e-999", b"1e308", b"9" * 30, b"9" * 5_000, b"-1"),
    *(b"null", b"true", b"[]", b"{}", b"[null]", b'{"":{}}', b"", b"{", b'"', b"0x1", b"[1,]"),
    *(b'"\xff\xfe"', b'"\xed\xa0\x80"', b'"\xc3"', b'"\x00"', b"\x00", b"a\nb"),
    *(rb'"\u0000"', rb'"a\ud800"', rb'"\udc00\ud800"', rb'{"\ud800":1}', rb'{"\u0000":"\u0000"}'),
    *(b"[" * 101 + b"]" * 101, b"[" * 5_000, b'{"a":' * 2_000 + b"1" + b"}" * 2_000),
    *(b'"%s"' % (b"x" * 300), b"x" * 300, "é".encode() * 3_000, b"'; DROP TABLE runs; --", b"%s"),
    *(b"../../etc/passwd", b'"../support"', b"9" * 25 + b".r", b'"%s.r"' % (b"9" * 25)),
    *(b"0001-01-01T00:00:00+23:59", b'"0001-01-01T00:00:00+23:59"', b"2026-02-30T00:00:00Z"),
    *(b"9999-12-31T23:59:59-23:59", b'"9999-12-31T23:59:59-23:59"', b'"2026-01-01T00:00:00"'),
]
HOLE = "@hole@"


def with_a_hole(rng, fields):
    name = rng.choice(list(fields))
    if isinstance(fields[name], dict) and rng.random() < 0.8:
        inner = rng.choice([{"amount": HOLE}, {"status": HOLE}, {"amount": 1, "note": HOLE}])
        return fields | {name: {"order": inner} if name != "labels" else {"intent": HOLE}}
    return fields | {name: [HOLE] if name == "path" else HOLE}


def garbled(rng, data):
    if rng.random() < 0.9 or not data:
        return data
    at = rng.randrange(len(data))
    return data[:at] + rng.choice([b"", rng.randbytes(1) + data[at + 1 :]])


def json_of(value, fragment):
    return json.dumps(value).encode().replace(json.dumps(HOLE).encode(), fragment)


def http_body(rng, name):
    fields = with_a_hole(rng, WELL_FORMED[name])
    request = {"requests": [DECISION, fields]} if name == "DecideBatch" else fields
    return garbled(rng, json_of(request, rng.choice(FRAGMENTS)))


def length_delimited(number, data):
    """A string field, by hand, since protobuf would refuse to write most of these."""
    size, prefix = len(data), bytearray([number << 3 | 2])
    while size > 127:
        prefix.append(size & 127 | 128)
        size >>= 7
    return bytes([*prefix, size]) + data


def grpc_message(rng, name):
    if name == "DecideBatch":
        return length_delimited(1, grpc_message(rng, "Decide"))
    descriptor, fragment = METHODS[name].input_type, rng.choice(FRAGMENTS)
    data = b""
    for key, value in with_a_hole(rng, WELL_FORMED[name]).items():
        if field := descriptor.fields_by_name.get(f"{key}_json"):
            data += length_delimited(field.number, json_of(value, fragment))
        elif HOLE in str(value):
            data += length_delimited(descriptor.fields_by_name[key].number, fragment)
        else:
            data += GetMessageClass(descriptor)(**{key: value}).SerializeToString()
    return garbled(rng, data)


def grpc_status(caller, name, message):
    path = f"/{METHODS[name].containing_service.full_name}/{name}"
    try:
        if METHODS[name].server_streaming:
            list(caller.channel.unary_stream(path)(message, timeout=60))
        else:
            caller.channel.unary_unary(path)(message, timeout=60)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def send_some(server, seed):
    """One sender's share through each transport. Gives the statuses that came back."""
    rng = random.Random(seed)
    statuses = set()
    connection = http.client.HTTPConnection("127.0.0.1", server.http_port, timeout=60)
    with Caller(server) as caller, closing(connection):
        for name in rng.choices(list(WELL_FORMED), WEIGHTS, k=REQUESTS // SENDERS // 2):
            statuses.add(grpc_status(caller, name, grpc_message(rng, name)))
            connection.request("POST", PATHS[name], http_body(rng, name))
            response = connection.getresponse()
            statuses.add(response.status)
            assert ("error" in json.loads(response.read())) == (response.status != 200)
    return statuses


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request):
    if request.param == "sqlite":
        yield None
    else:
        with Postgres() as cluster:
            yield cluster.url


@pytest.mark.timeout(900)
def test_ten_thousand_malformed_requests_harm_nothing_else(rules, store, llm):
    flags = ["--llm-model", "fake", "--llm-url", llm.url]
    with Server(rules, *flags, store=store) as server, Caller(server) as caller:
        with Load(server, pause=1) as neighbours, ThreadPoolExecutor(SENDERS) as pool:
            statuses = set().union(*pool.map(partial(send_some, server), range(SENDERS)))
            rng = random.Random(SENDERS)
            stream = caller.channel.stream_stream("/turnout.v1.RouterService/DecideStream")
            assert len(list(stream(grpc_message(rng, "Decide") for _ in range(500)))) == 500

        assert [entry["exception"] for entry in server.events("call failed")] == []
        assert statuses == {"OK", "INVALID_ARGUMENT", "NOT_FOUND", 200, 400, 404, 413}
        eventually(lambda: caller.metric("turnout_spool_depth") == 0)
        assert neighbours.answered
        assert not neighbours.failures
        assert not any(neighbours.audit().values())
        assert caller.post("get-run", run_id="r", explain=True).status_code == 200
        replay = caller.post("replay", ruleset="support", against="1.0.0")
        assert json.loads(replay.text.splitlines()[-1])["report"]["changed"] == 0
