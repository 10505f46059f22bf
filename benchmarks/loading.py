"""How long a rule file takes to load, and how much memory: each in a process of its own.

    python -m benchmarks.loading [PART OF A SHAPE'S NAME]

CPU seconds for `parse` and for compiling a Router, and the process's peak resident memory.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from turnout.engine import Router
from turnout.language import parse

SIZES = (1_000, 10_000, 20_000)
TIERS = ("free", "plus", "gold", "team")
HEAD = "nodes: {START: END, matched: END}\n"
SMALL_FILE = Path(__file__).parent.parent / "rules" / "support" / "1.0.0.yaml"


def routes(conditions: list[str]) -> str:
    rule = "  - id: r{}\n    at: START\n    when: {}\n    route: matched\n"
    return "rules:\n" + "".join(rule.format(*each) for each in enumerate(conditions))


def table(size: int) -> str:
    row = 'intent == "intent{}" and tier == "{}" and amount > {}'
    return HEAD + routes([row.format(n // 4, TIERS[n % 4], n % 500) for n in range(size)])


def table_with_options(size: int) -> str:
    intents = ", ".join(f"intent{n}" for n in range(size // 4))
    inputs = f"intent: {{type: string, options: [{intents}]}}, tier: string, amount: number"
    return f"inputs: {{{inputs}}}\n{table(size)}"


def leaves(n: int) -> list[dict[str, object]]:
    return [
        {"name": "intent", "operator": "equal_to", "value": f"intent{n // 4}"},
        {"name": "tier", "operator": "equal_to", "value": TIERS[n % 4]},
        {"name": "amount", "operator": "greater_than", "value": n % 500},
    ]


def conditions(size: int) -> str:
    lines = [HEAD + "rules:"]
    for n in range(size):
        lines += [f"  - id: r{n}", "    at: START", "    conditions:", "      all:"]
        lines += ["        - " + json.dumps(leaf).replace('"', "") for leaf in leaves(n)]
        lines += ["    actions:", "      - {name: route, params: {node: matched}}"]
    return "\n".join(lines)


def plain_json(size: int) -> str:
    rules = [
        {"conditions": {"all": leaves(n)}, "actions": [{"name": "hit", "params": {"id": n}}]}
        for n in range(size)
    ]
    return json.dumps(rules, indent=2)


def patterns(size: int) -> str:
    return HEAD + routes([rf'matches(text, r"(?i)\bword{n}s?\s+\d+\b")' for n in range(size)])


def fact_chain(size: int) -> str:
    facts = "facts:\n" + "".join(f"  f{n}: false\n" for n in range(size + 1))
    link = "  - {{when: facts.f{}, set: {{f{}: true}}}}\n"
    links = "".join(link.format(n - 1, n) for n in range(size, 0, -1))
    return HEAD + facts + routes([f"facts.f{size}"]) + links


SHAPES: dict[str, Callable[[int], str]] = {
    "table, `when`": table,
    "table, `when`, declared options": table_with_options,
    "table, `conditions`": conditions,
    "plain business-rules JSON": plain_json,
    "a pattern in each rule": patterns,
    "fact chain in reverse": fact_chain,
}


def measure(shape: str, size: int) -> None:
    source = SHAPES[shape](size).encode()
    parse(table(1).encode())  # imports, which the figure for `turnout check` covers
    start = time.process_time()
    ruleset = parse(source)
    parsed = time.process_time()
    Router(ruleset)
    compiled = time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    seconds = f"{parsed - start:.2f} | {compiled - parsed:.2f} | {compiled - start:.2f}"
    print(f"| {shape} | {size:,} | {seconds} | {peak} |")


def check_milliseconds(bytecode: str) -> float:
    """With bytecode cached, as it is in an installed copy."""
    env = {**os.environ, "PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "turnout", "check", SMALL_FILE], check=True, env=env)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def main(wanted: str = "") -> None:
    print("| shape | rules | parse, s | compile, s | total, s | peak, MB |")
    print("| --- | --- | --- | --- | --- | --- |", flush=True)
    for name in SHAPES:
        for size in SIZES if wanted in name else ():
            command = [sys.executable, "-m", "benchmarks.loading", "--measure", name, str(size)]
            subprocess.run(command, check=True)
    with tempfile.TemporaryDirectory() as bytecode:
        whole_process = median(check_milliseconds(bytecode) for _ in range(9))
    print(f"\n`turnout check` on a small file, whole process: {whole_process:.0f} ms of CPU")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(sys.argv[2], int(sys.argv[3]))
    else:
        main(*sys.argv[1:])
