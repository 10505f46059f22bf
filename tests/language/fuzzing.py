"""Random rule files, of which loading and compiling may raise RuleError and nothing else.

For a longer run than the test's: python -m tests.language.fuzzing SECONDS [FIRST SEED]
"""

import copy
import json
import random
import sys
import time
import traceback
from collections import Counter
from itertools import count
from pathlib import Path

import yaml

from tests.language.helpers import DECLARED, NODES, plain
from turnout.engine import Router
from turnout.language import RuleError, describe, lint, parse, rule_files
from turnout.language.operations import FUNCTIONS
from turnout.language.operators import OPERATOR_NAMES
from turnout.language.reader import read_document

LEAF = {"name": "a", "operator": "matches_regex", "value": "x+"}
SAMPLES = [
    *(file.read_bytes() for file in rule_files([Path(__file__).parents[2] / "rules"])),
    plain(LEAF, {"any": [LEAF]}, actions=[{"name": "hit", "params": {"n": 1}}]).encode(),
]
TREES = [read_document(sample, "").value for sample in SAMPLES]
HEADS = [
    read_document((head + NODES).encode(), "").value
    for head in (DECLARED, DECLARED[DECLARED.index("params:") :])
]

SCRAPS = [
    *(bytes([byte]) for byte in b"[]{}:,-?!&*|>'\"#%@`\\\t\n\r \0\xff="),
    *(b"&a ", b"*a", b"<<: ", b"---\n", b"!!set ", b"\xe2\x80\xa8", b"\xc2\x85", b"\xef\xbb\xbf"),
    *(b"\\ud800", b"\\0", b"1e999", b"null", b"START", b"END", b"? ", b"%YAML 1.1\n"),
]
ODD_VALUES = [None, True, 0, -1, 1.5, 10**40, "", " ", "=", "= 1 +", "START", "END", "a.b[]", "\0"]
ODD_VALUES += [[], [[]], [None], [1, "a"], {}, {"": 1}, {"all": []}, {"not": {}}, {"type": "list"}]
ATOMS = """amount name vip created tier tags order order.items meta anything state x item index
    params.cap params.words params.limits params.launch params.digits facts.risky facts.seen
    facts.reason intent 0 1 -1 2.5 1e308 true null "" "gold" "a" "(" r"\\b\\w+" [] {} now() steps()
    days(1) "2030-01-01T00:00:00Z" "0001-01-01T00:00:00+23:00" order.items[0].ships µ""".split()  # noqa: SIM905
FORMS = [
    *(f"(@ {op} @)" for op in (*"+-*/%<", "//", "==", "!=", ">=", "in", "and", "or", "is")),
    *(f"{name}(@)" for name in FUNCTIONS),
    *(f"{name}(@, @)" for name in ("get", "get", "min", "round", "matches", "has_word")),
    *("(not @)", "(-@)", "(@ not in @)", "(@ is None)", "(@ < @ <= @)", "(@ if @ else @)"),
    *("(@).qty", "(@)[@]", "(@)[@:@]", "(@)[0]", "(@).lower()", "(@).startswith(@)", "[@, @]"),
    *('{"k": @}', "[@ for x in @]", "any(@ for x in @ if @)", "max(@ for x in @ for y in @)"),
]


def expression(dice, depth=3):
    if depth == 0 or dice.random() < 0.3:
        return dice.choice(ATOMS)
    first, *parts = dice.choice(FORMS).split("@")
    return first + "".join(expression(dice, depth - 1) + part for part in parts)


def with_random_expression(dice):
    text, at = expression(dice), {"at": "START", "route": "a"}
    leaf = {
        "name": dice.choice(ATOMS),
        "operator": dice.choice(OPERATOR_NAMES),
        "value": f"={text}",
    }
    rule = dice.choice(
        [
            {**at, "when": text},
            {**at, "output": {"x": f"={text}"}},
            {**at, "for_each": dice.choice([text, "order.items"]), "output": {"x": f"={text}"}},
            {**at, "conditions": leaf},
            {dice.choice(["set", "add"]): {dice.choice(["risky", "seen", "reason"]): f"={text}"}},
        ]
    )
    return json.dumps({**dice.choice(HEADS), "rules": [rule]}).encode()


def with_damaged_bytes(dice):
    data = bytearray(dice.choice(SAMPLES))
    for _ in range(dice.randint(1, 3)):
        at, other = dice.randrange(len(data)), dice.randrange(len(data))
        patch = dice.choice([b"", dice.choice(SCRAPS), data[other : other + dice.randrange(40)]])
        data[at : at + dice.choice([0, 0, 1, 8])] = patch
    return bytes(data)


def slots(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from slots(value[key])


def with_damaged_values(dice):
    tree = copy.deepcopy(dice.choice(TREES))
    for _ in range(dice.randint(1, 3)):
        (holder, key), (other, other_key) = dice.choices([*slots(tree)] or [([0], 0)], k=2)
        value = copy.deepcopy(dice.choice([other[other_key], dice.choice(ODD_VALUES)]))
        if dice.random() < 0.2:
            del holder[key]
        elif isinstance(holder, dict) and dice.random() < 0.3:
            holder[str(other_key)] = value
        else:
            holder[key] = value
    return dice.choice([json.dumps, lambda tree: yaml.dump(tree, Dumper=yaml.CDumper)])(
        tree
    ).encode()


def attempt(seed):
    """Whether the seed's file loaded."""
    dice = random.Random(seed)
    make = dice.choices(
        [with_random_expression, with_damaged_bytes, with_damaged_values], [4, 1, 1]
    )
    try:
        ruleset = parse(make[0](dice), file=dice.choice(["1.yaml"] * 9 + ["1.json"]))
    except RuleError as error:
        assert error.diagnostics
        str(error).encode()
        return False
    lint(ruleset)
    describe(ruleset)
    Router(ruleset)
    Router(ruleset, "interpreter")
    return True


def main(seconds, first_seed=0):
    tally, deadline = Counter(), time.monotonic() + seconds
    for seed in count(first_seed):
        if time.monotonic() > deadline:
            break
        try:
            tally["loaded" if attempt(seed) else "refused"] += 1
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            fault = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
            tally[fault] += 1
            if tally[fault] == 1:
                print(f"seed {seed}: {fault}: {error}", flush=True)
    print(dict(tally), f"in {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
