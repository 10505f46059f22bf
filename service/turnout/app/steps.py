"""From a step that the caller reports to its masked trace."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from msgspec import Raw

from turnout.app.checks import (
    check_identifiers,
    check_required,
    check_size,
    read_json,
    read_time,
    utf8,
)
from turnout.app.deciding import LARGEST_WITHOUT_WAITING
from turnout.app.messages import RecordStepRequest
from turnout.app.rules import Version
from turnout.catalog.catalog import Catalog, WouldBlock
from turnout.errors import Unavailable
from turnout.traces import NULL, Masker, Recorder, StepRecord, Store, new_id
from turnout.traces.masking import without_data

Mask = Callable[[StepRecord], StepRecord]


class Steps:
    def __init__(self, catalog: Catalog[Version], store: Store, recorder: Recorder) -> None:
        self._catalog = catalog
        self._store = store
        self._recorder = recorder
        self._by_key_names = Masker(None)

    def record_of(self, request: RecordStepRequest, wait: bool) -> StepRecord:
        """Without `wait`, slow work raises WouldBlock."""
        check_required(run_id=request.run_id, node=request.node)
        check_identifiers(ruleset=request.ruleset, version=request.version, step_id=request.step_id)
        size = len(request.input) + len(request.output) + len(utf8(request.error, "error"))
        check_size(size, "the step")
        if size > LARGEST_WITHOUT_WAITING and not wait:
            raise WouldBlock
        ruleset, mask = self._masking(request, wait)
        record = StepRecord(
            run_id=request.run_id,
            step_id=request.step_id or new_id(),
            time=datetime.now(UTC),
            node=request.node,
            ruleset=ruleset,
            started_at=read_time(request.started_at, "started_at"),
            finished_at=read_time(request.finished_at, "finished_at"),
            input=_checked(request.input, "input"),
            output=_checked(request.output, "output"),
            error=request.error,
        )
        return mask(record)

    def _masking(self, request: RecordStepRequest, wait: bool) -> tuple[str, Mask]:
        """The run's rule set and its masking. A revoked version will do: the step has happened."""
        name, shelves = request.ruleset, self._catalog.shelves
        if name and request.version:
            return name, self._catalog.find(name, request.version, wait=wait).masker.step
        if not wait:
            raise WouldBlock
        serving = self._catalog.serving(shelves, name, "", request.run_id, wait) if name else None
        with suppress(Unavailable):
            if not self._recorder.spool_depth():
                decided_by = self._store.last_version(request.run_id)
                if decided_by and name in ("", decided_by[0]):
                    return decided_by[0], self._catalog.find(*decided_by).masker.step
                return name, (serving.masker if serving else self._by_key_names).step
        # The store cannot say which version the run uses, so it may be any of these.
        possible = (shelf for each, shelf in shelves.items() if name in ("", each))
        if any(each.masker.has_declarations for it in possible for each in it.versions.values()):
            return name, without_data
        return name, self._by_key_names.step


def _checked(data: Raw, field: str) -> Raw:
    if not data:
        return NULL
    read_json(data, field)
    return data
