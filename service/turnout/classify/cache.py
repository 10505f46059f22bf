"""Answers kept in the store, so that a text keeps its label across restarts and replicas."""

from typing import Protocol


class Cache(Protocol):
    """Blocking calls, made from worker threads. Either may raise `Unavailable`."""

    def cached_answer(self, key: str) -> str | None: ...

    def cache_answer(self, key: str, answer: str) -> str:
        """Keep the answer unless the key has one, and return the one that is kept."""
