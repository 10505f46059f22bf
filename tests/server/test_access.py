import ssl

import grpc
import httpx
import pytest
import trustme
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.support.callers import Caller, body, refused, request
from tests.support.server import Server, ServerFailed
from turnout.errors import PermissionDenied, SetupError
from turnout.server.access import Scope, Tokens
from turnout.server.calls import CALLS
from turnout.server.rpc import SERVICES

TOKENS = {scope: f"{scope}-0123456789abcdef" for scope in Scope}
READERS = {"decide", "traces", "replay"}
ALLOWED = {
    "Decide": {"decide"},
    "DecideBatch": {"decide"},
    "DecideStream": {"decide"},
    "Classify": {"decide"},
    "RecordStep": {"decide"},
    "GetRun": {"traces"},
    "ListRuns": {"traces"},
    "Replay": {"replay"},
    "ListRuleSets": READERS,
    "DescribeRuleSet": READERS,
    "CheckRuleSet": {"replay"},
}


def bearer(token):
    return {"authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def guarded(shared_rules):
    listed = "; ".join(f"{token} {scope}" for scope, token in TOKENS.items())
    with Server(shared_rules, env={"TURNOUT_TOKENS": listed}) as server, Caller(server) as caller:
        yield caller
        assert "0123456789abcdef" not in server.log


@pytest.mark.parametrize(
    "method", [m for service in SERVICES for m in service.methods], ids=lambda m: m.name
)
def test_each_rpc_needs_a_token_with_its_own_scope(guarded, method):
    call = guarded.channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")

    def status(headers):
        answers = call(iter([b""]), metadata=list(headers.items()))
        try:
            list(answers)
        except grpc.RpcError as error:
            return error.code()

    assert status({}) is status(bearer("wrong-0123456789abcdef")) is StatusCode.UNAUTHENTICATED
    barred = (StatusCode.PERMISSION_DENIED, StatusCode.UNAUTHENTICATED)
    passed = {scope for scope, token in TOKENS.items() if status(bearer(token)) not in barred}
    assert passed == ALLOWED[method.name]


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        *((call.path, ALLOWED[call.name]) for call in CALLS),
        ("/metrics", {"metrics"}),
        ("/", {"traces"}),
        ("/runs", {"traces"}),
        ("/replay", {"replay"}),
    ],
)
def test_each_http_path_needs_a_token_with_its_own_scope(guarded, path, allowed):
    def status(headers):
        return guarded.http.post(path, headers=headers).status_code

    assert status({}) == status(bearer("wrong-0123456789abcdef")) == 401
    assert {s for s, token in TOKENS.items() if status(bearer(token)) not in (401, 403)} == allowed


def test_a_browser_is_asked_for_a_password_and_gives_the_token(guarded):
    assert guarded.http.post("/v1/list-runs").headers["www-authenticate"].startswith("Basic ")
    assert guarded.http.post("/v1/list-runs", auth=("me", TOKENS["traces"])).status_code == 200
    assert guarded.http.get("/", headers={b"authorization": b"Basic \xffa"}).status_code == 401


def test_a_page_cannot_ride_on_the_password_that_a_browser_remembers(guarded):
    response = guarded.http.post(
        "/v1/list-runs", auth=("", TOKENS["traces"]), headers={"origin": "https://other.example"}
    )
    assert response.status_code == 403


def test_probes_need_no_token(guarded):
    assert guarded.http.get("/healthz").json() == {"status": "serving"}
    answer = health_pb2_grpc.HealthStub(guarded.channel).Check(health_pb2.HealthCheckRequest())
    assert answer.status == health_pb2.HealthCheckResponse.SERVING


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1", "sec-fetch-site": "same-site"},
        {"host": "other.example"},
        {"host": "other.example", "origin": "http://other.example"},
        {"host": "localhost.other.example"},
        {"host": "[::1"},
    ],
)
def test_a_web_page_can_neither_decide_nor_read_on_loopback(caller, headers):
    assert caller.http.post("/v1/decide", json=body(), headers=headers).status_code == 403
    assert caller.http.get("/runs", headers=headers).status_code == 403


@pytest.mark.parametrize("host", ["localhost:9", "LOCALHOST", "127.0.0.1:9", "[::1]:9"])
def test_the_servers_own_pages_may_call_it_by_any_loopback_name(caller, host):
    headers = {"host": host, "origin": f"http://{host}"}
    assert caller.http.post("/v1/decide", json=body(), headers=headers).status_code == 200


@pytest.mark.parametrize(
    ("flags", "env", "saying"),
    [
        (["--host", "0.0.0.0"], {}, "--token-file"),
        ([], {"TURNOUT_TOKENS": ""}, "holds no token"),
        (["--tls-cert", __file__], {}, "--tls-key"),
        (["--tls-cert", __file__, "--tls-key", __file__], {}, "PEM"),
    ],
)
def test_unsafe_or_broken_access_settings_are_refused_at_start(shared_rules, flags, env, saying):
    with pytest.raises(ServerFailed) as failure, Server(shared_rules, *flags, env=env):
        pass
    assert failure.value.exit_code == 2
    assert saying in failure.value.log
    assert "Traceback" not in failure.value.log


def test_a_token_file_may_have_comments_blank_lines_and_commas():
    tokens = Tokens("# agents; all\r\n\r\n  0123456789abcdef==\tdecide, traces # é\r\n", "file")
    tokens.authorize(bearer("0123456789abcdef=="), (Scope.TRACES,))
    with pytest.raises(PermissionDenied, match="`replay`"):
        tokens.authorize(bearer("0123456789abcdef=="), (Scope.REPLAY,))


@pytest.mark.parametrize(
    "entry",
    [
        "secret decide",
        "secret-0123456789abcdef",
        "decide secret-0123456789abcdef",
        "secret-0123456789abcdef secret-0123456789",
        "secret-0123456789abcdef decide; secret-0123456789abcdef traces",
    ],
)
def test_a_bad_token_entry_is_located_and_not_quoted(entry):
    with pytest.raises(SetupError, match=r"^file:2: ") as failure:
        Tokens(f"\n{entry}", "file")
    assert "secret" not in str(failure.value)


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    authority.flags = ["--tls-cert", tmp_path / "cert.pem", "--tls-key", tmp_path / "key.pem"]
    return authority


def tls_caller(server, authority, identity=None):
    context = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
    pair = []
    if identity:
        identity.configure_cert(context)
        pair = [identity.private_key_pem.bytes(), identity.cert_chain_pems[0].bytes()]
    credentials = grpc.ssl_channel_credentials(authority.cert_pem.bytes(), *pair)
    return Caller(server, credentials, verify=context)


def test_tls_covers_both_ports_and_works_with_a_token_file(rules, authority, tmp_path):
    (tmp_path / "tokens").write_text(f"{TOKENS['decide']} decide\r\n", "utf-8-sig")
    token = bearer(TOKENS["decide"])
    with Server(rules, *authority.flags, "--token-file", tmp_path / "tokens") as server:
        with tls_caller(server, authority) as caller:
            assert caller.router.Decide(request(), metadata=list(token.items())).rule == "over-cap"
            assert caller.http.post("/v1/decide", json=body(), headers=token).status_code == 200
        with Caller(server) as plain, refused(StatusCode.UNAVAILABLE):
            plain.decide()


def test_mutual_tls_admits_only_certificates_of_its_authority(rules, authority, tmp_path):
    with Server(rules, *authority.flags, "--tls-client-ca", tmp_path / "ca.pem") as server:
        with tls_caller(server, authority, authority.issue_cert("agent")) as caller:
            assert caller.decide().rule == caller.post("decide", **body()).json()["rule"]
        for identity in (None, trustme.CA().issue_cert("agent")):
            with tls_caller(server, authority, identity) as stranger:
                with refused(StatusCode.UNAVAILABLE):
                    stranger.decide()
                with pytest.raises(httpx.TransportError):
                    stranger.post("decide", **body())
