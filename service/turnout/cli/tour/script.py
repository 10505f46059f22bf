"""The demo's four scenes."""

import time
from collections.abc import Callable
from typing import Any

from turnout.app.messages import GetRunResponse, RuleSetInfo
from turnout.cli.tour.stage import Stage
from turnout.cli.tour.tools import QUERY_TOOLS, SUPPORT_TOOLS, State
from turnout.cli.tour.view import View
from turnout.client import Client, connect
from turnout.errors import DeadlineExceeded

QUERIES = (
    "What is 25% of 400?",
    "Find Python tutorials",
    "Get user record 123",
    "Write a poem about cats",
)
NEW_QUERY = "Who invented railway signals?"
REFUND = "Please refund my kettle"
COMPLAINT = "It came broken. Awful!"
AMOUNT_ON_REQUEST = 120
DOWNLOAD_SECONDS = 120
RELOAD_SECONDS = 60


def give_tour(stage: Stage, view: View) -> None:
    view.opening(stage)
    with connect(stage.address, tls=False, timeout=60, classify_timeout=DOWNLOAD_SECONDS) as client:
        tour = Tour(stage, client, view)
        tour.pick_tools()
        tour.route_tickets()
        tour.edit_a_rule()
        tour.replay()


class Tour:
    def __init__(self, stage: Stage, client: Client, view: View) -> None:
        self._rule_file = stage.rules / "query_router" / "1.0.0.yaml"
        self._client = client
        self._view = view

    def pick_tools(self) -> None:
        self._view.scene(
            "Rules pick the tool",
            "No model is asked. Each run below is read back from its trace.",
        )
        for query in QUERIES:
            self._query(query)

    def route_tickets(self) -> None:
        self._view.scene(
            "A model reads text, and only where a rule is waiting for it",
            "Rules settle all that the fields can. A missing field is never just false.",
        )
        show = self._view.run
        show("An order of $900: “I want my money back”", self._ticket(900, "I want my money back"))
        show("An order of $320, with no message", self._ticket(320))
        show(f"An order with no amount, until a person gives ${AMOUNT_ON_REQUEST}", self._ticket())

        with self._view.waiting("Loading the embedded model. The first time, it is 23 MB."):
            trace = self._ticket(80, REFUND)
        has_model = any(record.get("status") in ("ok", "unsure") for record in trace.records)
        if not has_model:
            self._view.note(
                "No model loaded (it needs the `local` extra and one download), "
                "so text takes the fallback."
            )
        show(f"An order of $80: “{REFUND}”", trace)
        if has_model:
            show(f"An order of $400: “{COMPLAINT}”", self._ticket(400, COMPLAINT))

    def edit_a_rule(self) -> None:
        self._view.scene(
            "Edit a rule while the server runs",
            "A version goes live only once it loads and passes its own tests.",
        )
        original, live = self._rule_file.read_text("utf-8"), self._await(lambda info: True).digest
        self._edit(original, "node: search}", "node: serach}")
        self._view.refusal(self._await(lambda info: bool(info.errors)).errors[0])
        self._view.note("The typo is refused, and the last good rules go on serving.")
        self._query(NEW_QUERY, brief=True)
        self._edit(original, "(search|find|", "(search|find|who|")
        self._await(lambda info: info.digest != live)
        self._view.note("With the typo gone and `who` added, it is live. No restart.")
        self._query(NEW_QUERY, brief=True)

    def replay(self) -> None:
        self._view.scene(
            "See what a change would do before it ships",
            "support 1.1.0 lowers the cap from $500 to $250. Replay decides the recorded tickets "
            "again under it, with no tool run and no model call.",
        )
        self._view.replay(self._client.replay("support", against="1.1.0"))

    def _query(self, query: str, *, brief: bool = False) -> None:
        run = self._client.start("query_router")
        run.drive(QUERY_TOOLS, {"query": query})
        self._view.run(f"“{query}”", self._client.get_run(run.id, explain=not brief))

    def _ticket(self, amount: int | None = None, message: str = "") -> GetRunResponse:
        order: dict[str, Any] = {"status": "paid"} | ({"amount": amount} if amount else {})
        state: State = {"order": order, "message": message}
        run = self._client.start("support")
        run.drive(SUPPORT_TOOLS, state, ask=lambda decision: AMOUNT_ON_REQUEST)
        return self._client.get_run(run.id, explain=True)

    def _edit(self, original: str, old: str, new: str) -> None:
        line = next(line for line in original.splitlines() if old in line)
        changed = line.replace(old, new)
        self._rule_file.write_text(original.replace(line, changed), "utf-8")
        self._view.edit("rules/query_router/1.0.0.yaml", line.strip(), changed.strip())

    def _await(self, condition: Callable[[RuleSetInfo], bool]) -> RuleSetInfo:
        deadline = time.monotonic() + RELOAD_SECONDS
        while time.monotonic() < deadline:
            for info in self._client.list_rule_sets():
                if info.name == "query_router" and condition(info):
                    return info
            time.sleep(0.05)
        raise DeadlineExceeded("the server did not notice the edit")
