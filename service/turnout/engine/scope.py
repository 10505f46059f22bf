"""Everything that one decision may read."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from turnout.language.model import Classifier


class Scope(Struct, gc=False):
    state: dict[str, Any]
    path: Sequence[str]
    labels: Mapping[str, str]
    now: datetime | None
    classifiers: Mapping[str, Classifier]
    # Filled in as the facts are settled. A value may be an Unknown.
    facts: dict[str, Any] = {}
    # The rules that gave each fact its value, and that put each item in a list fact.
    causes: dict[str, list[Any]] = {}


# Gives an expression's value, or an Unknown.
Evaluator = Callable[[Scope], Any]
