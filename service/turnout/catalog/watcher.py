"""Notices changed rule folders, and reads each once its writer has finished.

File events only say when to look, and which files are still open for writing. What changed is
told by `stat`, which also sees what events miss: network disks, links that lead elsewhere, and
a root that is itself replaced.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from turnout.catalog.folder import Files, Fingerprint, fingerprint, is_watched, read_files, survey

POLL_SECONDS = 0.2
QUIET_SECONDS = 0.05
# Editors and git remove a file just before they write it anew. A lower version must not slip in.
QUIET_AFTER_REMOVAL_SECONDS = 0.3
# After a file is moved out of the tree, watchdog holds every event back for half a second.
LATE_EVENT_SECONDS = 0.55
IDLE_WRITER_SECONDS = 60

_CLOSES_ARE_REPORTED = sys.platform == "linux"
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.FileClosedEvent,
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
]


class Watcher(events.FileSystemEventHandler):
    def __init__(self, root: Path) -> None:
        self._root = root
        self._last_write: dict[str, float] = {}  # of each file that its writer has yet to close
        self._stirred = threading.Event()
        self.stopped = threading.Event()
        self._observer: BaseObserver | None = None
        self._observed = (0, 0)
        with suppress(OSError):  # whoever reads the root will say what is wrong with it
            self._observe()

    def changes(self, seen: dict[str, Fingerprint]) -> Iterator[tuple[str, Files]]:
        """Wait a moment, then give each rule set that has come to differ from `seen`, and note it.

        One that is gone has no files.
        """
        if not self._stirred.wait(POLL_SECONDS):
            if not self._differing(seen):
                return
            self._stirred.wait(LATE_EVENT_SECONDS)
        self._stirred.clear()
        differing = self._differing(seen)
        removed = any(seen.get(name, {}).keys() - found.keys() for name, found in differing.items())
        if self.stopped.wait(QUIET_AFTER_REMOVAL_SECONDS if removed else QUIET_SECONDS):
            return
        read = {name: read_files(found) for name, found in differing.items()}
        settled = [name for name, found in differing.items() if self._is_still(name, found)]
        for name in settled:
            if differing[name]:
                seen[name] = differing[name]
            else:
                del seen[name]
            yield name, read[name]

    def stop(self) -> None:
        self.stopped.set()
        self._stirred.set()

    def close(self) -> None:
        if self._observer is not None:
            self._observer.stop()
            self._observer.join()
            self._observer = None

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        path = os.fsdecode(event.src_path)
        if not (_CLOSES_ARE_REPORTED and isinstance(event, events.FileModifiedEvent)):
            self._last_write.pop(path, None)
            self._last_write.pop(os.fsdecode(event.dest_path), None)
            self._stirred.set()
        elif is_watched(Path(path)):
            self._last_write[path] = time.monotonic()

    def _differing(self, seen: dict[str, Fingerprint]) -> dict[str, Fingerprint]:
        try:
            self._observe()
            found = survey(self._root)
        except OSError:
            return {}  # the root is being replaced: its absence must not unload everything
        found |= {name: {} for name in seen.keys() - found.keys()}
        return {
            name: files
            for name, files in found.items()
            if files != seen.get(name) and not self._is_being_written(files)
        }

    def _is_still(self, name: str, found: Fingerprint) -> bool:
        return (
            self._root.is_dir()
            and fingerprint(self._root / name) == found
            and not self._is_being_written(found)
        )

    def _is_being_written(self, files: Fingerprint) -> bool:
        cutoff = time.monotonic() - IDLE_WRITER_SECONDS
        return bool(self._last_write) and any(
            self._last_write.get(os.path.realpath(path), cutoff) > cutoff for path in files
        )

    def _observe(self) -> None:
        """Listen to the root, and anew once another folder has taken its place."""
        stat = self._root.stat()
        deaf = self._observer and not all(each.is_alive() for each in self._observer.emitters)
        if (stat.st_dev, stat.st_ino) == self._observed and not deaf:
            return
        self.close()
        self._observed = (stat.st_dev, stat.st_ino)
        self._observer = Observer()
        self._observer.start()
        with suppress(OSError):  # out of inotify watches: polling alone still finds each change
            real_root = os.path.realpath(self._root)
            self._observer.schedule(self, real_root, recursive=True, event_filter=_EVENTS)
