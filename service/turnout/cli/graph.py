"""`turnout graph`: a rule set's graph, in Mermaid or DOT."""

import re
from collections.abc import Iterator
from pathlib import Path

import click

from turnout.catalog import resolve
from turnout.cli.options import echo_json, json_option, rules_option
from turnout.language import END, START, Edge, RuleSet, edges

_MOST_RULES_NAMED = 3
_ARROWS = {"rule": "-->", "fan_out": "==>", "fallback": "-.->", "default": "-->"}
_DOT_STYLES = {"rule": "solid", "fan_out": "bold", "fallback": "dashed", "default": "solid"}


@click.command()
@click.argument("target", metavar="FILE|NAME")
@click.option(
    "--format",
    "language",
    type=click.Choice(["mermaid", "dot"]),
    default="mermaid",
    show_default=True,
    help="What to draw it in.",
)
@rules_option
@json_option
def graph(target: str, language: str, rules: Path, as_json: bool) -> None:
    """Draw every way that a run can take, with the rules that choose it."""
    ruleset = resolve(target, rules)
    if as_json:
        echo_json({"nodes": [*ruleset.nodes, END], "edges": edges(ruleset)})
    else:
        click.echo("\n".join(_mermaid(ruleset) if language == "mermaid" else _dot(ruleset)))


def _caption(edge: Edge) -> str:
    """A default has none."""
    if edge.kind == "fallback":
        return f"{edge.classifier} failed"
    unnamed = len(edge.rules) - _MOST_RULES_NAMED
    return ", ".join(edge.rules[:_MOST_RULES_NAMED]) + f" and {unnamed} more" * (unnamed > 0)


def _mermaid(ruleset: RuleSet) -> Iterator[str]:
    # Nodes are numbered, as names such as `end` or `a-->b` would be read as syntax.
    ids = {name: f"n{number}" for number, name in enumerate([*ruleset.nodes, END])}
    yield "flowchart TD"
    for name, node in ids.items():
        shape = "([{}])" if name in (START, END) else "[{}]"
        yield f"  {node}{shape.format(_mermaid_text(name))}"
    for edge in edges(ruleset):
        caption = f"|{_mermaid_text(text)}|" if (text := _caption(edge)) else ""
        yield f"  {ids[edge.source]} {_ARROWS[edge.kind]}{caption} {ids[edge.target]}"


def _mermaid_text(text: str) -> str:
    escaped = re.sub(r"[^\w ,.-]", lambda match: f"#{ord(match[0])};", text)
    return f'"{escaped}"'


def _dot(ruleset: RuleSet) -> Iterator[str]:
    yield f"digraph {_dot_text(ruleset.name)} {{"
    yield "  node [shape=box];"
    for name in (START, END):
        yield f"  {_dot_text(name)} [shape=oval];"
    for edge in edges(ruleset):
        looks = f"label={_dot_text(_caption(edge))}, style={_DOT_STYLES[edge.kind]}"
        yield f"  {_dot_text(edge.source)} -> {_dot_text(edge.target)} [{looks}];"
    yield "}"


def _dot_text(text: str) -> str:
    escaped = re.sub(r'["\\]', r"\\\g<0>", text.replace("&", "&amp;"))
    return f'"{escaped}"'
