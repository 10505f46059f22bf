"""What an analysis reports, and its witnesses as tests to paste into a rule file."""

import re
from collections.abc import Callable
from typing import Any

import msgspec
import yaml
from msgspec import Struct

from turnout.engine import Decision, Outcome
from turnout.language.diagnostics import Diagnostic

Test = dict[str, Any]
Progress = Callable[[float], object]  # told what fraction of the work is done


class Request(Struct):
    node: str
    state: dict[str, Any]
    labels: dict[str, str] = {}
    path: list[str] | None = None
    now: str | None = None


class Finding(Struct):
    diagnostic: Diagnostic
    tests: list[Test] = []  # each passes today: it records what the engine does


class Verification(Struct):
    findings: list[Finding]  # in file order
    proved: list[str]  # the invariants that hold

    @property
    def passed(self) -> bool:
        return all(finding.diagnostic.severity == "notice" for finding in self.findings)


class Change(Request, kw_only=True):
    """A request that two versions decide differently. A version that lacks its label has None."""

    old: Decision | None
    new: Decision | None
    test: Test | None = None  # passes in the new version


class Comparison(Struct):
    equivalent: bool | None  # None where it is undecided
    changes: list[Change]
    undecided: list[str]  # where there may be further changes, and why that is not known
    notes: list[str]


def as_test(name: str, request: Request, decision: Decision) -> Test:
    given = {field: getattr(request, field) for field in Request.__struct_fields__}
    expected = {
        "outcome": decision.outcome is not Outcome.ROUTED and decision.outcome.value,
        "node": decision.node,
        "output": decision.output,
        "actions": decision.actions,
        "branches": decision.branches,
        "missing": decision.missing,
        "problems": [problem.path for problem in decision.problems],
        "classifier": decision.classifier,
        "text": decision.text,
    }
    test: Test = msgspec.to_builtins(
        {
            "name": name,
            **{field: value for field, value in given.items() if value or field == "state"},
            "expect": {field: value for field, value in expected.items() if value},
        }
    )
    return test


def as_yaml(tests: list[Test]) -> str:
    """The tests as items of a rule file's `tests`."""
    lines = []
    for test in tests:
        for position, (field, value) in enumerate(test.items()):
            lines.append(f"{'    ' if position else '  - '}{field}: {in_one_line(value)}")
    return "\n".join(lines)


def in_one_line(value: Any) -> str:
    text = yaml.dump(
        [value],
        Dumper=_Dumper,
        default_flow_style=True,
        sort_keys=False,
        allow_unicode=True,
        width=float("inf"),
    )
    return text.strip()[1:-1]


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Anything but words goes in quotes, so that no reader of YAML takes it for something else.
        is_plain = re.fullmatch(r"[A-Za-z_][\w .-]*", text, re.ASCII)
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if is_plain else '"')


_Dumper.add_representer(str, _Dumper.represent_text)
