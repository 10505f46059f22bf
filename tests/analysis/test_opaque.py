"""What can be proved of parts that the solver does not follow, and what must not be."""

from itertools import combinations

import pytest

from tests.analysis.helpers import at_start, diff, effect, messages, moves
from turnout.analysis import compare
from turnout.analysis.symbolic.forks import Ending
from turnout.engine import Router

INPUTS = {"s": "string", "t": "string", "x": "number", "y": "number", "items": "list"}
# The first is the earliest as a moment, and the last as text.
TOKYO, LONDON = "2024-01-01T10:00:00+09:00", "2024-01-01T05:00:00Z"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('s >= "m"', 'not s < "m"'),
        ("s < t", "t > s"),
        ('s <= "m"', 's < "m" or s == "m"'),
        ("max(s, t) == s", "s >= t"),
        ("x * y > 100", "y * x > 100"),
        ('has_word(s, "Refund")', 'has_word(s, "refund")'),
        ('has_word(s, "refund")', 'has_word(s, ["refund", "refund now"])'),
        ('has_word(s, "退款")', 'has_word(s, ["退款", "申请退款"])'),
        ('s.startswith("ab")', 's.startswith(["ab", "abc"])'),
        ('"ab" in s', '"ab" in s or s.endswith("abc")'),
        ("any(i.p > 5 and i.q for i in items)", "any(i.q and i.p > 5 for i in items)"),
        ("all(i.p in [1, 2] for i in items)", "all(i.p in [2, 1] for i in items)"),
    ],
)
def test_a_respelling_is_proved_equivalent(old, new):
    assert diff(old, new, inputs=INPUTS).equivalent is True


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f's <= "{LONDON}"', f's < "{LONDON}" or s == "{LONDON}"'),
        ("s <= t", "s < t or s == t"),
        (f's < "{TOKYO}"', f's < "{TOKYO}" or s < "{LONDON}"'),
        (f's < "{LONDON}"', f's < "{TOKYO}" or s < "{LONDON}"'),
        ('s < "2024-01-01T06"', f's < "2024-01-01T06" or s < "{LONDON}"'),
        ('has_word(s, "fund")', 'has_word(s, ["fund", "refund"])'),
        ('"refund" in s', '"refund" in s or has_word(s, "refund")'),
        ("any(i > 5 for i in items)", "any(i > 5 for i in items[:20])"),
    ],
)
def test_what_only_looks_like_a_respelling_is_not_proved(old, new):
    assert diff(old, new, inputs=INPUTS).equivalent is not True


@pytest.mark.parametrize("bound", ["2024-06-01", LONDON])
def test_making_a_bound_on_text_inclusive_yields_the_bound(bound):
    comparison = diff(f's > "{bound}"', f's >= "{bound}"', inputs=INPUTS)
    assert moves(comparison) == {("END", "a"): {"s": bound}}
    assert not comparison.undecided


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ('s.startswith("a")', 's.startswith("ab")'),
        ('has_word(s, "refund")', 'has_word(s, "full refund")'),
        ('s > "2024-01-01"', 's > "2024-06-01"'),
        ("any(i > 5 for i in items)", "any(i > 6 for i in items)"),
    ],
)
def test_a_narrower_test_below_a_wider_one_is_shadowed(above, below):
    expected = ["rule `r1` never wins: whenever it holds, `r0` comes first"]
    assert messages(at_start(above, below, inputs=INPUTS), "shadowed") == expected
    assert messages(at_start(below, above, inputs=INPUTS), "shadowed") == []


def test_bounds_that_cross_only_as_text_can_hold():
    between = at_start(f's > "{TOKYO}" and s < "{LONDON}"', inputs=INPUTS)
    assert Router(between).decide({"s": "2024-01-01T03:00:00Z"}).node == "a"
    assert messages(between, "never-holds") == []
    crossed = at_start('s > "b" and s < "a"', inputs=INPUTS)
    assert messages(crossed, "never-holds") == ["rule `r0` can never hold"]


@pytest.mark.parametrize(
    ("tests", "constants"),
    [
        (['s < "{}"', 's > "{}"'], [TOKYO, LONDON, "2024-01-01T01:00:00Z", "2024-01-01T06", "3"]),
        (['s.startswith("{}")', 's.endswith("{}")', '"{}" in s'], ["a", "ab", "ba"]),
        (['has_word(s, "{}")'], ["a", "A b", "ab", "a-", "退款", "a退款", "退"]),
    ],
)
def test_a_decided_diff_of_two_tests_on_a_text_misses_no_change(tests, constants):
    versions = [at_start(test.format(c), inputs=INPUTS) for test in tests for c in constants]
    texts = [*constants, *(a + gap + b for a in constants for b in constants for gap in ("", " "))]
    texts += [f"2024-01-01T{h:02}:00:00{z}" for h in range(12) for z in ("Z", "+09:00", "-09:00")]
    decided = [(each, [*map(Router(each).decide, ({"s": s} for s in texts))]) for each in versions]
    for (old, before), (new, after) in combinations(decided, 2):
        comparison = compare(old, new)
        shown = {(Ending.of(change.old), Ending.of(change.new)) for change in comparison.changes}
        pairs = zip(before, after, strict=True)
        real = {(Ending.of(a), Ending.of(b)) for a, b in pairs if effect(a) != effect(b)}
        assert comparison.undecided or real <= shown


def test_an_undecided_answer_names_the_parts_that_it_rests_on():
    others = [f'matches(t, "{word}")' for word in ("one", "two", "three")]
    comparison = diff([*others, 'matches(s, "a+")'], [*others, 'matches(s, "aa*")'], inputs=INPUTS)
    assert comparison.undecided == [
        'At `START`, the solver does not follow `matches(s, "a+")`, `matches(s, "aa*")`.'
    ]
