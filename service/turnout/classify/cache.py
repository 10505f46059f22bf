"""Answers kept in the store, so that a text keeps its label across restarts and replicas."""

import asyncio
import functools
import hashlib
import hmac
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import msgspec
from msgspec.structs import replace

from turnout.classify.classification import Classification, Provider, Question
from turnout.errors import Unavailable
from turnout.logs import log

STORE_SECONDS = 2.0


class Cache(Protocol):
    """Blocking calls, made from worker threads. Either may raise `Unavailable`."""

    def cached_answer(self, key: str) -> str | None: ...

    def cache_answer(self, key: str, answer: str) -> str:
        """Keep the answer unless the key has one, and return the one that is kept."""


class Answers:
    """Asks a provider once per text. While the store is away, it asks every time."""

    def __init__(self, provider: Provider, cache: Cache, secret: str) -> None:
        self._provider = provider
        self._cache = cache
        self._secret = secret.encode()
        # Its own threads: a stalled store must not use up those that decisions need.
        self._threads = ThreadPoolExecutor(4, "turnout-answers")

    async def classify(self, question: Question, text: str, sensitive: bool) -> Classification:
        key = await self._key(question, text, sensitive)
        if kept := await self._try_store(self._cache.cached_answer, key):
            return _cached(kept)

        fresh = await self._provider.classify(question, text)
        if fresh.status.failed:
            return fresh
        ours = msgspec.json.encode(replace(fresh, input_tokens=0, output_tokens=0)).decode()
        kept = await self._try_store(self._cache.cache_answer, key, ours) or ours
        if kept == ours:
            return fresh
        # Another replica answered first, and may have acted on its label.
        return replace(
            _cached(kept), input_tokens=fresh.input_tokens, output_tokens=fresh.output_tokens
        )

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _key(self, question: Question, text: str, sensitive: bool) -> str:
        salt = _digest(question, await self._provider.identity())
        key = hmac.digest(self._secret, salt + text.encode(), "sha256")
        if sensitive and not self._secret:
            # With no secret, a reader of the store can check a guess at the text. Make each slow.
            stretch = functools.partial(hashlib.scrypt, key, salt=salt, n=2**14, r=8, p=1, dklen=32)
            key = await asyncio.get_running_loop().run_in_executor(self._threads, stretch)
        return key.hex()

    async def _try_store(self, call: Callable[..., str | None], *arguments: str) -> str | None:
        try:
            async with asyncio.timeout(STORE_SECONDS):
                return await asyncio.wrap_future(self._threads.submit(call, *arguments))
        except (Unavailable, TimeoutError):
            log.warning("classifier cache unavailable")
            return None


@functools.lru_cache(maxsize=256)
def _digest(question: Question, model: str) -> bytes:
    return hashlib.sha256(msgspec.json.encode([question, model])).digest()


def _cached(answer: str) -> Classification:
    return replace(msgspec.json.decode(answer, type=Classification), cached=True)
