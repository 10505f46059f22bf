"""The fault drill: breaks one thing after another under steady load, then audits the store.

Everything runs on loopback and stops by itself. It exits 1 if a promise was broken.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from tests.support.callers import Caller
from tests.support.llm import FakeLLM
from tests.support.load import Load
from tests.support.postgres import Postgres
from tests.support.server import Server, eventually

RULES = Path(__file__).parent.parent / "rules"
SETTLE_SECONDS = 3


class Drill:
    def __init__(self, parts: ExitStack) -> None:
        self.rules = Path(parts.enter_context(tempfile.TemporaryDirectory()))
        shutil.copytree(RULES / "support", self.rules / "support")
        self.postgres = parts.enter_context(Postgres())
        self.llm = parts.enter_context(FakeLLM())
        flags = ["--workers", 2, "--llm-model", "fake", "--llm-url", self.llm.url]
        self.server = parts.enter_context(
            Server(self.rules, *flags, "--llm-timeout", 2, store=self.postgres.url)
        )

    def steady(self) -> None:
        time.sleep(SETTLE_SECONDS)

    def kill_a_worker(self) -> None:
        self.server.workers()[0].kill()
        eventually(lambda: self.server.events("worker restarted"))

    def kill_the_server(self) -> None:
        self.server.kill()
        time.sleep(1)
        self.server.start()

    def stop_and_restart_postgresql(self) -> None:
        self.postgres.stop()
        eventually(lambda: self.metric("turnout_spool_depth"))
        time.sleep(SETTLE_SECONDS)
        self.postgres.start()

    def break_and_mend_the_rules(self) -> None:
        file = self.rules / "support/1.0.0.yaml"
        good = file.read_text()
        for broken in ("", good.replace("route: human_review", "route: human_reveiw")):
            failed = self.failed_reloads()
            file.write_text(broken)
            eventually(lambda before=failed: self.failed_reloads() > before)
            time.sleep(1)
        file.write_text(good)

    def hang_the_llm(self) -> None:
        self.llm.hang()
        statuses = []

        def classify(number: int) -> None:
            with Caller(self.server) as caller:
                fields = {"ruleset": "support", "classifier": "intent", "text": f"Text {number}"}
                statuses.append(caller.post("classify", **fields).json()["status"])

        callers = [threading.Thread(target=classify, args=(number,)) for number in range(40)]
        for each in callers:
            each.start()
        for each in callers:
            each.join()
        assert len(statuses) == 40 and set(statuses) <= {"timeout", "circuit_open"}, statuses
        self.llm.answer("refund")

    def failed_reloads(self) -> float:
        return self.metric("turnout_reloads_total", result="failed")

    def metric(self, name: str, **labels: str) -> float:
        with Caller(self.server) as caller:
            return caller.metric(name, **labels)

    def replay(self) -> dict[str, int]:
        command = [sys.executable, "-m", "turnout", "replay", "support", "--against", "1.0.0"]
        options = ["--rules", self.rules, "--store", self.server.store, "--json"]
        return json.loads(subprocess.run([*command, *options], stdout=subprocess.PIPE).stdout)


def watch(load: Load, fault) -> dict[str, float]:
    """Cause one fault, let things settle, and say what the callers saw meanwhile."""
    answered, failed = len(load.answered), load.failures.total()
    load.longest_wait = 0.0
    started = time.monotonic()
    fault()
    time.sleep(SETTLE_SECONDS)
    return {
        "seconds": time.monotonic() - started,
        "answered": len(load.answered) - answered,
        "retried": load.failures.total() - failed,
        "wait": load.longest_wait,
    }


def main() -> int:
    with ExitStack() as parts:
        drill = Drill(parts)
        kills = [drill.kill_a_worker, drill.kill_the_server]
        unfelt = [
            drill.stop_and_restart_postgresql,
            drill.break_and_mend_the_rules,
            drill.hang_the_llm,
        ]
        felt = 0
        print(f"{'fault':28}{'seconds':>9}{'answered':>10}{'retried':>9}{'longest wait':>14}")
        with Load(drill.server, pause=0.02) as load:
            for fault in (drill.steady, *kills, *unfelt):
                seen = watch(load, fault)
                felt += fault not in kills and seen["retried"]
                row = "{seconds:9.1f}{answered:10,}{retried:9,}{wait:12.2f} s".format(**seen)
                print(f"{fault.__name__.replace('_', ' '):28}{row}", flush=True)
        eventually(lambda: drill.metric("turnout_spool_depth") == 0)
        report = drill.replay()
        broken = load.audit() | {
            "failed_without_a_kill": felt,
            "not_replayed": max(0, len(load.answered) - report["total"]),
            "replayed_differently": report["changed"] + report["undecidable"],
        }
    print(f"\n{len(load.answered):,} decisions answered")
    for name, count in broken.items():
        print(f"{count:9,} {name.replace('_', ' ')}")
    return int(any(broken.values()))


if __name__ == "__main__":
    sys.exit(main())
