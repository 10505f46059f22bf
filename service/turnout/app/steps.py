"""From a step that the caller reports to its masked trace."""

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
        version = self._version_of(request, wait)
        record = StepRecord(
            run_id=request.run_id,
            step_id=request.step_id or new_id(),
            time=datetime.now(UTC),
            node=request.node,
            ruleset=version.ruleset.name if version else "",
            started_at=read_time(request.started_at, "started_at"),
            finished_at=read_time(request.finished_at, "finished_at"),
            input=_checked(request.input, "input"),
            output=_checked(request.output, "output"),
            error=request.error,
        )
        return (version.masker if version else self._by_key_names).step(record)

    def _version_of(self, request: RecordStepRequest, wait: bool) -> Version | None:
        """Whose `sensitive` inputs to mask. A revoked version will do: the step has happened."""
        if request.ruleset and request.version:
            return self._catalog.find(request.ruleset, request.version, wait=wait)
        if request.ruleset:
            shelves = self._catalog.shelves
            return self._catalog.serving(shelves, request.ruleset, "", request.run_id, wait)
        if not wait:
            raise WouldBlock
        spooled = self._recorder.spool_depth()
        if decided_by := self._store.last_version(request.run_id):
            return self._catalog.find(*decided_by)
        if spooled:
            raise Unavailable("the run's rules are not in the store yet: give the step a `ruleset`")
        return None


def _checked(data: Raw, field: str) -> Raw:
    if not data:
        return NULL
    read_json(data, field)
    return data
