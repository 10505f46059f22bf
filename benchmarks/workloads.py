"""Rule sets of several shapes, each written for Turnout and for every peer that can express it.

An answer is the id of the first rule that holds, or "" if none does. Where `collects` is set, it
is the ids of all that hold.
"""

import json
import random
import string
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

STATES = 500
TIERS = ["free", "plus", "gold", "team"]


@dataclass
class Row:
    """One rule, in each language."""

    when: str
    zen: dict[str, str]  # a decision table's cells by field; the field "" takes a whole expression
    clips: str | None = None  # patterns over the `state` template
    conditions: dict[str, Any] | None = None  # business-rules
    rego: str | None = None


@dataclass
class Workload:
    name: str
    rows: list[Row]
    states: list[dict[str, Any]]
    collects: bool = False
    # Rules that derive facts, for the shapes that have them.
    facts: dict[str, Any] = field(default_factory=dict)
    fact_rules: list[dict[str, Any]] = field(default_factory=list)
    zen_facts: dict[str, str] = field(default_factory=dict)
    clips_facts: list[str] = field(default_factory=list)

    def rule_file(self) -> bytes:
        if self.collects:
            return json.dumps(self.business_rules()).encode()
        routes = [
            {"id": f"r{n}", "at": "START", "when": row.when, "route": "matched"}
            for n, row in enumerate(self.rows)
        ]
        nodes = {"START": "END", "matched": "END"}
        file = {"nodes": nodes, "facts": self.facts, "rules": self.fact_rules + routes}
        return json.dumps(file).encode()

    def business_rules(self) -> list[dict[str, Any]]:
        return [
            {"conditions": row.conditions, "actions": [{"name": "hit", "params": {"id": f"r{n}"}}]}
            for n, row in enumerate(self.rows)
        ]


def leaf(name: str, operator: str, value: Any) -> dict[str, Any]:
    return {"name": name, "operator": operator, "value": value}


def states(make: Callable[[], dict[str, Any]]) -> list[dict[str, Any]]:
    # Through JSON, so that no string is the very object that a rule holds.
    return list(json.loads(json.dumps([make() for _ in range(STATES)])))


def table(size: int) -> Workload:
    dice = random.Random(size)
    rows = []
    for n in range(size):
        intent, tier, floor = f"intent{n // 4}", TIERS[n % 4], dice.randrange(500)
        leaves = [
            leaf("intent", "equal_to", intent),
            leaf("tier", "equal_to", tier),
            leaf("amount", "greater_than", floor),
        ]
        rows.append(
            Row(
                f'intent == "{intent}" and tier == "{tier}" and amount > {floor}',
                {"intent": f'"{intent}"', "tier": f'"{tier}"', "amount": f"> {floor}"},
                f'(state (intent "{intent}") (tier "{tier}") (amount ?a&:(> ?a {floor})))',
                {"all": leaves},
                f'input.intent == "{intent}"; input.tier == "{tier}"; input.amount > {floor}',
            )
        )

    def state() -> dict[str, Any]:
        intent = f"intent{dice.randrange(size) // 4}"
        return {"intent": intent, "tier": dice.choice(TIERS), "amount": dice.randrange(1_000)}

    return Workload(f"table of {size:,}", rows, states(state))


def ranges() -> Workload:
    dice = random.Random(1)
    edges = sorted(dice.sample(range(1_000_000), 1_001))
    bands = dice.sample(list(pairwise(edges)), 1_000)
    rows = [
        Row(
            f"{low} <= amount < {high}",
            {"amount": f"[{low}..{high})"},
            f"(state (amount ?a&:(>= ?a {low})&:(< ?a {high})))",
            {
                "all": [
                    leaf("amount", "greater_than_or_equal_to", low),
                    leaf("amount", "less_than", high),
                ]
            },
        )
        for low, high in bands
    ]
    return Workload("1,000 ranges", rows, states(lambda: {"amount": dice.randrange(1_000_000)}))


def any_groups() -> Workload:
    dice = random.Random(2)
    rows = []
    for _ in range(1_000):
        intents = [f"intent{n}" for n in dice.sample(range(2_000), 3)]
        tiers = dice.sample(TIERS, 2)
        groups = {"intent": intents, "tier": tiers}
        quoted = {name: [f'"{value}"' for value in values] for name, values in groups.items()}
        either = [" or ".join(f"{name} == {x}" for x in values) for name, values in quoted.items()]
        slots = [f"({name} {'|'.join(values)})" for name, values in quoted.items()]
        trees = [[leaf(name, "equal_to", x) for x in values] for name, values in groups.items()]
        rows.append(
            Row(
                " and ".join(f"({group})" for group in either),
                {name: ", ".join(values) for name, values in quoted.items()},
                f"(state {' '.join(slots)})",
                {"all": [{"any": tree} for tree in trees]},
            )
        )

    def state() -> dict[str, Any]:
        return {"intent": f"intent{dice.randrange(2_000)}", "tier": dice.choice(TIERS)}

    return Workload("1,000 `any` groups", rows, states(state))


def _vocabulary(dice: random.Random) -> tuple[list[str], list[dict[str, Any]]]:
    """1,000 keywords, and 2 KB texts of which most hold one of them."""
    words = [
        "".join(dice.choices(string.ascii_lowercase, k=dice.randint(6, 9))) for _ in range(5_000)
    ]
    keywords, others = words[:1_000], words[1_000:]

    def state() -> dict[str, Any]:
        text = dice.choices(others, k=240)
        if dice.random() < 0.8:
            text[dice.randrange(240)] = f"{dice.choice(keywords)} {dice.randrange(100)},"
        return {"text": " ".join(text).capitalize() + "."}

    return keywords, states(state)[:100]


def keywords() -> Workload:
    words, texts = _vocabulary(random.Random(3))
    # The peers have no whole-word search, so they get the cheaper one for a substring.
    rows = [
        Row(
            f'has_word(text, "{word}")',
            {"lower(text)": f'contains($, "{word}")'},
            f'(state (text ?t&:(str-index "{word}" ?t)))',
            {"all": [leaf("text", "contains", word)]},
        )
        for word in words
    ]
    return Workload("1,000 keywords, 2 KB", rows, [{"text": t["text"].lower()} for t in texts])


def patterns() -> Workload:
    words, texts = _vocabulary(random.Random(4))
    rows = [
        Row(
            f'matches(text, "{pattern}")',
            {"text": f'matches($, "{pattern}")'},
            conditions={"all": [leaf("text", "matches_regex", pattern)]},
        )
        for pattern in (f"{word}s? +[0-9]+" for word in words)
    ]
    return Workload("1,000 regexes, 2 KB", rows, texts[:20])


def fact_chain() -> Workload:
    dice, depth = random.Random(5), 50
    links = range(depth, 0, -1)
    return Workload(
        f"{depth}-deep fact chain",
        [Row(f"facts.f{depth}", {f"f{depth}": "true"}, f"(reached {depth})")],
        states(lambda: {"amount": dice.randrange(1_000)}),
        facts={f"f{n}": False for n in range(depth + 1)},
        fact_rules=[
            *(
                {"id": f"f{n}", "when": f"facts.f{n - 1} and amount > {n}", "set": {f"f{n}": True}}
                for n in links
            ),
            {"id": "f0", "when": "amount > 0", "set": {"f0": True}},
        ],
        zen_facts={"f0": "amount > 0"}
        | {f"f{n}": f"$.f{n - 1} and amount > {n}" for n in reversed(links)},
        clips_facts=[
            "(logical (state (amount ?a&:(> ?a 0)))) => (assert (reached 0))",
            *(
                f"(logical (reached {n - 1})) (state (amount ?a&:(> ?a {n}))) "
                f"=> (assert (reached {n}))"
                for n in links
            ),
        ],
    )


def quantifiers() -> Workload:
    dice = random.Random(6)
    rows = [
        Row(
            'any(item.price > 995 and item.kind == "gold" for item in items)',
            {"": 'some(items, #.price > 995 and #.kind == "gold")'},
            '(exists (items (price ?p&:(> ?p 995)) (kind "gold")))',
        ),
        Row(
            "all(item.price > 5 for item in items)",
            {"": "all(items, #.price > 5)"},
            "(state) (not (items (price ?p&:(<= ?p 5))))",
        ),
    ]

    def item() -> dict[str, Any]:
        return {"price": dice.randrange(1_000), "kind": dice.choice(TIERS)}

    lists = states(lambda: {"items": [item() for _ in range(100)]})[:100]
    return Workload("quantifiers over 100 items", rows, lists)


def plain_file(size: int) -> Workload:
    dice = random.Random(size + 7)
    rows = []
    for _ in range(size):
        floor, tier, tag = dice.randrange(1_000), dice.choice(TIERS), f"tag{dice.randrange(40)}"
        leaves = [
            leaf("amount", "greater_than", floor),
            leaf("tier", "equal_to", tier),
            leaf("tags", "contains", tag),
        ]
        rows.append(
            Row(
                "",
                {"amount": f"> {floor}", "tier": f'"{tier}"', "tags": f'contains($, "{tag}")'},
                f'(state (tier "{tier}") (amount ?a&:(> ?a {floor})) (tags $? "{tag}" $?))',
                {"all": leaves},
            )
        )

    def state() -> dict[str, Any]:
        tags = [f"tag{n}" for n in dice.sample(range(40), 3)]
        return {"amount": dice.randrange(1_000), "tier": dice.choice(TIERS), "tags": tags}

    return Workload(f"plain business-rules file of {size:,}", rows, states(state), collects=True)


def every_workload() -> list[Workload]:
    tables = [table(size) for size in (10, 1_000, 10_000)]
    shapes = [ranges(), any_groups(), keywords(), patterns(), fact_chain(), quantifiers()]
    return [*tables, *shapes, plain_file(10), plain_file(1_000)]
