import pytest

from tests.language.helpers import (
    DECLARED,
    NODES,
    assert_refused,
    condition,
    error,
    holds,
    load,
    with_condition,
    with_rule,
)
from turnout.language import render
from turnout.language.tree import Kind, Path, walk
from turnout.language.values import parse_datetime

CANONICAL = [
    "amount > params.cap and (vip or not facts.risky)",
    "not (vip and amount == -1)",
    "(amount + 1) * 2 - (3 - amount) / -amount // 2 % 3 >= 0",
    'tier not in ["free"] and name is not None',
    '(amount > 1) == (name != "é\\"")',
    '(1 if vip else 2) < (3 if facts.risky else 4 if tier == "gold" else 5)',
    'meta["x-y"]["class"].z[-1][amount] is None',
    'name.strip().lower()[:3].startswith(["a", "b"])',
    "len(order.items[1:-1]) < params.limits[tier] + params.limits.gold",
    "any(item.qty > 1 and item.ships < now() + days(2) for item in order.items if vip)",
    "sum(item.qty for item in order.items for tag in tags) > round(abs(amount), 2)",
    '[item.sku for item in order.items] == ["x", name]',
    'get(meta.retries, 0) < visits("a") + steps()',
    'has_word(name, params.words) or matches(name, r"\\d+$")',
    'meta == {"a": amount, "b": [1, null]}',
    'intent == "refund" and "x" in facts.seen and facts.reason is None',
    "tags and anything",
    '"new" in tags and min(tags) == name and any(meta.flags)',
    "(now() - created) / hours(1) > 2",
]


@pytest.mark.parametrize("when", CANONICAL)
def test_an_expression_renders_as_it_was_written(when):
    assert render(condition(when)) == when


@pytest.mark.parametrize(
    ("when", "same"),
    [
        ("1 < amount <= 5", "1 < amount and amount <= 5"),
        ("name == null", "name is None"),
        ("None != name", "name is not None"),
        ("vip == True", "vip == true"),
        ('state["amount"] > +1', "amount > 1"),
        ('tier in ("free", "gold")', 'tier in ["free", "gold"]'),
        ("any([vip, amount > 1])", "vip or amount > 1"),
        ("all([])", "true"),
        ("min(amount, 2) > 1", "min([amount, 2]) > 1"),
        ("matches(name, params.digits)", r'matches(name, r"\d+")'),
        (r'matches(name, "\d+")', r'matches(name, r"\d+")'),
        ("vip\n  and amount > 1", "vip and amount > 1"),
    ],
)
def test_spellings_of_one_meaning_become_one_tree(when, same):
    assert condition(when) == condition(same)


@pytest.mark.parametrize(
    ("marked", "code", "fragment"),
    [
        ("vip and →amuont > 1", "unknown-input", "did you mean `amount`?"),
        ("→order.total > 1", "unknown-input", "`order.total`"),
        ("tier == →gold", "unknown-input", 'did you mean `"gold"`?'),
        ("→risky", "unknown-input", "did you mean `facts.risky`?"),
        ("any(→x.qtty > 1 for x in order.items)", "unknown-input", "`order.items[].qty`"),
        ("→[x for x in order.items][-1].qtty > 1", "unknown-input", "`order.items[].qty`"),
        ("amount > →params.cpa", "unknown-param", "did you mean `cap`?"),
        ("amount > →params.limits.glod", "unknown-key", "did you mean `gold`?"),
        ("→facts.riksy", "unknown-fact", "did you mean `risky`?"),
        ('→tier == "Gold"', "unknown-option", "did you mean `gold`?"),
        ('→"silver" != tier', "unknown-option", '`"silver"`'),
        ('→tier in ["gold", "fre"]', "unknown-option", "did you mean `free`?"),
        ('→get(tier, "none") == "nothing"', "unknown-option", '`"nothing"`'),
        ('→order.items[-1].sku == "z"', "unknown-option", "choose from `x`, `y`"),
        ('any(→x.sku == "z" for x in order.items[:3])', "unknown-option", "`x.sku`"),
        ('→"hot" in tags', "unknown-option", "did you mean `Hot`?"),
        ('→intent == "refnud"', "unknown-label", "did you mean `refund`?"),
        ('→visits("c") > 1', "unknown-node", "`c`"),
        ('→visits("START") > 1', "bad-node", "never in a path"),
        ('vip or →"yes"', "not-a-condition", "a boolean or a list"),
        ("not →amount", "not-a-condition", "x > 0"),
        ("vip and →null", "not-a-condition", "(null)"),
        ('→amount == "500"', "type-mismatch", '`amount` (a number) with `"500"` (a string)'),
        ("→vip == 1", "type-mismatch", "a boolean"),
        ("→amount > null", "type-mismatch", "is None"),
        ("→intent is None", "type-mismatch", "fallback"),
        ('→created < "2030-01-01"', "type-mismatch", "2030-01-31T09:00:00Z"),
        ("→now() - created > 3", "type-mismatch", "days(n)"),
        ("→anything > days(1)", "type-mismatch", "a duration"),
        ('len(→"x" * 10) > 1', "type-mismatch", "`*` takes"),
        ("len(→tags * 10) > 1", "type-mismatch", "`*` takes"),
        ("→amount in tags", "type-mismatch", "a list of strings"),
        ("→amount in name", "type-mismatch", "`in` looks for"),
        ("→name.first == 1", "type-mismatch", "`name` is a string, not an object"),
        ("→tags[1.5] == 1", "type-mismatch", "whole index"),
        ("→tags[name] == 1", "type-mismatch", "reads `name` from `tags`"),
        ("→facts.risky.why", "type-mismatch", "a boolean"),
        ("→amount[1:] == 1", "type-mismatch", "slices"),
        ('→get(amount, "0") == 1', "type-mismatch", "a number is needed"),
        ("any(x for x in →name)", "type-mismatch", "a list is needed"),
        ("→sum(x.qty > 1 for x in order.items) > 1", "type-mismatch", "len("),
        ("→max(amount, name) > 1", "type-mismatch", "a number is needed"),
        ('→has_word(name, ["a", " "])', "type-mismatch", "not blank"),
        ("→len(name, name) > 1", "bad-call", "`len(value)`"),
        ("→get(amount + 1, 0) > 1", "bad-call", "not a path"),
        ("→round(amount, 10000000) > 1", "bad-call", "whole constant"),
        ("→round(amount, ndigits=1) > 1", "bad-call", "by position"),
        ("→has_words(name, 'x')", "unknown-function", "did you mean `has_word`?"),
        ("→meta.get('x')", "unknown-function", "get(path, default)"),
        (r'→matches(name, "\bsum\b")', "bad-pattern", r'r"\bword\b"'),
        ("→matches(name, name)", "bad-pattern", "a string literal or a param"),
        ('→matches(name, "(")', "bad-pattern", "missing )"),
        ('→matches(name, "a(?!b)")', "bad-pattern", "lookahead"),
        ("→9**9**9 > 1", "unsupported", "multiply"),
        ("→vip is true", "unsupported", "write `==`"),
        ("→vip & vip", "unsupported", "write `and`"),
        ('name == →f"{name}"', "unsupported", "join strings"),
        ("→tags[::2] == []", "unsupported", "`tags[::2]`"),
        ("any→(x for x, y in tags)", "unsupported", "one name"),
        ("vip == (→vip == vip == vip) == vip", "unsupported", "chained"),
        ("amount > →1e999", "bad-number", "too large"),
        ("amount > →0x" + "f" * 5000, "bad-number", "too large"),
        (r'name == →"\ud83d"', "encoding", "surrogate"),
        ("vip &→& vip", "syntax", "`and`, `or` and `not`"),
        ('name →= "é"', "syntax", "compare with `==`"),
        ("meta.→from == 1", "syntax", 'message["from"]'),
        ("name == →“x”", "syntax", "straight quotes"),
        ('name == "é🚂" and\n  →amuont > 1', "unknown-input", "amount"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_shown_where_it_is(marked, code, fragment):
    assert_refused(with_condition(marked), code, fragment)


def test_a_string_is_not_a_condition():
    assert_refused(with_rule("at: a\nroute: b\nwhen: →'\"yes\"'"), "not-a-condition")


def test_a_string_cut_short_by_a_yaml_comment_says_so():
    assert "comment" in error(with_rule('at: a\nroute: b\nwhen: name == "ticket #1"')).hint


def test_a_backspace_that_yaml_made_is_caught_too():
    rule = "at: a\nroute: b\nwhen: \"matches(name, r'\\bsum\\b')\""
    assert "double quotes" in error(with_rule(rule)).hint


@pytest.mark.parametrize(
    "when",
    [
        '__import__("os").system("true")',
        'eval("1")',
        'getattr(name, "x")',
        'name.format("x")',
        "(lambda: 1)()",
        "(x := 1)",
        "[*tags]",
        "{**meta}",
        "await vip",
        "(yield)",
        'b"x" == name',
        "... == 1j",
        "{x: 1 for x in tags}",
        "().__class__",
        "params",
    ],
)
def test_python_beyond_the_subset_is_refused(when):
    codes = {"unsupported", "unknown-function", "type-mismatch"}
    assert error(with_condition(when)).code in codes


def test_an_attribute_is_only_ever_a_key_of_the_state():
    assert holds('x.__class__ == "a"', {"x": {}}) == "needs_input"
    assert holds('x.__class__ == "a"', {"x": {"__class__": "a"}}) is True


@pytest.mark.parametrize(
    ("when", "code"),
    [
        ("(" * 5000 + "1" + ")" * 5000, "too-deep"),
        ("-" * 19_000 + "1", "too-deep"),
        ("not " * 4000 + "vip", "too-deep"),
        ("1" + "+1" * 9000, "too-deep"),
        ("meta" + ".a" * 41, "too-deep"),
        ("[1 " + "for x in tags " * 41 + "]", "too-deep"),
        ("amount > " + "9" * 5000, "syntax"),
        ("vip or " * 3000 + "vip", "too-large"),
    ],
    ids=lambda value: value[:12],
)
def test_an_enormous_expression_is_refused(when, code):
    assert error(with_condition(when)).code == code


def inferred(*conditions):
    rules = "".join(f"  - at: START\n    route: a\n    when: |\n      {c}\n" for c in conditions)
    return load(f"{NODES}rules:\n{rules}")


@pytest.mark.parametrize(
    ("conditions", "kinds"),
    [
        (['a > 1 and b == "x" and c == true'], {"a": "number", "b": "string", "c": "boolean"}),
        (["a == b", "b == c", "c > 1"], dict.fromkeys("abc", "number")),
        (["a <= b <= now()"], dict.fromkeys("ab", "datetime")),
        (["a - b > days(1)"], dict.fromkeys("ab", "datetime")),
        (["a - b > 1"], dict.fromkeys("ab", "number")),
        (['a < "2030-01-01T00:00:00Z"'], {"a": "datetime"}),
        (['a == "2030-01-01T00:00:00Z"'], {"a": "string"}),
        (['get(a, "2030-01-01T00:00:00Z") < now()'], {"a": "datetime"}),
        (['a in ["x"] and 1 in b and "x" in c'], {"a": "string", "b": "list", "c": "any"}),
        (
            ["get(a, 0) == b and c.lower() == d"],
            {**dict.fromkeys("ab", "number"), "c": "string", "d": "string"},
        ),
        (["sum(x.n for x in a) > 1"], {"a": "list", "a[].n": "number"}),
        (["a[-1].b", "len(a) > 1"], {"a[].b": "any", "a": "list"}),
        (["a == 1", 'a == "x"'], {"a": "any"}),
    ],
)
def test_kinds_are_inferred_from_use_across_the_file(conditions, kinds):
    assert {name: each.kind for name, each in inferred(*conditions).inputs.items()} == kinds


def test_a_kind_settled_by_a_later_rule_reaches_an_earlier_one():
    paths = walk(inferred("a == b", "b > 1").rules[0].condition)
    assert [each.kind for each in paths if isinstance(each, Path)] == [Kind.NUMBER] * 2


def test_a_number_is_not_a_condition_even_where_only_use_says_so():
    text = NODES + "rules: [{at: a, route: b, when: →n}, {at: a, route: b, when: n > 1}]"
    assert_refused(text, "not-a-condition")


def test_text_compared_with_a_datetime_is_one():
    launch = condition("created > params.launch").args[1]
    assert (launch.value, launch.name) == (parse_datetime("2030-01-01T00:00:00Z"), "params.launch")


@pytest.mark.parametrize(
    "when",
    [
        "now() in dates",
        "max(dates) == now()",
        "min(dates[:1]) + days(0) == now()",
        'now() in ["2030-01-01T02:00:00+02:00"]',
        'max(now(), "2029-12-31T23:00:00Z") == now()',
    ],
)
@pytest.mark.parametrize("declared", ["", "inputs:\n  dates[]: datetime\n"])
def test_datetimes_in_a_list_compare_as_moments(when, declared):
    state = {"dates": ["2030-01-01T02:00:00+02:00", "2030-01-01T03:00:00+04:00"]}
    assert holds(when, state, declared, now="2030-01-01T00:00:00Z") is True


@pytest.mark.parametrize(
    "when",
    [
        "order.items[-1].qty == 1",
        "sum(x.qty for x in order.items) == 1",
        "[x for x in order.items if x.sku == 'x'][0].qty == 1",
        "get(order.items, [])[0].qty == 1",
        "all(y.qty == 1 for y in [x for x in order.items[:5]])",
    ],
)
def test_an_element_takes_its_declared_default_however_it_is_reached(when):
    assert holds(when, {"order": {"items": [{"sku": "x"}]}}, DECLARED) is True


@pytest.mark.parametrize(
    ("when", "state"),
    [
        ("5 not in ids", {"ids": ["5"]}),
        ('"banned" not in tags', {"tags": ["Banned"]}),
        ("max(ids) == max(ids)", {"ids": ["5"]}),
    ],
)
def test_a_list_with_a_wrong_element_is_unknown_rather_than_false(when, state):
    declared = "inputs:\n  ids[]: number\n  tags: {type: list, options: [banned]}\n"
    assert holds(when, state, declared) == "invalid_state"


def test_the_default_of_an_object_supplies_what_is_inside_it():
    declared = "inputs: {config: {type: object, default: {mode: fast}}}\n"
    assert holds('config.mode == "fast"', {}, declared) is True
    assert holds('config.mode == "fast"', {"config": {"mode": "slow"}}, declared) is False
    assert holds('config.mode == "fast"', {"config": {}}, declared) == "needs_input"


@pytest.mark.parametrize(
    "when", ['missing == 1 or tier == "gold"', 'tier == "gold" or missing == 1']
)
def test_an_absent_value_does_not_spoil_a_true_alternative(when):
    assert holds(when, {"tier": "gold"}) is True


@pytest.mark.parametrize(
    ("when", "declared"), [('state == "CA"', ""), ("state.n > 1", "inputs: {state.n: number}\n")]
)
def test_a_key_called_state_gets_a_hint(when, declared):
    assert "`state.state`" in error(with_condition(when, declared)).hint


def test_a_big_integer_is_exact():
    assert holds("id == 9007199254740993", {"id": 9007199254740993}) is True
    assert holds("id == 9007199254740993", {"id": 9007199254740992}) is False


def test_state_reaches_keys_that_other_names_would_hide():
    when = 'state.params == 1 and state["true"] == 2 and any(x == state.x for x in [3])'
    assert holds(when, {"params": 1, "true": 2, "x": 3}) is True


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2030-01-02T03:04:05Z", "2030-01-02T03:04:05+00:00"),
        ("2030-01-02t03:04:05.123456789z", "2030-01-02T03:04:05.123456+00:00"),
        ("2030-01-02 03:04:05-08:00", "2030-01-02T03:04:05-08:00"),
        ("2030-01-02T03:04:05", None),
        ("2030-01-02", None),
        ("20300102T030405Z", None),
        ("2030-02-30T03:04:05Z", None),
        ("2030-01-02T24:00:00Z", None),
        ("2030-01-02T03:04:05+0800", None),
        ("2030-01-02T03:04:05+24:00", None),
        ("2030-01-02T03:04:05Z\n", None),
    ],
)
def test_a_datetime_is_rfc_3339_with_an_offset(text, expected):
    moment = parse_datetime(text)
    assert (moment and moment.isoformat()) == expected
