import random

import pytest
from business_rules import operators
from msgspec.structs import replace

from tests.language.helpers import NODES, assert_refused, error, errors, load, plain, with_rule
from turnout.engine import Router
from turnout.language import lint, render, scope
from turnout.language.model import ForkInvariant, PathInvariant
from turnout.language.operators import NEGATIONS, OPERATORS

EMPTY = NODES + "rules: []\n"


def rule(body):
    return load(with_rule(body)).rules[0]


def leaf(text):
    return f"at: a\nroute: b\nconditions: {text}"


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("at: a\nroute: b", "at: [a]\nactions: [{name: route, params: {node: b}}]"),
        ("at: a\nroute: [a, b]", "at: a\nactions: [{name: route, params: {node: [a, b]}}]"),
        ("at: a\noutput: {x: = amount}", "at: a\nactions: [{name: output, params: {x: =amount}}]"),
        ("set: {risky: true}", "actions: [{name: set, params: {risky: true}}]"),
        ("add: {seen: x}", "actions: [{name: add, params: {seen: [x]}}]"),
    ],
)
def test_both_spellings_become_one_rule(short, long):
    assert rule(short) == rule(long)


def test_rank_is_priority_and_then_file_order():
    priorities = [0, -1, 5, 0, 5]
    rules = "".join(f"  - {{at: a, route: b, priority: {each}}}\n" for each in priorities)
    ranked = load(f"{NODES}rules:\n{rules}").rules_at["a"]
    assert [(each.rank, each.id[-1]) for each in ranked] == [*enumerate("35142")]


def test_a_leading_equals_sign_computes_and_a_second_escapes_it():
    output = rule("at: a\noutput: {x: [= amount + 1, {y: ==1, z: a=b}]}").output
    assert render(output["x"]) == '[amount + 1, {"y": "=1", "z": "a=b"}]'


def test_a_param_escapes_an_equals_sign_in_the_same_way():
    assert load(EMPTY + "params: {formula: ==A1}").params == {"formula": "=A1"}


def test_patterns_that_compile_to_too_much_are_refused(monkeypatch):
    monkeypatch.setattr(scope, "PATTERN_INSTRUCTIONS", 100_000)
    leaves = (
        {"name": "q", "operator": "matches_regex", "value": rf"{n}\w{{1000}}"} for n in range(50)
    )
    assert errors(plain(*leaves))[0].code == "too-large"


def test_a_list_param_adds_each_of_its_items():
    items = rule("add: {seen: = params.words}").adds["seen"]
    assert [each.value for each in items] == ["refund", "money back"]


def test_for_each_binds_the_element_with_its_declarations():
    body = "at: START\nroute: a\nfor_each: order.items\noutput: {n: = item.qty + index}"
    decision = Router(load(with_rule(body))).decide({"order": {"items": [{}, {"qty": 5}]}})
    assert [branch.payload for branch in decision.branches] == [{"n": 1}, {"n": 6}]


def test_a_leaf_may_name_a_key_called_state():
    found = load(with_rule(leaf("{name: state, operator: equal_to, value: CA}"), "")).rules[0]
    assert render(found.condition) == 'state.state equal_to "CA"'


def test_every_operator_of_the_library_is_known():
    types = [each for each in vars(operators).values() if hasattr(each, "export_in_rule_data")]
    assert set(OPERATORS) == {op["name"] for each in types for op in each.get_all_operators()}


@pytest.mark.parametrize("negation", NEGATIONS)
def test_a_negation_is_not_around_its_operator(negation):
    name = NEGATIONS[negation]
    value = {"string": "x", "number": "1", "list": "[x]"}.get(OPERATORS[name][0][-1], "x")
    negated = rule(leaf(f"{{name: anything, operator: {negation}, value: {value}}}"))
    assert negated == rule(leaf(f"{{not: {{name: anything, operator: {name}, value: {value}}}}}"))


@pytest.mark.parametrize(
    ("tree", "rendered"),
    [
        ("{name: amount, operator: less_than, value: = params.cap}", "amount less_than params.cap"),
        ("{name: facts.risky, operator: is_false, value: true}", "facts.risky is_false"),
        ("{name: intent, operator: equal_to, value: refund}", 'intent equal_to "refund"'),
        ("{name: tags, operator: contains, value: HOT}", 'tags contains "HOT"'),
        ("{name: 'meta.x-y[-1]', operator: non_empty}", 'meta["x-y"][-1] non_empty'),
    ],
)
def test_a_leaf_reads_what_an_expression_can(tree, rendered):
    assert render(rule(leaf(tree)).condition) == rendered


@pytest.mark.parametrize(
    ("marked", "code", "fragment"),
    [
        ("at: a\nroute: →bb", "unknown-node", "did you mean `b`?"),
        ("at: [a, →c]\nroute: b", "unknown-node", "applies at `c`"),
        ("at: →END\nroute: b", "bad-node", "already over"),
        ("at: a\nroute: →START", "bad-node", "never returns"),
        ("at: a\nroute: b\n→wehn: vip", "unknown-key", "did you mean `when`?"),
        ("at: a\nroute: b\npriority: →high", "wrong-type", "`priority` of rule `r`"),
        ("at: a\nroute: b\nwhen: →[vip]", "wrong-type", "quotes"),
        ("at: a\nroute: →[]", "bad-value", "empty"),
        ("at: a\nroute: →[b, END]", "bad-fan-out", "`END`"),
        ("at: a\nroute: →[b, b]", "bad-fan-out", "twice"),
        ("at: a\nroute: [a, b]\n→for_each: tags", "bad-fan-out", "one node"),
        ("at: a\nroute: b\nfor_each: →name", "type-mismatch", "a list is needed"),
        ("at: a\nroute: b\noutput: {x: = →item}", "unknown-input", "`item`"),
        ("at: a\nroute: b\nactions: [→{name: route, params: {node: b}}]", "duplicate-action", ""),
        ("at: a\nactions: [→{name: route, params: {to: b}}]", "bad-action", "node: NAME"),
        ("at: a\nactions: [{name: →notfy}]", "unknown-action", "did you mean `notify`?"),
        ("at: a\nactions: [→{name: notify}]", "missing-key", "without `team`"),
        ("at: a\nactions: [{name: notify, params: {→tema: x}}]", "unknown-param", "`team`"),
        ("at: a\nactions: [{name: notify, params: {team: →1}}]", "type-mismatch", "a string"),
        ("set: {→riksy: true}", "unknown-fact", "did you mean `risky`?"),
        ("set: {risky: →yes}", "type-mismatch", "a boolean is needed"),
        ("set: →{}", "no-effect", "empty `set`"),
        ("add: {risky: →x}", "type-mismatch", "starts as a boolean"),
        ("add: {seen: →= tags}", "type-mismatch", "computed list"),
        (leaf("{name: vip, operator: is_true}\n→when: vip"), "mixed-rule", "keep one"),
        (leaf("{all: →[]}"), "bad-value", "empty"),
        (leaf("{name: →amuont, operator: is_true}"), "unknown-input", "`amount`"),
        (leaf("{name: →'tags[]', operator: non_empty}"), "bad-path", "any("),
        (leaf("{name: amount, operator: →greater, value: 1}"), "unknown-operator", "greater_than"),
        (leaf("→{name: amount, operator: less_than}"), "missing-key", "`value`"),
        (leaf("{name: amount, operator: less_than, value: →'1'}"), "type-mismatch", "a number"),
        (leaf("{name: vip, operator: equal_to, value: →true}"), "type-mismatch", "`is_true`"),
        (leaf("{name: tier, operator: not_equal_to, value: →glod}"), "unknown-option", "`gold`"),
        (leaf("{name: tags, operator: contains_all, value: →[old]}"), "unknown-option", "old"),
        (leaf("{name: vip, operator: is_true, →params: {}}"), "unknown-key", "`params`"),
        (leaf('{name: name, operator: matches_regex, value: →"\\bx"}'), "bad-pattern", "backspace"),
    ],
)
def test_a_mistake_in_a_rule_is_shown_where_it_is(marked, code, fragment):
    assert_refused(with_rule(marked), code, fragment)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("route: b", "missing-key"),
        ("at: a\nwhen: vip", "no-effect"),
        ("at: a\nset: {risky: true}", "mixed-rule"),
        ("set: {risky: true}\noutput: {x: 1}", "mixed-rule"),
    ],
)
def test_a_rule_either_derives_facts_or_acts_at_a_node(body, code):
    assert error(with_rule(body)).code == code


CLASSIFIER = "classifiers:\n  c: {text: t, labels: [x], fallback: a}\n"


@pytest.mark.parametrize(
    ("marked", "code", "fragment"),
    [
        ("→rules: []", "missing-key", "`nodes`"),
        ("→nodes: {a: END}\nrules: []", "no-start", "START"),
        ("nodes: {START: END, →END: END}\nrules: []", "bad-node", "built in"),
        ("nodes: {START: {default: END, next: [→x]}}\nrules: []", "unknown-node", "`x`"),
        ("nodes: {→START: {next: [END]}}\nrules: []", "missing-key", "`default`"),
        (
            "nodes: {START: {default: END, next: [a]}, a: END, b: END}\n"
            "rules: [{at: START, route: END}, {at: START, route: a}, {at: START, route: →b}]",
            "not-in-next",
            "`next` of `START`",
        ),
        (
            "nodes: {START: END, a: b, b: END}\nrules: [{at: START, route: →[a, b]}]",
            "bad-fan-out",
            "different defaults",
        ),
        (
            NODES + "facts: {f: []}\nrules: [{set: {f: []}}, {id: →r, add: {f: x}}]",
            "mixed-fact",
            "`rule-1` sets",
        ),
        (EMPTY + "→input: {}", "unknown-key", "did you mean `inputs`?"),
        (EMPTY + "max_steps: →0", "bad-value", "greater than or equal to 1"),
        (EMPTY + "record: →inputs", "missing-key", "no `inputs`"),
        (EMPTY + "inputs: {a: →str}", "bad-value", "did you mean `string`?"),
        (EMPTY + "inputs: {a: string, →a.b: string}", "type-mismatch", "`a` an object"),
        (EMPTY + "inputs: {a.b: string, →a: list}", "type-mismatch", "`a` a list"),
        (EMPTY + "inputs: {a.b: string, →'a[\"b\"]': string}", "duplicate-input", "twice"),
        (EMPTY + "inputs: {→'a[0]': string}", "bad-path", "`[]`"),
        (EMPTY + "inputs: {→a..b: string}", "bad-path", "not a path"),
        (EMPTY + "inputs: {a: {type: number, default: →x}}", "type-mismatch", "a number"),
        (EMPTY + "inputs: {a: {type: datetime, default: →x}}", "type-mismatch", "a datetime"),
        (EMPTY + "inputs: {a: {type: string, options: [x, →1]}}", "type-mismatch", "quotes"),
        (EMPTY + "inputs: {a: {type: object, →options: [x]}}", "bad-value", "only strings"),
        (EMPTY + "inputs: {a: {type: number, options: [1], default: →2}}", "unknown-option", "2"),
        (EMPTY + "facts: {total: →= a + b}", "bad-value", "must be a constant"),
        (EMPTY + "inputs: {→a" + ".a" * 40 + ": string}", "too-deep", "40 steps"),
        (EMPTY + "actions: {→route: {}}", "name-clash", "built-in"),
        (EMPTY + CLASSIFIER + "inputs: {t: string, →c: string}", "name-clash", "classifier"),
        (EMPTY + CLASSIFIER.replace(" c:", " →c-1:"), "name-clash", "underscores"),
        (EMPTY + CLASSIFIER.replace("a}", "→z}"), "unknown-node", "falls back"),
        (EMPTY + CLASSIFIER.replace("[x]", "[x, →X]"), "duplicate-label", "letter case"),
        (EMPTY + CLASSIFIER.replace(" t,", " →c,"), "bad-text", "inputs and params"),
        (EMPTY + CLASSIFIER.replace(" t,", " →t + 1,"), "type-mismatch", "a string"),
        (EMPTY + "invariants: [{id: i, at: a, never: [b, →c]}]", "unknown-node", "`c`"),
        (EMPTY + "invariants: [{id: i, reaching: a, passes: →c}]", "unknown-node", "`c`"),
        (EMPTY + "invariants: [→{id: i, at: a, passes: b}]", "bad-invariant", "`reaching`"),
        (EMPTY + "tests: [{name: t, expect: →{}}]", "bad-test", "expects nothing"),
        (EMPTY + "tests: [→{name: t}]", "missing-key", "`expect`"),
        (EMPTY + "tests: [{name: t, expect: {→nod: a}}]", "unknown-key", "`node`"),
        (EMPTY + "tests: [{name: t, expect: {path: [a, →c]}}]", "unknown-node", "`c`"),
        (EMPTY + "tests: [{name: t, expect: {fired: [→r]}}]", "unknown-rule", "`r`"),
        (EMPTY + "tests: [{name: t, expect: {outcome: →route}}]", "bad-value", "`routed`"),
        (EMPTY + "tests: [{name: t, node: →c, expect: {node: a}}]", "unknown-node", "`c`"),
        (EMPTY + "tests: [{name: t, now: →today, expect: {node: a}}]", "bad-value", "RFC 3339"),
        (EMPTY + "tests: [{name: t, →updates: {a: {}}, expect: {node: a}}]", "bad-test", "path"),
        (
            EMPTY + CLASSIFIER + "tests: [{name: t, labels: {c: →y}, expect: {node: a}}]",
            "unknown-label",
            "choose from `x`",
        ),
    ],
    ids=lambda value: value[-40:],
)
def test_a_mistake_in_a_declaration_is_shown_where_it_is(marked, code, fragment):
    assert_refused(marked, code, fragment)


def test_invariants_take_one_node_or_a_list():
    text = "invariants:\n- {id: f, at: a, when: n > 1, never: [b, END]}\n"
    text += "- {id: p, reaching: b, passes: a}"
    fork, path = load(EMPTY + text).invariants
    assert replace(fork, condition=render(fork.condition)) == ForkInvariant(
        "f", ("a",), "n > 1", ("b", "END"), fork.location
    )
    assert path == PathInvariant("p", "b", ("a",), path.location)


def test_a_test_may_use_short_forms():
    text = "tests: [{name: t, updates: {a: {n: 1}}, expect: {path: [a], branches: [b]}}]"
    [test] = load(EMPTY + text).tests
    assert test.updates == {"a": ({"n": 1},)}
    assert test.expect == {"path": ["a"], "branches": ["b"]}


def facts(starts, *rules):
    return f"{NODES}facts: {starts}\nrules:\n" + "".join(f"  - {{{each}}}\n" for each in rules)


def test_a_long_chain_in_reverse_is_put_in_order():
    starts = {f"f{n}": 0 for n in range(3000, -1, -1)}
    links = (f"set: {{f{n}: = facts.f{n - 1}}}" for n in range(3000, 0, -1))
    strata = load(facts(starts, *links)).strata
    assert [stratum.facts[0].name for stratum in strata] == [*starts][::-1]


@pytest.mark.parametrize("seed", range(40))
def test_strata_are_the_cycles_and_each_follows_what_it_reads(seed):
    dice, names = random.Random(seed), "abcdefgh"
    reads = {(dice.choice(names), dice.choice(names)) for _ in range(dice.randrange(1, 14))}
    rules = (f"when: 1 in facts.{read}, add: {{{name}: 1}}" for name, read in sorted(reads))
    strata = load(facts({name: [] for name in names}, *rules)).strata
    reaches = set(reads)
    for _ in names:
        reaches |= {(a, d) for a, b in reaches for c, d in reaches if b == c}
    settled = set()
    for stratum in strata:
        members, first = {fact.name for fact in stratum.facts}, stratum.facts[0].name
        assert members == {first} | {x for x in names if {(first, x), (x, first)} <= reaches}
        assert stratum.cyclic == ((first, first) in reaches)
        assert (
            stratum.reads == {read for name, read in reads if name in members} - members <= settled
        )
        settled |= members
    assert settled == set(names)


@pytest.mark.parametrize(
    "closing",
    [
        "when: 1 not in facts.a, add: {b: 1}",
        "when: len(facts.a) > 0, add: {b: 1}",
        "when: x in facts.a, add: {b: 1}",
        "when: 1 in facts.a, add: {b: = x}",
        "when: 1 in facts.a, set: {b: []}",
    ],
)
def test_a_cycle_that_could_do_more_than_grow_is_named(closing):
    found = error(facts("{a: [], b: []}", "when: 1 in facts.b, add: {a: 1}", closing))
    assert found.code == "fact-cycle"
    assert found.message == "rule `rule-2` is part of a cycle of facts: `b` -> `a` -> `b`"


PLAIN = """\
- name: Reorder
  priority: -1
  conditions:
    any:
      - {name: a.b, operator: is_false, value: true, label: Empty}
      - name: note
        operator: non_empty
        value:
  actions:
    - {name: route, params: {node: =nowhere}, label: Go}
    - {name: log}
    - {name: log, params: []}
- conditions: {name: note, operator: equal_to, value: =x}
"""


def test_a_plain_file_loads_with_the_forms_that_real_ones_have():
    ruleset = load(PLAIN)
    decision = Router(ruleset).decide({"a.b": False, "note": "=x"})
    assert [(each.id, each.description) for each in ruleset.rules] == [
        ("rule-1", "Reorder"),
        ("rule-2", ""),
    ]
    assert decision.node == "END"
    assert [(each.name, each.params) for each in decision.actions] == [
        ("route", {"node": "=nowhere"}),
        ("log", {}),
        ("log", {}),
    ]


@pytest.mark.parametrize(
    ("marked", "code", "fragment"),
    [
        ("- conditions: {name: a, operator: →equals, value: 1}", "unknown-operator", "`equal_to`"),
        ("- conditions: {name: a, operator: is_true, →params: {x: 1}}", "unknown-key", "drop"),
        ("- conditions: {name: a, operator: matches_regex, value: →(a)\\1}", "bad-pattern", "back"),
        ("- conditions: {all: [{name: a, operator: is_true}], →any: []}", "unknown-key", "`any`"),
        ("- →conditions: {operator: x}", "missing-key", "name"),
        ("- →actions: []", "missing-key", "item 1 of the file has no `conditions`"),
        ("- →5", "wrong-type", "a mapping"),
    ],
)
def test_a_plain_file_is_refused_for_what_the_library_would_get_wrong(marked, code, fragment):
    assert_refused(marked, code, fragment)


@pytest.mark.parametrize(
    ("operator", "value", "codes"),
    [
        ("matches_regex", "\bsum\b", ["bad-pattern"]),
        ("less_than", "5", ["type-mismatch"]),
        ("contains_all", "ab", ["type-mismatch"]),
        ("contains", 5, []),
        ("equal_to", None, []),
    ],
)
def test_a_slip_that_the_library_would_load_is_only_a_warning(operator, value, codes):
    ruleset = load(plain({"name": "q", "operator": operator, "value": value}))
    assert [each.code for each in lint(ruleset)] == codes
