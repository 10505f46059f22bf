"""Classification, on an event loop of its own: no model, however slow, holds up a decision."""

import asyncio
import threading
from concurrent.futures import Future
from datetime import UTC, datetime

import msgspec

from turnout.app.checks import check_identifiers, check_required, utf8
from turnout.app.messages import ClassifyRequest, ClassifyResponse
from turnout.app.observer import Observer
from turnout.app.rules import Version
from turnout.catalog.catalog import Catalog, WouldBlock
from turnout.classify import Classifiers
from turnout.errors import InvalidRequest
from turnout.language.diagnostics import unknown_name
from turnout.traces import ClassificationRecord, Recorder, new_id

# A `timeout` status has to be traced and sent before the caller's own deadline passes.
MARGIN_SHARE = 0.2
MOST_MARGIN_SECONDS = 0.25


class Classifying:
    def __init__(
        self,
        classifiers: Classifiers,
        catalog: Catalog[Version],
        recorder: Recorder,
        observer: Observer,
    ) -> None:
        self.classifiers = classifiers
        self._catalog = catalog
        self._recorder = recorder
        self._observer = observer
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(
            target=self._loop.run_forever, name="turnout-classify", daemon=True
        )
        self._thread.start()

    def submit(self, request: ClassifyRequest, timeout: float | None) -> Future[ClassifyResponse]:
        check_required(ruleset=request.ruleset, classifier=request.classifier)
        check_identifiers(version=request.version, run_id=request.run_id)
        utf8(request.text, "text")
        if timeout is not None:
            timeout -= min(timeout * MARGIN_SHARE, MOST_MARGIN_SECONDS)
        return asyncio.run_coroutine_threadsafe(self._classify(request, timeout), self._loop)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._finish(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _classify(self, request: ClassifyRequest, timeout: float | None) -> ClassifyResponse:
        run_id = request.run_id or new_id()
        wanted = self._catalog.shelves, request.ruleset, request.version, run_id
        try:
            version = self._catalog.serving(*wanted, False)
        except WouldBlock:
            version = await asyncio.to_thread(self._catalog.serving, *wanted, True)
        ruleset, name = version.ruleset, request.classifier
        if name not in ruleset.classifiers:
            raise InvalidRequest(unknown_name("classifier", name, ruleset.classifiers))

        found = await self.classifiers.classify(
            ruleset.classifiers[name],
            request.text,
            timeout=timeout,
            sensitive=version.masker.reads_sensitive(name),
        )
        response = msgspec.convert(msgspec.to_builtins(found), ClassifyResponse)
        record = ClassificationRecord(
            run_id=run_id,
            classification_id=new_id(),
            time=datetime.now(UTC),
            ruleset=ruleset.name,
            version=ruleset.version,
            digest=ruleset.digest,
            classifier=name,
            text=request.text,
            duration_ms=found.duration_ms,
            **msgspec.structs.asdict(response),
        )
        await asyncio.to_thread(self._recorder.write, [version.masker.classification(record)])
        self._observer.classified(ruleset.name, name, response)
        return response

    async def _finish(self) -> None:
        await self.classifiers.aclose()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
