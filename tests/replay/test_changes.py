from datetime import UTC, datetime

import pytest
from msgspec import UNSET

from tests.replay.recording import LOWER_CAP, ORDERS, moves
from turnout.errors import InvalidRequest
from turnout.replay import Difference, Fork, replay

EFFECTS = """\
actions: {notify: {team: string}}
nodes: {START: a, a: END, b: END, c: END}
rules:
  - id: go
    at: a
    route: b
    output: {retries: 1, queue: [payments]}
    actions: [{name: notify, params: {team: ops}}]
"""


def test_a_lower_cap_moves_the_orders_between_the_caps(record):
    report = record(ORDERS).orders([50, 200, 300, 900]).replay(LOWER_CAP)

    assert (report.total, report.changed, report.undecidable) == (12, 2, 0)
    assert (report.total_runs, report.changed_runs) == (4, 2)
    assert report.recorded_versions == {"1": 12}
    assert Fork("intake", 4, 2, 0, {"fulfill": 1, "review": 1}) in report.forks
    assert moves(report) == [("intake", "fulfill", "review", 2)]
    [transition] = report.transitions
    assert (transition.kind, transition.old_rule, transition.new_rule) == ("route", "", "over-cap")
    assert [run.run_id for run in report.runs] == ["run-00001", "run-00002"]
    assert transition.examples == report.runs


def test_the_recorded_version_changes_nothing_though_it_reads_the_clock(record):
    shop = record(ORDERS.replace("amount > params.cap", "now() - placed > days(1)"))
    then = datetime(2020, 1, 1, 12, tzinfo=UTC)
    assert shop.decide("intake", {"placed": "2020-01-01T00:00:00Z"}, now=then).node == "fulfill"
    assert shop.decide("intake", {"placed": "2020-01-01T00:00:00Z"}).node == "review"

    report = shop.replay(shop.source)

    assert (report.total, report.changed, report.undecidable) == (2, 0, 0)
    assert moves(shop.replay_edit("days(1)", "hours(1)")) == [("intake", "fulfill", "review", 1)]


def test_changes_after_the_first_divergence_are_hypothetical(record):
    shop = record(ORDERS).orders([50, 200])

    report = shop.replay(LOWER_CAP.replace("fulfill: END", "fulfill: review"))

    assert (report.changed, report.hypothetical, report.changed_runs) == (3, 1, 2)
    assert [(run.run_id, run.node) for run in report.runs] == [
        ("run-00000", "fulfill"),
        ("run-00001", "intake"),
    ]
    after_fulfill = report.transitions[0]
    assert (after_fulfill.count, after_fulfill.hypothetical) == (2, 1)
    assert [example.hypothetical for example in after_fulfill.examples] == [False, True]


@pytest.mark.parametrize(
    ("old", "new", "difference"),
    [
        ("[payments]", "[fraud]", Difference("output.queue", ["payments"], ["fraud"])),
        ("retries: 1", "retries: true", Difference("output.retries", 1, True)),
        ("retries: 1, ", "", Difference("output.retries", 1, UNSET)),
        ("retries: 1", "retries: 1, extra: null", Difference("output.extra", UNSET, None)),
        (
            "team: ops",
            "team: risk",
            Difference(
                "actions",
                [{"name": "notify", "params": {"team": "ops"}}],
                [{"name": "notify", "params": {"team": "risk"}}],
            ),
        ),
    ],
)
def test_other_output_or_actions_on_the_same_route_is_a_change(record, old, new, difference):
    shop = record(EFFECTS)
    shop.decide("a")

    [transition] = shop.replay_edit(old, new).transitions

    assert (transition.kind, transition.old, transition.new) == ("effects", "b", "b")
    assert transition.examples[0].differences == [difference]


@pytest.mark.parametrize(
    "spelling", ["queue: [payments], retries: 1", "retries: 1.0, queue: [payments]"]
)
def test_the_same_output_spelled_otherwise_is_no_change(record, spelling):
    shop = record(EFFECTS)
    shop.decide("a")
    assert shop.replay_edit("retries: 1, queue: [payments]", spelling).changed == 0


def test_a_long_value_is_cut_short_in_the_report(record):
    shop = record(EFFECTS)
    shop.decide("a", {"essay": "é" * 5_000})
    [difference] = shop.replay_edit("[payments]", "= essay").runs[0].differences
    assert difference.new == '"' + "é" * 249 + "..."


def test_a_new_need_for_input_is_a_change(record):
    report = record(ORDERS).orders([50]).replay_edit("amount > params.cap", "score > 1")

    assert moves(report) == [("intake", "fulfill", "needs_input", 1)]
    assert report.runs[0].differences == [Difference("missing", UNSET, ["score"])]


def test_a_new_rule_may_read_a_field_that_no_rule_read_before(record):
    shop = record(ORDERS)
    shop.decide("intake", {"amount": 1, "id": 9007199254740993})
    assert shop.replay_edit("amount > params.cap", "id == 9007199254740993").changed == 1
    assert shop.replay_edit("amount > params.cap", "id == 9007199254740992").changed == 0


def test_a_fan_out_is_compared_by_its_branches_and_payloads(record):
    shop = record(
        "nodes: {START: a, a: END, b: d, c: d, d: END}\n"
        "rules: [{id: each, at: a, for_each: items, route: b, output: {n: = item}}]"
    )
    shop.decide("a", {"items": [1, 2]})

    assert shop.replay(shop.source).changed == 0
    assert shop.replay_edit("= item}", "= index}").transitions[0].kind == "effects"
    assert moves(shop.replay_edit("route: b", "route: c")) == [("a", "[b] then d", "[c] then d", 1)]


def test_a_renamed_rule_is_counted_apart_and_is_no_change(record):
    report = record(ORDERS).orders([50, 900]).replay_edit("over-cap", "too-big")
    assert (report.changed, report.reattributed) == (0, 1)


def test_a_node_that_the_candidate_lacks_is_a_refused_request(record):
    report = record(ORDERS).orders([900]).replay_edit("review", "audit")

    assert moves(report) == [
        ("intake", "review", "audit", 1),
        ("review", "END", "invalid_request", 1),
    ]
    refused = report.transitions[1].examples[0]
    assert refused.hypothetical
    assert "unknown node `review`" in refused.differences[0].new


def test_a_caller_that_sends_no_path_would_be_refused_by_rules_that_count_steps(record):
    shop = record(ORDERS)
    shop.decide("intake", {"amount": 1}, run="with", path=["intake"])
    shop.decide("intake", {"amount": 1}, run="without")

    report = shop.replay_edit("amount > params.cap", "steps() > 3")

    assert [(run.run_id, run.new) for run in report.runs] == [("without", "invalid_request")]


def test_a_time_range_takes_only_its_decisions(record):
    shop = record(ORDERS).orders([200], "early")
    start = datetime.now(UTC)
    shop.orders([200], "within")
    end = datetime.now(UTC)
    shop.orders([200], "late")

    *_, report = replay(shop.job(LOWER_CAP, since=start, until=end))

    assert (report.total, [run.run_id for run in report.runs]) == (3, ["within"])
    with pytest.raises(InvalidRequest, match="ends before it starts"):
        next(replay(shop.job(LOWER_CAP, since=end, until=start)))


def test_a_lower_step_limit_stops_the_runs_that_reach_it(record):
    shop = record(ORDERS)
    shop.decide("intake", {"amount": 1}, path=["intake"])
    shop.decide("fulfill", path=["intake", "fulfill"])

    assert moves(shop.replay(ORDERS + "max_steps: 2")) == [("fulfill", "END", "step_limit", 1)]
