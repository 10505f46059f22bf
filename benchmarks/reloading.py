"""How soon an edit serves, and what compiling a large file does to decisions meanwhile.

python -m benchmarks.reloading
"""

import asyncio
import statistics
import tempfile
from pathlib import Path
from time import perf_counter

from turnout.app import AsyncService, Service, Settings
from turnout.app.messages import DecideRequest
from turnout.language import digest_of

INVARIANT = "invariants: [{id: no-debt, at: START, when: amount < 0, never: review}]\n"
PAUSE_SECONDS = 0.001


def rule_file(rules: int, edit: int, extra: str = "") -> bytes:
    rows = "".join(
        f"  - {{id: r{n}, at: START, route: review,"
        f" when: 'intent == \"i{n // 4}\" and tier == {n % 4} and amount > {n + edit}'}}\n"
        for n in range(rules)
    )
    return f"nodes: {{START: END, review: END}}\nrules:\n{rows}{extra}".encode()


async def edit_while_deciding(service: AsyncService, file: Path, source: bytes) -> list[float]:
    """How late each decision was, counted from when it was due, until the edit served."""
    request = DecideRequest(ruleset="edited", state_json='{"intent": "i1", "tier": 1, "amount": 9}')
    digest, delays = digest_of(source), []
    file.write_bytes(source)
    while True:
        due = perf_counter() + PAUSE_SECONDS
        await asyncio.sleep(PAUSE_SECONDS)
        decision = await service.decide(request)
        delays.append(perf_counter() - due)
        if decision.digest == digest:
            return delays


async def measure(folder: Path) -> None:
    file = folder / "rules" / "edited" / "1.0.0.yaml"
    file.parent.mkdir(parents=True)
    file.write_bytes(rule_file(1, 0))
    settings = Settings(rules=folder / "rules", store=f"sqlite:///{folder}/traces.db")
    service = AsyncService(Service(settings))
    print(f"{'file':28}{'write to live':>14}   decisions meanwhile: median, p99, worst")
    for name, rules, extra in (
        ("20 rules", 20, ""),
        ("20 rules and an invariant", 20, INVARIANT),
        ("1,000 rules", 1_000, ""),
        ("10,000 rules", 10_000, ""),
    ):
        waits, delays = [], []
        for edit in range(1, 6):
            source = rule_file(rules, edit, extra)
            started = perf_counter()
            delays += await edit_while_deciding(service, file, source)
            waits.append(perf_counter() - started)
        figures = statistics.median(delays), statistics.quantiles(delays, n=100)[-1], max(delays)
        shown = ", ".join(f"{each * 1000:.1f} ms" for each in figures)
        print(f"{name:28}{statistics.median(waits):12.2f} s   {shown}")
    await service.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measure(Path(scratch)))
