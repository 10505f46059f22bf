import pickle
import random
import re
import sys

import pytest

from turnout.language import patterns
from turnout.language.patterns import Pattern, PatternError, PatternSet

# Characters on which ASCII and Unicode rules, or two ideas of letter case, part ways.
TRICKY = "aAbsSkK_0 -\néÉßẞſ\u212aİıiσςΣµ٣²\u0301\u00a0\x1c\x85中🚂𐐀𐐨\ud800"
CLASSES = [r"\w", r"\W", r"\d", r"\D", r"\s", r"\S"]

RANGES = ["a-z", "A-Z", "à-ÿ", r"\x00-\u0200", "𐐀-𐐧"]
ANCHORS = [r"\b", r"\b", r"\B", "^", "$", r"\A", r"\Z"]
REPEATS = ["*", "+", "?", "*?", "{2}", "{,2}", "{1,}", "{1,2}?"]


def random_part(dice, depth):
    def inner():
        return random_part(dice, depth - 1)

    def member():
        return dice.choice([re.escape(dice.choice(TRICKY)), dice.choice(CLASSES + RANGES)])

    forms = [
        lambda: re.escape(dice.choice(TRICKY)),
        lambda: dice.choice([*CLASSES, "."]),
        lambda: dice.choice(ANCHORS),
        lambda: f"[{dice.choice(['', '^'])}{member()}{dice.choice(['', member()])}]",
        lambda: inner() + inner(),
        lambda: inner() + inner() + inner(),
        lambda: f"({inner()}|{inner()})",
        lambda: f"(?:{inner()}){dice.choice(REPEATS)}",
        lambda: f"(?{dice.choice(['i', '-i', 's', 'm'])}:{inner()})",
    ]
    return dice.choice(forms if depth else forms[:4])()


def random_source(dice):
    return dice.choice(["", "", "(?i)", "(?i)", "(?ms)", "(?a)", "(?ai)"]) + random_part(dice, 3)


def accepted(source):
    try:
        return Pattern(source)
    except PatternError:
        return None


@pytest.mark.parametrize("seed", range(10))
def test_patterns_mean_what_they_mean_in_python_alone_and_in_a_set(seed):
    dice = random.Random(seed)
    kept = [*filter(None, (accepted(random_source(dice)) for _ in range(150)))]
    assert len(kept) > 100
    together = PatternSet(kept)
    for text in ["", *("".join(dice.choices(TRICKY, k=dice.randint(1, 6))) for _ in range(150))]:
        expected = [each for each in kept if re.search(each.source, text)]
        assert [each for each in kept if each.search(text)] == expected, text
        assert [kept[index] for index in together.matching(text)] == expected, text


@pytest.mark.parametrize(
    "source", [r"\w", r"\d", r"\s", r"x\b.", r"(?i)[a-zà-ÿα-ω]", r"(?i)[^\W_k]"]
)
def test_a_class_agrees_with_python_on_all_of_unicode(source):
    prefix = "x" * source.startswith("x")
    characters = [*map(chr, range(0x3000)), *map(chr, range(0x3000, sys.maxunicode, 61))]
    pattern, python = Pattern(source), re.compile(source)
    assert [
        c for c in characters if pattern.search(prefix + c) != bool(python.search(prefix + c))
    ] == []


@pytest.mark.parametrize(
    ("source", "text", "found"),
    [
        (r"(?i)\b(sum|average|look up)\b", "Please LOOK UP this", True),
        (r"(?i)\b(sum|average|look up)\b", "Summarize the résumé, sumé", False),
        (r"(?i)\bпоиск\b", "«ПОИСК»", True),
        (r"\b\d+\b", "é12 a_3", False),
        (r"\b\d+\b", "order ٤٢.", True),
        (r"^ok$", "ok\n", True),
        (r"^ok\Z", "ok\n", False),
        (r"(^|,)b(,|$)", "a,b", True),
        (r"^a{,2}$", "aa", True),
        (r"(?x) a \s b  # spaced out", "a b", True),
        (r"(?P<user>\B@\w+)", "hi @zoë", True),
        (r"^\w{1,1000}$", "é" * 1000, True),
        ("(?i)𐐀", "𐐨", True),
        (r"\b_я\b.$", "абвгдежзийклмнопрстуфхцчшщыэю _я!", True),
        ("", "", True),
    ],
)
def test_ordinary_patterns_are_accepted(source, text, found):
    assert Pattern(source).search(text) is found


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("a(?=b)", "lookahead"),
        ("(?<!a)b", "lookbehind"),
        (r"(a)\1", "backreferences"),
        ("a*+", "possessive"),
        ("(?>a)", "atomic"),
        ("a$\n", "must come last"),
        (r"\B", "beside it"),
        (r"(?a)\bx", "cannot be combined"),
        ("a{1001}", "1000 at most"),
        ("a{99999999999}", "too large"),
        ("(a{900}){900}", "too large"),
        ("(" * 2000 + ")" * 2000, "too deeply"),
        (r"\p{L}", "bad escape"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_mean_the_same_in_linear_time_is_refused(source, reason):
    with pytest.raises(PatternError, match=reason):
        Pattern(source)


def test_a_pattern_that_makes_python_backtrack_for_ever_answers():
    assert not Pattern("(a+)+$").search("a" * 5000 + "b")


def test_a_set_that_does_not_fit_in_memory_still_misses_nothing(monkeypatch):
    monkeypatch.setattr(patterns, "_SET_MEMORY", 2000)
    assert PatternSet(Pattern(rf"\bw{n}\b") for n in range(300)).matching("w7 w250") == [7, 250]


def test_a_pattern_is_its_source():
    copy = pickle.loads(pickle.dumps(Pattern("a+")))
    assert {copy} == {Pattern("a+")} != {Pattern("a*")}
    assert copy.search("a")
