"""What a record is counted and searched by. Millions of records share a few hundred forks."""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

from msgspec import Struct, json

from turnout.traces.database import Row
from turnout.traces.records import DecisionRecord, RunRecord, StepRecord, encode

FAILED_STEP = "error"


class Fork(Struct, frozen=True, omit_defaults=True, gc=False):
    """One way through one node under one version.

    Of a classification, `node` is the classifier, `outcome` the status and `next_node` the label.
    Of a step, `outcome` is `ok` or `error`.
    """

    kind: str
    ruleset: str
    node: str
    outcome: str
    version: str = ""
    digest: str = ""
    next_node: str = ""
    rule: str = ""
    fired: tuple[str, ...] = ()
    branches: tuple[str, ...] = ()  # each node once
    labelled: bool = False  # the request gave a label
    cached: bool = False


decode_fork = json.Decoder(Fork).decode


def fork_of(record: RunRecord) -> Fork:
    if isinstance(record, DecisionRecord):
        return Fork(
            "decision",
            record.ruleset,
            record.node,
            record.outcome,
            record.version,
            record.digest,
            record.next_node,
            record.rule,
            tuple(record.fired),
            tuple({each.node: None for each in record.branches}) if record.branches else (),
            bool(record.labels),
        )
    if isinstance(record, StepRecord):
        return Fork("step", record.ruleset, record.node, FAILED_STEP if record.error else "ok")
    return Fork(
        "classification",
        record.ruleset,
        record.classifier,
        record.status,
        record.version,
        record.digest,
        record.label,
        cached=record.cached,
    )


@lru_cache(maxsize=16_384)
def fork_id(fork: Fork) -> int:
    """A hash, so that writers agree on it without asking the store."""
    return hash64(encode(fork))


def fork_row(fork: Fork) -> Row:
    nodes = (fork.node, fork.next_node, *fork.branches) if fork.kind != "classification" else ()
    searched = (name_list(nodes), name_list(fork.fired))
    return (fork_id(fork), fork.kind, fork.ruleset, str(fork.outcome), *searched, encode(fork))


def name_list(names: Iterable[str]) -> str:
    """Text that contains `name_list([name])` for each of the names."""
    return "".join(f"\n{name}\n" for name in names)


def hash64(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)
