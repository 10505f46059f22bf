"""How long `turnout verify` takes on 200 rules, and `turnout diff` on 1,000.

    python -m benchmarks.proofs [PART OF A SHAPE'S NAME]

CPU seconds of the whole command, start-up and loading included. Each diff is run twice: against a
copy with three rules taken out, and against one with all its rules shuffled.
"""

import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.workloads import TIERS, any_groups, keywords, patterns, plain_file, ranges, table

NODES = [f"node{n}" for n in range(20)]
VERIFIED, COMPARED = 200, 1_000
PATIENCE_SECONDS = 60

Rules = list[dict[str, Any]]
Shape = Callable[[int], tuple[Rules, dict[str, Any]]]


def routes(conditions: list[Any], at: Callable[[int], str] = lambda _: "START") -> Rules:
    dice = Random(0)
    return [
        {
            "at": at(n),
            "when" if type(each) is str else "conditions": each,
            "route": dice.choice(NODES),
        }
        for n, each in enumerate(conditions)
    ]


def rows_of(workload: Callable[[], Any]) -> Shape:
    return lambda size: (routes([row.when for row in workload().rows[:size]]), {})


def with_options_and_outputs(size: int) -> tuple[Rules, dict[str, Any]]:
    intents = {"type": "string", "options": [f"intent{n}" for n in range(size // 4)]}
    inputs = {"intent": intents, "tier": {"type": "string", "options": TIERS}, "amount": "number"}
    rules = routes([row.conditions for row in table(size).rows])
    return [{**rule, "output": {"row": n}} for n, rule in enumerate(rules)], {"inputs": inputs}


def loose_condition(dice: Random) -> str:
    cells = [
        f"n{dice.randrange(10)} {dice.choice(['<', '>', '>=', '=='])} {dice.randrange(100)}",
        f"s{dice.randrange(5)} == 'v{dice.randrange(8)}'",
        f"t{dice.randrange(5)} in ['v{dice.randrange(8)}', 'v{dice.randrange(8)}']",
        f"{dice.choice(['', 'not '])}get(b{dice.randrange(10)}, false)",
    ]
    return " and ".join(dice.sample(cells, dice.randint(3, 4)))


def overlapping(size: int) -> tuple[Rules, dict[str, Any]]:
    dice = Random(1)
    return routes([loose_condition(dice) for _ in range(size)]), {}


def many_forks(size: int) -> tuple[Rules, dict[str, Any]]:
    dice, forks = Random(2), ["START", *NODES]
    return routes([loose_condition(dice) for _ in range(size)], lambda n: forks[n % len(forks)]), {}


def fact_chain(size: int) -> tuple[Rules, dict[str, Any]]:
    depth = size - 20
    links = [
        {"when": f"facts.f{n} and amount > {n}", "set": {f"f{n + 1}": True}} for n in range(depth)
    ]
    forks = routes(
        [f"facts.f{n} and not facts.f{n + depth // 20}" for n in range(0, depth, depth // 20)][:20]
    )
    return links + forks, {"facts": {f"f{n}": n == 0 for n in range(depth + 1)}}


def arithmetic(size: int) -> tuple[Rules, dict[str, Any]]:
    row = "region == 'r{}' and price * 1.{} + shipping > {}"
    return routes([row.format(n, n % 25 + 1, 100 + n) for n in range(size)]), {}


def quantifiers(size: int) -> tuple[Rules, dict[str, Any]]:
    row = "any(item.sku == 'sku{}' and item.count > {} for item in items)"
    return routes([row.format(n, n % 7) for n in range(size)]), {}


SHAPES: dict[str, Shape] = {
    "table": lambda size: (routes([row.when for row in table(size).rows]), {}),
    "table with options, `conditions` and outputs": with_options_and_outputs,
    "ranges": rows_of(ranges),
    "`any` groups": rows_of(any_groups),
    "overlapping rules on 30 inputs": overlapping,
    "21 forks": many_forks,
    "fact chain": fact_chain,
    "keywords": rows_of(keywords),
    "regexes": rows_of(patterns),
    "float arithmetic": arithmetic,
    "quantifiers": quantifiers,
    "plain business-rules file": lambda size: (plain_file(size).business_rules(), {"plain": True}),
}


def write(file: Path, rules: Rules, sections: dict[str, Any]) -> str:
    nodes = dict.fromkeys(["START", *NODES], "END")
    whole = rules if "plain" in sections else {"nodes": nodes, "rules": rules, **sections}
    file.write_text(json.dumps(whole, indent=1))
    return str(file)


def timed(*arguments: str) -> tuple[float, Any]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "turnout", *arguments, "--json"]
    try:
        output = subprocess.run(command, stdout=subprocess.PIPE, timeout=PATIENCE_SECONDS).stdout
    except subprocess.TimeoutExpired:
        output = "null"
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, json.loads(output)


def cells(shape: Shape, folder: Path) -> Iterator[str]:
    seconds, report = timed("verify", write(folder / "small.json", *shape(VERIFIED)))
    codes = [finding["code"] for finding in report["files"][0]["findings"]]
    yield f"{seconds:.1f} s, {len(codes)} findings, {codes.count('undecided')} undecided"

    rules, sections = shape(COMPARED)
    old = write(folder / "old.json", rules, sections)
    fewer = [rule for n, rule in enumerate(rules) if n % (COMPARED // 3) != COMPARED // 10]
    for edited in (fewer, Random(3).sample(rules, len(rules))):
        seconds, report = timed("diff", old, write(folder / "new.json", edited, sections))
        if report is None:
            yield f"over {PATIENCE_SECONDS} s"
            continue
        found = "equivalent" if report["equivalent"] else f"{len(report['changes'])} changes"
        yield f"{seconds:.1f} s, {found}{', incomplete' if report['undecided'] else ''}"


def main(wanted: str = "") -> None:
    print(f"| shape | verify {VERIFIED} | diff {COMPARED:,}, three removed | shuffled |")
    print("| --- | --- | --- | --- |")
    for name, shape in SHAPES.items():
        if wanted in name:
            print(f"| {name} |", end="")
            with tempfile.TemporaryDirectory() as folder:
                for cell in cells(shape, Path(folder)):
                    print(f" {cell} |", end="", flush=True)
            print()


if __name__ == "__main__":
    main(*sys.argv[1:])
