"""The export format: one record a line, each naming the format that it is written in."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import MsgspecError, Struct, ValidationError, json
from msgspec.structs import asdict

from turnout.language import digest_of
from turnout.limits import MIB
from turnout.traces.batch import Batch
from turnout.traces.database import PATIENT
from turnout.traces.masking import masked_again
from turnout.traces.records import (
    FORMAT,
    DecisionRecord,
    Record,
    RulesRecord,
    StepRecord,
    decode,
    encode,
)
from turnout.traces.search import RunFilter
from turnout.traces.secrets import may_hold_secret
from turnout.traces.store import Store

_BATCH_BYTES = MIB


class Damage(Struct):
    line: int
    reason: str


class Imported(Struct):
    records: int = 0  # lines that were read, whether or not the store had them already
    damaged: list[Damage] = []


class _Stamp(Struct):
    format: int = FORMAT


def as_json(record: Record) -> dict[str, Any]:
    """Every field, empty or not. States stay raw, so big integers and spelling are exact."""
    fields = {"kind": record.__struct_config__.tag, **asdict(record)}
    if isinstance(record, DecisionRecord):
        fields["now"] = record.now or record.time
    return fields


def as_line(value: Any) -> bytes:
    # A state may be pretty-printed. In JSON a line break is never inside a string.
    return encode(value).translate(None, b"\r\n") + b"\n"


def export_lines(store: Store, wanted: RunFilter) -> Iterator[bytes]:
    """Whole runs, then the versions that decided them. With no filter, every version."""
    used = set()
    for record in store.records(wanted):
        if not isinstance(record, StepRecord):
            used.add((record.ruleset, record.digest))
        yield as_line(as_json(record))
    for version in store.archive():
        if wanted == RunFilter() or (version.ruleset, version.digest) in used:
            yield as_line(as_json(version))


def import_lines(store: Store, lines: Iterable[bytes]) -> Imported:
    """Carries on past a damaged line. A record that the store has already is left as it is."""
    imported, batch = Imported(), Batch()
    for number, line in enumerate(lines, 1):
        try:
            if text := line.decode("utf-8-sig").strip():
                batch.extend(Batch([_read(text)]))
                imported.records += 1
        except UnicodeError:
            imported.damaged.append(Damage(number, "it is not UTF-8"))
        except RecursionError:
            imported.damaged.append(Damage(number, "it is nested too deeply"))
        except (MsgspecError, ValueError) as error:
            imported.damaged.append(Damage(number, str(error)))
        if batch.size >= _BATCH_BYTES:
            store.writer.append(batch, PATIENT)
            batch = Batch()
    store.writer.append(batch, PATIENT)
    return imported


def _read(line: str) -> Record:
    try:
        record: Record = decode(line)
    except ValidationError:
        if (written_in := json.decode(line, type=_Stamp).format) > FORMAT:
            raise ValueError(f"it is in format {written_in}, which needs a newer Turnout") from None
        raise
    if isinstance(record, RulesRecord):
        if digest_of(record.source.encode()) != record.digest:
            raise ValueError("`source` does not match `digest`")
        return record
    # Raw fields were only skipped over, and may hold a number that cannot be read.
    if isinstance(record, StepRecord):
        json.decode(line)
    elif isinstance(record, DecisionRecord):
        if not isinstance(json.decode(record.state), dict):
            raise ValueError("`state` is not an object")
        if record.now == record.time:
            record.now = None
    return masked_again(record) if record.masked or may_hold_secret(line) else record
