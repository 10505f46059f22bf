"""How the demo looks: drawn for a terminal, or as one JSON object a line."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from io import TextIOWrapper
from typing import Any

from rich.console import Console
from rich.text import Text

from turnout.app.messages import GetRunResponse
from turnout.cli.options import echo_json
from turnout.cli.tour.stage import Stage
from turnout.language import Diagnostic
from turnout.replay import Report, wording

WIDEST = 100
NARROWEST = 20
MARGIN = "   "
NODE_WIDTH = 17
RULE_WIDTH = 18
VERDICTS = {"yes": ("✓", "green"), "no": ("✗", "dim"), "unknown": ("?", "yellow")}


class View:
    """Each part of the tour shows nothing until a subclass draws it."""

    def opening(self, stage: Stage) -> None: ...

    def scene(self, title: str, text: str) -> None: ...

    def note(self, text: str) -> None: ...

    def run(self, title: str, trace: GetRunResponse) -> None: ...

    def edit(self, file: str, old: str, new: str) -> None: ...

    def refusal(self, error: Diagnostic) -> None: ...

    def replay(self, report: Report) -> None: ...

    def closing(self, text: str) -> None: ...

    def console(self, stage: Stage) -> None: ...

    def waiting(self, text: str) -> AbstractContextManager[object]:
        return nullcontext()


class JsonView(View):
    def note(self, text: str) -> None:
        echo_json({"event": "note", "text": text})

    def run(self, title: str, trace: GetRunResponse) -> None:
        echo_json(
            {"event": "run", "title": title, "run_id": trace.run_id, "records": trace.records}
        )

    def edit(self, file: str, old: str, new: str) -> None:
        echo_json({"event": "edit", "file": file, "old": old, "new": new})

    def refusal(self, error: Diagnostic) -> None:
        echo_json({"event": "refusal", "error": error})

    def replay(self, report: Report) -> None:
        echo_json({"event": "replay", "report": report})

    def console(self, stage: Stage) -> None:
        echo_json(
            {
                "event": "serving",
                "grpc": stage.address,
                "http": stage.url,
                "rules": str(stage.rules),
            }
        )


class TerminalView(View):
    def __init__(self) -> None:
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # not every terminal can draw the track
        self._console = Console(highlight=False)
        self._console.width = min(self._console.width, WIDEST)
        self._scenes = 0
        self._titles: dict[str, str] = {}

    def opening(self, stage: Stage) -> None:
        self._print(Text("Turnout decides an agent's next step by rules.", "bold"), margin="")
        where = f"A real server is up at {stage.address}. The tools run here, in the caller."
        self._print(Text(where, "dim"), margin="")

    def scene(self, title: str, text: str) -> None:
        self._scenes += 1
        self._console.print()
        self._console.rule(Text(f"{self._scenes}  {title}", "bold cyan"), align="left", style="dim")
        self._print(Text(text, "dim"))

    def note(self, text: str) -> None:
        self._console.print()
        self._console.print(Text(f"   {text}", "yellow"), soft_wrap=True)

    def run(self, title: str, trace: GetRunResponse) -> None:
        self._titles[trace.run_id] = title
        self._console.print()
        self._print(Text(title, "bold"))
        for line in _track(trace.records):
            self._print(line, then=Text(f"│{'':{RULE_WIDTH + 5}}", "dim"))

    def edit(self, file: str, old: str, new: str) -> None:
        self._console.print()
        self._print(Text.assemble((file, "bold"), (f"\n-  {old}", "red"), (f"\n+  {new}", "green")))

    def refusal(self, error: Diagnostic) -> None:
        self._print(Text(f"line {error.line}: {error.message}\nhint: {error.hint}"))

    def replay(self, report: Report) -> None:
        self._console.print()
        self._print(Text(wording.headline(report), "bold"))
        for change in report.runs:
            self._console.print()
            self._print(Text(self._titles[change.run_id]))
            for version, node, rule, style in (
                (change.version, change.old, change.old_rule, "dim"),
                (report.version, change.new, change.new_rule, "green"),
            ):
                why = f"by {rule}" if rule else "by default"
                line = f"  {version}  {change.node} → {node:{NODE_WIDTH}}{why}"
                self._print(Text(line, style))

    def closing(self, text: str) -> None:
        self._console.print()
        self._print(Text(text), margin="")

    def console(self, stage: Stage) -> None:
        self._console.print()
        self._console.print(Text.assemble("The console is at ", (stage.url, "bold cyan underline")))
        self._console.print(Text(f"Edit the rules in {stage.rules}", "dim"), soft_wrap=True)
        self._console.print(Text("Ctrl-C stops the server and removes them.", "dim"))

    def waiting(self, text: str) -> AbstractContextManager[object]:
        return self._console.status(Text(text, "dim"))

    def _print(self, text: Text, margin: str = MARGIN, then: Text | None = None) -> None:
        """Wrap the text. Its later lines start with `then`, to hang under the first."""
        width = self._console.width - len(margin)
        first, *rest = text.wrap(self._console, width)
        if then and rest:
            rest = list(text[len(first) :].wrap(self._console, max(width - len(then), NARROWEST)))
        for line in (first, *((then or Text()) + line for line in rest)):
            line.rstrip()
            self._console.print(Text(margin) + line, soft_wrap=True)


def _track(records: list[dict[str, Any]]) -> Iterator[Text]:
    """A run as a railway line: each step is a station, and between them is why it went there."""
    yield Text("○ START", "dim")
    for record in records:
        if record["kind"] == "step":
            said = " ".join(map(str, record["output"].values()))
            yield Text.assemble((f"● {record['node']:{NODE_WIDTH}}", "cyan"), said)
        elif record["kind"] == "classification":
            yield _between("»", "magenta", "classifier", _classified(record))
        else:
            yield from _reasons(record)
    yield Text("○ END", "dim")


def _reasons(decision: dict[str, Any]) -> Iterator[Text]:
    _heading, *lines = decision.get("explanation", "").split("\n")
    for line in lines:
        verdict, rule, reason = line.split(maxsplit=2)
        reason = reason.replace(f'query "{decision["state"].get("query")}"', "query")  # the title
        yield _between(*VERDICTS[verdict], rule, reason)
    if decision["outcome"] == "needs_input":
        yield _between("»", "magenta", "a person", f"is asked for {', '.join(decision['missing'])}")
    elif lines and decision["outcome"] == "routed" and not decision.get("rule"):
        way = "fallback" if decision.get("classifier") else "default"
        yield _between("✓", "green", f"the {way}", "no rule holds")


def _classified(record: dict[str, Any]) -> str:
    label = f'"{record["label"]}"' if record.get("label") else f"no label ({record['status']})"
    return f"{label}, from {record['model']}"


def _between(mark: str, style: str, name: str, text: str) -> Text:
    quiet = "dim" if style == "dim" else ""
    return Text.assemble(("│   ", "dim"), (f"{mark} {name:{RULE_WIDTH}}", style), (text, quiet))
