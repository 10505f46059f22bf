"""A rule set's graph, for the adapters that build their own from it."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any, NamedTuple

from turnout.errors import InvalidRequest
from turnout.language.diagnostics import quote, suggest
from turnout.language.model import END, START


class Layout(NamedTuple):
    ruleset: str
    targets: dict[str, list[str]]  # where each node, START among them, may lead
    joins: dict[str, str]  # for each node that is a branch of a fan-out

    @classmethod
    def of(cls, description: dict[str, Any]) -> "Layout":
        defaults = {node["name"]: node["default"] for node in description["nodes"]}
        layout = cls(description["name"], {node: [] for node in defaults}, {})
        for edge in description["edges"]:
            source, target = edge["source"], edge["target"]
            if target not in layout.targets[source]:
                layout.targets[source].append(target)
            if edge["kind"] == "fan_out":
                layout.joins[target] = defaults.get(target, END)
        return layout

    def targets_of(self, node: str) -> list[str]:
        if node not in self.targets:
            hint = suggest(node, self.targets)
            raise InvalidRequest(_hinted(f"`{self.ruleset}` has no node {quote(node)}", hint))
        return self.targets[node]


def require_nodes(
    ruleset: str, needed: Iterable[str], present: Collection[str], owner: str
) -> None:
    """Name every node that the rules need and the caller's code lacks."""
    wanted = dict.fromkeys(needed)
    absent = [node for node in wanted if node not in present and node not in (START, END)]
    if absent:
        spare = [node for node in present if node not in wanted]
        problems = (
            _hinted(
                f"`{ruleset}` has the node {quote(node)}, which {owner} lacks", _near(node, spare)
            )
            for node in absent
        )
        raise InvalidRequest("\n".join(problems))


def _near(node: str, spare: list[str]) -> str:
    return "".join(
        f"is {quote(name)} meant to be it?" for name in get_close_matches(node, spare, 1)
    )


def _hinted(message: str, hint: str) -> str:
    return f"{message}: {hint}" if hint else message
