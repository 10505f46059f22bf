"""Records of runs: how they are masked, stored, found and moved."""

from turnout.traces.ages import parse_age
from turnout.traces.forks import Fork
from turnout.traces.ids import new_id
from turnout.traces.jsonl import Damage, Imported, as_json, as_line, export_lines, import_lines
from turnout.traces.masking import Masker, restored, state_of
from turnout.traces.partitions import Partition
from turnout.traces.recorder import Recorder
from turnout.traces.records import (
    MASK,
    NULL,
    ClassificationRecord,
    DecisionRecord,
    Record,
    RulesRecord,
    RunRecord,
    StepRecord,
)
from turnout.traces.search import RunFilter, RunPage, RunSummary
from turnout.traces.store import Store, Traffic, open_store
from turnout.traces.timeline import Event, explained, timeline

__all__ = [
    "MASK",
    "NULL",
    "ClassificationRecord",
    "Damage",
    "DecisionRecord",
    "Event",
    "Fork",
    "Imported",
    "Masker",
    "Partition",
    "Record",
    "Recorder",
    "RulesRecord",
    "RunFilter",
    "RunPage",
    "RunRecord",
    "RunSummary",
    "StepRecord",
    "Store",
    "Traffic",
    "as_json",
    "as_line",
    "explained",
    "export_lines",
    "import_lines",
    "new_id",
    "open_store",
    "parse_age",
    "restored",
    "state_of",
    "timeline",
]
