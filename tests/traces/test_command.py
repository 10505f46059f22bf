import json

import pytest
from click.testing import CliRunner
from msgspec import Raw

from tests.traces.records import Rules, at, classification, decision, everything, step
from turnout.cli.main import main
from turnout.traces import open_store

SOURCE = """
nodes: {START: intake, intake: END, review: END}
rules:
  - {id: over-cap, at: intake, when: amount > 500, route: review, output: {id: = id}}
  - {id: guessed, at: review, when: password == "x", route: intake}
"""


def traces(*arguments, store, stdin=None, status=0):
    result = CliRunner().invoke(main, ["traces", *arguments, "--store", store], input=stdin)
    assert result.exit_code == status, result.output
    assert not isinstance(result.exception, Exception)
    return result


def lines_of(result):
    return [json.loads(line) for line in result.stdout_bytes.splitlines()]


@pytest.fixture
def filled(url, store):
    rules, version = Rules(SOURCE), {"digest": Rules(SOURCE).archived.digest}
    big = '{\r\n "amount": 900.0, "id": 90071992547409930001,\n "é": "\\n\u2028"\n}'.encode()
    store.append(
        [
            rules.archived,
            Rules().archived,
            rules.record({"amount": 1}, "intake", "small"),
            rules.record(big, "intake", "big", 10),
            classification("big", 11, model="mini", input_tokens=7, confidence=0.1, **version),
            step("big", 12, node="review", output=Raw(b"[1e2]"), error="\x1b[2Jboom\x9b"),
            rules.record({"password": "hunter2"}, "review", "big", 13),
        ]
    )
    return url


@pytest.fixture
def other(tmp_path):
    return f"sqlite:///{tmp_path}/other.db"


def test_list_filters_and_pages(filled):
    first = traces("list", "--limit", "1", store=filled).stdout.splitlines()
    assert first[1].split()[:5] == ["big", "2027-01-01", "12:00:10", "shop", "1.0.0"]
    assert "small" in traces("list", first[2].split()[-1], store=filled).stdout
    for wanted, run_id in [
        ("--rule=over-cap", "big"),
        ("--outcome=error", "big"),
        ("--until=2027-01-01T13:00:05+01:00", "small"),
        ("--since=2027-01-01 12:00:05", "big"),
    ]:
        [page] = lines_of(traces("list", wanted, "--json", store=filled))
        assert [run["run_id"] for run in page["runs"]] == [run_id]
    assert traces("list", "--ruleset=bank", store=filled).stdout == "No runs match.\n"
    assert "is not a time" in traces("list", "--since=01/02/27", store=filled, status=2).stderr


def test_show_explains_from_the_archive_and_says_what_it_cannot(filled):
    shown = traces("show", "big", store=filled).stdout
    assert "intake -> review" in shown
    assert "amount 900" in shown
    assert "classified intent: refund (ok, mini, 7 tokens" in shown
    assert "step review failed" in shown
    assert "it rests on masked values: password" in shown
    assert shown.replace("\n", "").isprintable()
    events = lines_of(traces("show", "big", "--json", store=filled))
    assert [event["kind"] for event in events] == ["decision", "classification", "step", "decision"]
    assert "over-cap" in events[0]["explanation"]


def test_show_tells_a_decision_whose_version_is_not_archived(sqlite):
    sqlite.append([decision(fired=["some-rule"])])
    shown = traces("show", "run", store=f"sqlite:///{sqlite.name}").stdout
    assert "fired: some-rule" in shown
    assert "no copy of this version" in shown


def test_an_exported_decision_is_one_flat_object(filled):
    lines = lines_of(traces("export", "--run=big", store=filled))
    assert [line["kind"] for line in lines][3:] == ["decision", "rules"]
    expected = {
        "format": 1,
        "run_id": "big",
        "node": "intake",
        "next_node": "review",
        "outcome": "routed",
        "rule": "over-cap",
        "now": "2027-01-01T12:00:10Z",
        "state": {"amount": 900, "id": 90071992547409930001, "é": "\n\u2028"},
        "output": {"id": 90071992547409930001},
    }
    assert {key: lines[0][key] for key in expected} == expected


def test_export_and_import_round_trip_exactly_and_add_nothing_twice(filled, other):
    exported = traces("export", store=filled).stdout_bytes
    for store in (other, other, filled):
        assert traces("import", store=store, stdin=exported).stdout == "Imported 7 records.\n"
        assert traces("export", store=store).stdout_bytes == exported


def test_an_export_saved_on_windows_imports_the_same(filled, other):
    exported = traces("export", store=filled).stdout_bytes
    traces("import", store=other, stdin=b"\xef\xbb\xbf" + exported.replace(b"\n", b"\r\n\r\n"))
    assert traces("export", store=other).stdout_bytes == exported


GOOD = {
    "kind": "decision",
    "format": 1,
    "run_id": "run",
    "decision_id": "1",
    "time": at(0).isoformat(),
    "ruleset": "shop",
    "version": "1",
    "digest": "sha256:00",
    "node": "START",
    "state": {},
    "outcome": "routed",
}
RULES = {"kind": "rules", "format": 1, "ruleset": "a", "version": "1", "digest": "x", "source": ""}


def line(**changes):
    return json.dumps(GOOD | changes).encode()


@pytest.mark.parametrize(
    ("damaged", "reason"),
    [
        (line()[:50], "truncated"),
        (b"\xff\xfe", "not UTF-8"),
        (b"[]", "object"),
        (line(format=2, added=1), "needs a newer Turnout"),
        (b'{"amount": 900}', "`kind`"),
        (line(state=[]), "`state` is not an object"),
        (line(outcome="lost"), "outcome"),
        (line(time="2027-01-01T12:00:00"), "time"),
        (line(time="0001-01-01T00:00:00+05:00"), "time"),
        (line(run_id=""), "run_id"),
        (line(rul="typo"), "rul"),
        (line(masked=[["state", "nothing"]]), "`masked`"),
        (line(masked=[[]]), "`masked`"),
        (line(state={"n": "N"}).replace(b'"N"', b"1e999"), "out of range"),
        (line(state={"n": "N"}).replace(b'"N"', b"[" * 100_000 + b"]" * 100_000), "too deeply"),
        (json.dumps(RULES).encode(), "does not match `digest`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_line_is_named_and_its_neighbours_are_imported(other, damaged, reason):
    stdin = b"\n".join([line(), damaged, line(decision_id="2")])
    [report] = lines_of(traces("import", "--json", store=other, stdin=stdin, status=1))
    [damage] = report["damaged"]
    assert (report["records"], damage["line"]) == (2, 2)
    assert reason in damage["reason"]


def test_import_masks_secrets_that_a_file_still_shows(other):
    traces("import", store=other, stdin=line(state={"api_key": "hunter2"}))
    with open_store(other) as store:
        assert bytes(everything(store)[0].state) == b'{"api_key":"[masked]"}'


def test_prune_needs_a_time_and_says_what_it_removed(filled):
    traces("prune", store=filled, status=2)
    assert (
        traces("prune", "--before=2027-01-01T12:00:12Z", store=filled).stdout == "Removed 1 run.\n"
    )
    traces("show", "small", store=filled, status=2)
    assert len(lines_of(traces("show", "big", "--json", store=filled))) == 4


@pytest.mark.parametrize("command", ["list", "show run", "export", "prune --before 30d"])
def test_a_missing_store_is_named_and_not_created(command, tmp_path):
    result = traces(*command.split(), store=f"sqlite:///{tmp_path}/new/traces.db", status=2)
    assert "there is no store at" in result.stderr
    assert not list(tmp_path.iterdir())
