import pytest

from tests.support.server import Server
from tests.support.tls import Certificates, variables
from turnout.client import connect, connect_async
from turnout.client.endpoint import Endpoint
from turnout.errors import (
    DeadlineExceeded,
    PermissionDenied,
    SetupError,
    Unauthenticated,
    Unavailable,
)

TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def guarded(rules, certificates):
    with Server(
        rules, *certificates.tls_flags, env={"TURNOUT_TOKENS": f"{TOKEN} decide"}
    ) as server:
        yield server


def first_node(*address, **options):
    with connect(*address, **options) as client:
        return client.decide("support", {}).node


async def test_a_token_goes_over_tls_and_opens_only_its_scopes(guarded, certificates):
    assert first_node(guarded.address, ca=certificates.ca, token=f"{TOKEN}\n") == "intake"
    async with connect_async(guarded.address, ca=certificates.ca, token=TOKEN) as client:
        decision = await client.decide("support", {})
        with pytest.raises(PermissionDenied, match="traces"):
            await client.get_run(decision.run_id)
        with pytest.raises(PermissionDenied, match="replay"):
            await client.replay("support", against="1.1.0")


def test_a_wrong_token_is_refused_and_never_quoted(guarded, certificates):
    with pytest.raises(Unauthenticated) as refusal:
        first_node(guarded.address, ca=certificates.ca, token="mistaken-0123456789")
    assert "mistaken" not in str(refusal.value)


def test_a_server_that_another_authority_signed_is_not_trusted(guarded, tmp_path):
    with pytest.raises((Unavailable, DeadlineExceeded)):
        first_node(guarded.address, ca=Certificates(tmp_path).ca, token=TOKEN, timeout=1)


def test_mutual_tls_is_set_up_by_variables_alone(rules, certificates, monkeypatch):
    with Server(rules, *certificates.mutual_flags) as server:
        with pytest.raises((Unavailable, DeadlineExceeded)):
            first_node(server.address, ca=certificates.ca, timeout=1)
        access = variables(address=server.address, ca=certificates.ca, **certificates.client)
        for name, value in access.items():
            monkeypatch.setenv(name, value)
        assert first_node() == "intake"


def test_pem_files_saved_on_windows_work(guarded, certificates, tmp_path):
    saved = tmp_path / "ca.pem"
    saved.write_text(certificates.ca.read_text(), "utf-8-sig", newline="\r\n")
    assert first_node(guarded.address, ca=saved, token=TOKEN) == "intake"


class Channels:
    """Stands in for gRPC, so that no other host is ever dialled."""

    def insecure_channel(*_):
        return "plain"

    def secure_channel(*_):
        return "tls"


@pytest.mark.parametrize(
    ("address", "access", "variable", "expected"),
    [
        ("localhost:1", {}, "", "plain"),
        ("[::1]:1", {}, "", "plain"),
        ("localhost:1", {"tls": True}, "", "tls"),
        ("turnout.invalid:1", {}, "", "tls"),
        ("localhost.invalid:1", {}, "", "tls"),
        ("turnout.invalid:1", {}, "false", "plain"),
        ("turnout.invalid:1", {"tls": False}, "true", "plain"),
    ],
)
def test_tls_is_the_default_beyond_this_machine(address, access, variable, expected, monkeypatch):
    monkeypatch.setenv("TURNOUT_TLS", variable)
    assert Endpoint(address, access).open(Channels()) == expected


@pytest.mark.parametrize(
    ("address", "options", "message"),
    [
        ("http://localhost:1", {}, "give the gRPC host and port"),
        ("localhost:1", {"ca": "absent.pem"}, "cannot read the file that `ca` names"),
        ("localhost:1", {"ca": __file__.replace("test_access", "flows")}, "not a PEM file"),
        ("localhost:1", {"token": "tökén"}, "header cannot carry"),
        ("localhost:1", {"tls": "perhaps"}, "true or false"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_at_once(address, options, message):
    with pytest.raises(SetupError, match=message):
        connect(address, **options)


def test_a_certificate_needs_its_key(certificates):
    with pytest.raises(SetupError, match="needs both"):
        connect("localhost:1", client_cert=certificates.client["client_cert"])
