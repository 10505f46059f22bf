"""The keyword arguments that several of the client's calls share. Each may be left out."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from os import PathLike
from typing import Any, TypedDict

from turnout.classify import ClassifierSettings
from turnout.engine import Decision, EngineName


class Deadlines(TypedDict, total=False):
    """In seconds, for one call with all its retries."""

    timeout: float
    classify_timeout: float


class Access(TypedDict, total=False):
    token: str
    tls: bool
    ca: str | PathLike[str]
    client_cert: str | PathLike[str]
    client_key: str | PathLike[str]


class ConnectOptions(Access, Deadlines, total=False):
    pass


class EmbedOptions(Deadlines, total=False):
    store: str
    engine: EngineName
    watch: bool
    classifier: ClassifierSettings


class DecideOptions(TypedDict, total=False):
    version: str
    node: str
    path: Sequence[str]
    labels: Mapping[str, str]
    run_id: str
    decision_id: str
    now: datetime | str | None
    explain: bool


class BatchItem(DecideOptions):
    ruleset: str
    state: Any


class GraphOptions(TypedDict, total=False):
    version: str
    interrupt: bool  # pause for missing input, in place of raising NeedsInput
    select: Callable[[Any], Any]  # from the graph's state to what the rules are shown
    on_decision: Callable[[Decision], object]


class RunFilter(TypedDict, total=False):
    ruleset: str
    node: str
    rule: str
    outcome: str
    since: datetime
    until: datetime
    page_size: int
    page_token: str
