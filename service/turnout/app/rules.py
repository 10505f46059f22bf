"""The catalog, joined to the store, the prover and a thread that keeps it up to date."""

import threading
import time
from collections.abc import Callable

from turnout.app.observer import Observer
from turnout.app.prover import prove
from turnout.app.settings import Settings
from turnout.catalog.archive import Archive
from turnout.catalog.catalog import Catalog
from turnout.catalog.folder import Files
from turnout.catalog.gates import Gates
from turnout.catalog.loader import Loader
from turnout.catalog.watcher import Watcher
from turnout.engine import Router
from turnout.language import RuleSet
from turnout.language.diagnostics import with_hint
from turnout.logs import log
from turnout.traces import Masker, Recorder, RulesRecord, Store

RETRY_SECONDS = 2.0
# Reloads take turns, but one that compiles or proves for longer holds up no other rule set's.
TURN_SECONDS = 0.1
CLOSE_SECONDS = 5.0  # a long compile or proof is not waited out


class Version(Router):
    """A version that is served: it decides, and knows what to mask in its traces."""

    def __init__(self, ruleset: RuleSet, engine: str) -> None:
        super().__init__(ruleset, engine)
        self.masker = Masker(ruleset)


class StoredVersions:
    """Versions go through the spool like traces, so a fix can ship while the store is down."""

    def __init__(self, store: Store, recorder: Recorder) -> None:
        self._recorder = recorder
        self.last_good = store.last_good
        self.set_last_good = store.set_last_good

    def keep(self, ruleset: RuleSet) -> None:
        source = ruleset.source.decode()
        self._recorder.write([RulesRecord(ruleset.name, ruleset.version, ruleset.digest, source)])

    def fetch(self, name: str, digest: str) -> tuple[str, bytes] | None:
        record = self._recorder.archived(name, digest)
        return (record.version, record.source.encode()) if record else None


def _started(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name="turnout-reload", daemon=True)
    thread.start()
    return thread


class Rules:
    """Loads every rule set before it returns, or raises with the errors."""

    def __init__(
        self, settings: Settings, store: Store, recorder: Recorder, observer: Observer
    ) -> None:
        self.gates = Gates(lambda ruleset: Version(ruleset, settings.engine), prove)
        self.catalog = Catalog(Archive(StoredVersions(store, recorder), self.gates.build))
        self._observer = observer
        self._root = settings.rules.absolute()  # a program that embeds us may change directory
        self._loader = Loader(self._root, self.catalog, self.gates)
        self._thread: threading.Thread | None = None
        # Listening starts first, so that a write that begins while we load is seen to be open.
        self._watcher = Watcher(self._root) if settings.watch else None
        try:
            self._loader.load_all()
        except BaseException:
            self.close()
            raise
        if not self.catalog.shelves:
            log.warning("there are no rule sets yet", folder=str(self._root))
        for name in self.catalog.shelves:
            self._announce(name)
        if self._watcher:
            self._follow(self._watcher)

    def after_fork(self) -> None:
        if self._watcher:
            self._watcher = Watcher(self._root)
            self._follow(self._watcher)

    def reload(self, name: str, files: Files) -> None:
        try:
            if self._loader.load(name, files):
                self._announce(name)
        except Exception:
            # A fault of ours in one reload must not end all later ones.
            log.exception("rules could not be reloaded", ruleset=name)
            self._observer.reloaded(name, False)

    def close(self) -> None:
        if self._watcher:
            self._watcher.stop()
            if self._thread:
                self._thread.join(CLOSE_SECONDS)
            self._watcher.close()

    def _follow(self, watcher: Watcher) -> None:
        self._thread = _started(self._keep_up, watcher)

    def _keep_up(self, watcher: Watcher) -> None:
        waiting: dict[str, Files] = {}
        running: dict[str, threading.Thread] = {}
        retry_at = 0.0
        while not watcher.stopped.is_set():
            waiting.update(watcher.changes(self._loader.seen))
            running = {name: thread for name, thread in running.items() if thread.is_alive()}
            if time.monotonic() >= retry_at:
                for name in self._loader.unfinished.copy().keys() - running.keys():
                    waiting.setdefault(name, self._loader.unfinished[name])
                retry_at = time.monotonic() + RETRY_SECONDS
            for name in [name for name in waiting if name not in running]:
                running[name] = _started(self.reload, name, waiting.pop(name))
                running[name].join(TURN_SECONDS)
        for thread in running.values():
            thread.join()

    def _announce(self, name: str) -> None:
        shelf = self.catalog.shelves.get(name)
        if shelf is None:
            log.info("rule set removed", ruleset=name)
            return
        for error in shelf.errors:
            at = f"{error.file}:{error.line}:{error.column}"
            reason = with_hint(error.message, error.hint)
            log.error("rules refused", ruleset=name, at=at, code=error.code, reason=reason)
        if shelf.live:
            live = shelf.live.ruleset
            log.info("serving", ruleset=name, version=live.version, digest=live.digest)
        self._observer.reloaded(name, not shelf.errors)
