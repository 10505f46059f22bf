import pytest

from tests.engine.helpers import fork, router

SUPPORT = """
params: {cap: 500}
facts: {risky: false, large: false}
nodes: {START: intake, intake: fulfill, close: END, review: END, fulfill: END}
rules:
  - {id: refunded, at: intake, when: order.status == "refunded", route: close}
  - {id: flag-risk, when: chargebacks >= 2 or facts.large, set: {risky: true}}
  - {id: flag-large, when: order.amount > params.cap, set: {large: true}}
  - {id: review-risky, at: intake, when: facts.risky, route: review}
  - {id: never-reached, at: intake, when: order.amount > 400, route: close}
"""


def explained(**order):
    state = {"order": {"status": "paid", **order}, "chargebacks": 0}
    return router(SUPPORT).decide(state, "intake", explain=True).explanation.splitlines()


def test_it_gives_the_rules_above_the_deciding_rule_and_the_chain_of_facts():
    assert explained(amount=900) == [
        "demo 1   intake -> review",
        '  no   refunded       order.status is "paid", not "refunded"',
        "  yes  review-risky   facts.risky, set by flag-risk: facts.large, set by flag-large",
        "  yes  flag-large     order.amount 900 > params.cap 500",
    ]


def test_it_says_why_a_fact_was_not_set():
    assert explained(amount=9) == [
        "demo 1   intake -> fulfill (the default)",
        '  no   refunded        order.status is "paid", not "refunded"',
        "  no   review-risky    facts.risky is false, as it started",
        "  no   never-reached   order.amount 9 <= 400",
        "  no   flag-risk       chargebacks 0 < 2 and facts.large is false, as it started",
        "  no   flag-large      order.amount 9 <= params.cap 500",
    ]


def test_it_names_what_blocks_the_decision():
    assert explained()[:3] == [
        "demo 1   intake -> needs_input: order.amount",
        '  no       refunded       order.status is "paid", not "refunded"',
        "  unknown  review-risky   order.amount is missing",
    ]


@pytest.mark.parametrize(
    ("when", "reason"),
    [
        ("any(i.n > 1 for i in items)", "any(i.n > 1 for i in items) is true: items[1].n is 2"),
        ("has_word(q, 'sum')", 'q "Summary" has no word of "sum"'),
        ("matches(q, r'\\bS')", 'q "Summary" matches /\\bS/'),
        ("matches(q, 'x') or matches(q, 'z')", 'q "Summary" matches none of 2 patterns'),
        ("q not in ['a']", 'q "Summary" is not in ["a"]'),
        ("note is None", "note is absent"),
        ("len(items) > 1", "len(items) 2 > 1"),
        ("items", "items is not empty"),
        ("not done", "done is false"),
        (
            "any(k in q for k in ['S'])",
            'any(k in q for k in ["S"]) is true: k is "S", q is "Summary"',
        ),
    ],
)
def test_it_shows_the_values_that_a_rule_saw(when, reason):
    state = {"items": [{"n": 1}, {"n": 2}], "q": "Summary", "done": False}
    (line,) = router(fork([{"when": when, "route": "a"}])).explain(state).lines
    assert line.reason == reason


def test_it_says_when_only_a_returned_value_blocks_the_decision():
    rules = router(fork([{"route": "a", "output": {"over": "= amount - 1"}}]))
    (line,) = rules.explain({}).lines
    assert line.reason == "always; what it returns is unknown: amount is missing"


def test_it_words_the_operators_of_business_rules():
    leaves = [
        {"name": "late", "operator": "is_false"},
        {"name": "tags", "operator": "shares_at_least_one_element_with", "value": ["A"]},
    ]
    (line,) = (
        router([{"conditions": {"all": leaves}, "actions": [{"name": "x"}]}])
        .explain({"late": False, "tags": ["a"]})
        .lines
    )
    assert line.reason == 'late is false and tags ["a"] has some of ["A"]'


def test_a_long_value_stays_on_one_short_line():
    rules = router(fork([{"when": "q == 'a'", "route": "a"}]))
    _, line = str(rules.explain({"q": "two\nlines\x1b" * 1_000})).splitlines()
    assert len(line) < 100
    assert line.isprintable()
