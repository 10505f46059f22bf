"""The embedded model as a provider: loads, fits and runs off the event loop."""

import asyncio
import functools
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from turnout.classify.classification import Classification, Question, Status
from turnout.errors import SetupError
from turnout.extras import needs_extra

if TYPE_CHECKING:
    from turnout.classify.encoder import Encoder
    from turnout.classify.judge import Judge

T = TypeVar("T")

JUDGES_KEPT = 64
LONG_TEXT_CHARACTERS = 2_000


class Embedded:
    def __init__(self, model: str, min_confidence: float) -> None:
        self.name = model
        self._min_confidence = min_confidence
        # A fit or a long text takes a second, so neither queues ahead of the short texts.
        self._fitting = ThreadPoolExecutor(1, "turnout-fit")
        self._reading_long = ThreadPoolExecutor(1, "turnout-read-long")
        self._reading = ThreadPoolExecutor(_reading_threads(), "turnout-read")
        self._encoder: Future[Encoder] | None = None
        self._judges: dict[Question, Future[Judge]] = {}  # least recently used first

    async def identity(self) -> str:
        return f"{(await self._loaded()).digest} at {self._min_confidence}"

    async def classify(self, question: Question, text: str) -> Classification:
        judge = await self._fitted(question)
        threads = self._reading_long if len(text) > LONG_TEXT_CHARACTERS else self._reading
        verdict = await asyncio.wrap_future(threads.submit(judge.verdict, text))
        doubt = verdict.doubt
        if not doubt and verdict.confidence < self._min_confidence:
            doubt = "the confidence is under --min-confidence"
        return Classification(
            label="" if doubt else verdict.label,
            status=Status.UNSURE if doubt else Status.OK,
            confidence=round(verdict.confidence, 3),
            model=self.name,
            detail=doubt,
        )

    async def aclose(self) -> None:
        for threads in (self._fitting, self._reading, self._reading_long):
            threads.shutdown(wait=False, cancel_futures=True)

    async def _loaded(self) -> "Encoder":
        self._encoder = self._unless_under_way(self._encoder, lambda: _load(self.name))
        return await _outcome(self._encoder)

    async def _fitted(self, question: Question) -> "Judge":
        fit = functools.partial(_fit, await self._loaded(), question)
        judge = self._judges[question] = self._unless_under_way(
            self._judges.pop(question, None), fit
        )
        if len(self._judges) > JUDGES_KEPT:
            del self._judges[next(iter(self._judges))]
        return await _outcome(judge)

    def _unless_under_way(self, earlier: Future[T] | None, job: Callable[[], T]) -> Future[T]:
        """Start a job once, and again only if it failed: the network may be back."""
        if earlier is None or (earlier.done() and earlier.exception()):
            return self._fitting.submit(job)
        return earlier


async def _outcome(job: Future[T]) -> T:
    """Wait for a job that goes on for later callers if this one leaves."""
    return job.result() if job.done() else await asyncio.shield(asyncio.wrap_future(job))


def _reading_threads() -> int:
    """Half the cores at most: the rest are for decisions."""
    return max(1, min(4, (os.cpu_count() or 1) // 2))


def _load(model: str) -> "Encoder":
    try:
        with needs_extra("local", "it"):
            from turnout.classify.encoder import Encoder
            from turnout.classify.model_files import find_model

            return Encoder(find_model(model))
    except SetupError as error:
        raise SetupError(
            f"cannot classify, as the embedded model `{model}` did not load: {error}\n"
            "  hint: give it the `local` extra and one download from huggingface.co, "
            "or a folder with --local-model\n"
            "  hint: or name an LLM with --llm-model, and --llm-url if it is your own"
        ) from error


def _fit(encoder: "Encoder", question: Question) -> "Judge":
    from turnout.classify.judge import Judge

    return Judge(encoder, question.labels)
