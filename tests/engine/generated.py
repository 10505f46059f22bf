"""Random rule sets and requests. Small domains, so that conditions often hold and collide."""

from functools import partial

NUMBERS = [0, 1, 2, 3, -1, 2.5, 1.0000005, 2**53 + 1]
WORDS = ["a", "b", "A", "a b", "é", ""]
MOMENTS = ["2027-01-01T00:00:00Z", "2027-01-02T03:00:00+02:00"]
JUNK = [None, True, 1, "a", [], ["a", 1], {}, {"n": 1}, 1e308, float("nan")]

INPUTS = {
    "n": "number",
    "m": {"type": "number", "default": 1},
    "o.n": "number",
    "s": "string",
    "tier": {"type": "string", "options": ["a", "b"]},
    "flag": "boolean",
    "at": "datetime",
    "tags": "list",
    "free": "object",
    "rows[].n": "number",
    "rows[].s": "string",
}
PARAMS = {"cap": 2, "names": ["a", "b"], "caps": {"a": 1, "b": 3}}
FACTS = {"count": 0, "first": False, "second": False, "marks": ["z"], "more": []}
CLASSIFIERS = {"intent": {"text": "s", "labels": {"a": "One", "b": "Two"}, "fallback": "c"}}

# Each `{kind}` is filled in with a smaller expression of that kind.
LEAVES = {
    "number": [
        *("n", "m", "o.n", "get(n, 0)", "rows[0].n", "rows[-1].n", "free.n + 0", "len(tags)"),
        *("params.cap", "params.caps[s]", "get(params.caps[s], 2)", "steps()", "0", "1", "2.5"),
    ],
    "text": ["s", "tier", "intent", "rows[0].s", "get(s, 'b')"],
    "items": ["tags", "params.names", "tags[1:]", "get(tags, [])"],
    "truth": [
        *("flag", "not flag", "get(flag, false)", "n is None", "o.n is not None", "true", "tags"),
        *("tier == 'a'", "intent == 'b'", "s == 'a'", "s in ['a', 'b']", "'a' in tags", "'a' in s"),
        *("n == 1", "n in [1, 2]", "n > 1", "n <= 2", "0 < n < 3", "visits('a') > 0"),
        *("free.m", "free.m == free.k", "free.k in tags", "at > now()", "now() - at < days(1)"),
    ],
}
COMPOUNDS = {
    "number": [f"({{number}} {sign} {{number}})" for sign in ("+", "-", "*", "/", "//", "%")]
    + ["abs({number})", "-{number}", "round({number}, 1)", "min({number}, {number})", "len({text})"]
    + ["({number} if {truth} else {number})", "sum(r.n for r in rows if {truth})"]
    + ["max(r.n * {number} for r in rows)", "len({items})"],
    "text": ["{text}.lower()", "{text}.strip()", "({text} + {text})", "{text}[:1]"],
    "items": ["[r.s for r in rows if r.n > {number}]", "({items} + {items})", "[{text}, {number}]"],
    "truth": [f"{{number}} {sign} {{number}}" for sign in ("==", "!=", "<", "<=", ">", ">=")]
    + ["({truth} and {truth})", "({truth} or {truth})", "not ({truth})"] * 3
    + ["s == {text}", "s < {text}", "s in {items}", "{number} in tags", "{items} == {items}"]
    + ["{text}.startswith({text})", "has_word({text}, ['a b', 'É'])", "has_word(s, {items})"]
    + ["matches({text}, '^a|é')", "any(r.n > {number} for r in rows)"]
    + ["all(r.s == {text} for r in rows if {truth})", "any(t == r.s for r in rows for t in tags)"]
    + ["all(any(r.n <= q.n for q in rows) for r in rows)"],
}
OPERATORS = [
    *(
        ("n", name, [1, 2.5])
        for side in ("greater_than", "less_than")
        for name in (side, f"{side}_or_equal_to", "equal_to")
    ),
    *(
        ("s", name, ["a", "A", ""])
        for name in ("equal_to", "equal_to_case_insensitive", "starts_with", "contains")
    ),
    ("s", "matches_regex", ["a$", "b|é"]),
    ("s", "non_empty", [None]),
    ("flag", "is_true", [None]),
    ("flag", "is_false", [None]),
    ("tags", "contains", ["A", "b", "é", 1]),
    ("tags", "does_not_contain", ["A"]),
    ("tags", "contains_all", [["a", "B"], []]),
    ("tags", "shares_exactly_one_element_with", [["a", "B"]]),
]
# In the order in which the facts may read each other.
FACT_READS = [
    {"number": ["facts.count"]},
    {"truth": ["facts.first", "not facts.first"]},
    {"truth": ["facts.second"]},
    {"truth": ["'a' in facts.marks", "'b' not in facts.more"], "items": ["facts.marks"]},
]
MEMBERS = [f"'{item}' in facts.{name}" for item in "abz" for name in ("marks", "more")]


class Filler(dict):
    def __init__(self, fill):
        self.fill = fill

    def __missing__(self, kind):
        return self.fill(kind)


def expression(random, kind, depth=2, facts=4):
    reads = [read for level in FACT_READS[:facts] for read in level.get(kind, ())]
    if depth == 0 or random.random() < 0.35:
        return random.choice(LEAVES[kind] + reads * 3)
    smaller = partial(expression, random, depth=depth - 1, facts=facts)
    return random.choice(COMPOUNDS[kind]).format_map(Filler(smaller))


def conditions(random, depth=2):
    if depth == 0 or random.random() < 0.4:
        name, operator, values = random.choice(OPERATORS)
        return {"name": name, "operator": operator, "value": random.choice(values)}
    joiner = random.choice(["all", "any", "not"])
    parts = [conditions(random, depth - 1) for _ in range(random.randint(1, 3))]
    return {joiner: parts[0] if joiner == "not" else parts}


def condition(random, facts=4):
    if random.random() < 0.2:
        return {"conditions": {"all": [conditions(random)]}}
    return {"when": expression(random, "truth", random.randint(0, 3), facts)}


def fact_rule(random):
    level = random.randrange(4)
    if level == 3:
        member, other = random.choice(MEMBERS), expression(random, "truth", 1, level)
        when = random.choice([member, other, f"{member} and ({other})", f"{member} or ({other})"])
        return {"when": when, "add": {random.choice(["marks", "more"]): random.choice("ab")}}
    number = "= " + expression(random, "number", 1, level)
    value = random.choice([1, 0, number] if level == 0 else [True, False])
    return {**condition(random, level), "set": {list(FACTS)[level]: value}}


def fork_rule(random):
    value = "= " + expression(random, random.choice(list(LEAVES)), 1)
    effect = random.choice(
        [{"route": random.choice("abc")}] * 5
        + [
            {"route": "a", "output": {"x": value}},
            {"output": {random.choice("xy"): value}},
            {"actions": [{"name": "note", "params": {"what": "= " + expression(random, "text")}}]},
            {"route": ["a", "b"]},
            {"route": "b", "for_each": "rows", "output": {"x": value, "y": "= item.n + index"}},
        ]
    )
    return {**condition(random), **effect, "priority": random.choice([0, 0, 0, 1])}


def table_rule(random, templates):
    """A row of the kind that the compiled engine indexes."""
    cells = [
        template.format(w=repr(random.choice(WORDS[:-1])), k=random.randint(-1, 3))
        for template in random.sample(templates, random.randint(1, len(templates)))
    ]
    effect = random.choice([{"route": random.choice("abc")}] * 3 + [{"output": {"x": cells[0]}}])
    return {"when": random.choice([" and ", " and ", " or "]).join(cells), **effect}


CELLS = [
    *("s == {w}", "s.lower() in [{w}, 'b']", "n == {k}", "n > {k}", "{k} >= n", "{k} <= m < 3"),
    *("has_word(s, {w})", "matches(s, {w})", "{w} in s", "{w} in tags", "flag", "not flag"),
    *("facts.count == {k}", "get(o.n, 0) < {k}", "free.n == {k}"),
]


def rule_file(random):
    rules = [fact_rule(random) for _ in range(random.randint(0, 6))]
    shape = random.random()
    if shape < 0.6:
        rules += [fork_rule(random) for _ in range(random.randint(1, 5))]
    elif shape < 0.9:
        templates = random.sample(CELLS, random.randint(1, 3))
        rules += [table_rule(random, templates) for _ in range(random.randint(8, 40))]
    else:
        rows = range(random.randint(8, 40))
        rules += [{"conditions": {"all": [conditions(random, 0)]}, "route": "a"} for _ in rows]
    random.shuffle(rules)
    sections = {"params": PARAMS, "facts": FACTS, "classifiers": CLASSIFIERS, "inputs": INPUTS}
    return rules, {**sections, "actions": {"note": {"what": "string"}}}


def request(random):
    faults = random.choice([0, 0, 0.1, 0.3])

    def spoiled(fields):
        kept = {key: value for key, value in fields.items() if random.random() >= faults}
        return {
            k: random.choice(JUNK) if random.random() < faults / 2 else v for k, v in kept.items()
        }

    def several(make):
        return [make() for _ in range(random.randint(0, 3))]

    number, word = partial(random.choice, NUMBERS), partial(random.choice, WORDS)
    state = {
        "n": number(),
        "m": number(),
        "o": spoiled({"n": number()}),
        "s": word(),
        "tier": random.choice("aabbc"),
        "flag": random.random() < 0.5,
        "at": random.choice(MOMENTS),
        "tags": several(word),
        "free": spoiled({"n": number(), "m": random.choice(JUNK), "k": random.choice(JUNK)}),
        "rows": several(lambda: spoiled({"n": number(), "s": word()})),
    }
    labels = random.choice([{}, {"intent": "a"}, {"intent": "b"}, {"intent": ""}])
    return {"state": spoiled(state), "labels": labels, "now": random.choice(MOMENTS)}
