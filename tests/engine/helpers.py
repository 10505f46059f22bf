import json
import sys

import pytest

from turnout.engine import Router
from turnout.language import parse

HAS_DURABLE = sys.version_info < (3, 13)
ENGINES = ["interpreter", "compiled", *["durable"] * HAS_DURABLE]
every_engine = pytest.mark.parametrize("engine", ENGINES)


def ruleset(file):
    """From a rule file's text, or from its data."""
    text, suffix = (file, "yaml") if isinstance(file, str) else (json.dumps(file), "json")
    return parse(text.encode(), name="demo", version="1", file=f"1.{suffix}")


def router(file, engine="compiled"):
    return Router(ruleset(file), engine)


def fork(rules, **sections):
    """A file whose routing rules all stand at START, and may go to `a`, `b` or `c`."""
    nodes = {"START": "END", "a": "END", "b": "END", "c": "END"}
    placed = [
        {"id": f"r{n}", **({} if {"set", "add"} & rule.keys() else {"at": "START"}), **rule}
        for n, rule in enumerate(rules)
    ]
    return {"nodes": nodes, "rules": placed, **sections}
