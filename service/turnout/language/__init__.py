"""Text in, a checked rule set out."""

from turnout.language.describe import describe
from turnout.language.diagnostics import Diagnostic, RuleError, Source
from turnout.language.files import (
    collector_paused,
    digest_of,
    is_rule_file,
    parse,
    read,
    rule_files,
)
from turnout.language.graph import Edge, edges
from turnout.language.lint import lint
from turnout.language.model import END, START, RuleSet
from turnout.language.render import render

__all__ = [
    "END",
    "START",
    "Diagnostic",
    "Edge",
    "RuleError",
    "RuleSet",
    "Source",
    "collector_paused",
    "describe",
    "digest_of",
    "edges",
    "is_rule_file",
    "lint",
    "parse",
    "read",
    "render",
    "rule_files",
]
