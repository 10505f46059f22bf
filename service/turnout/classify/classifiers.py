"""The way in: checks the text, shares identical calls, and keeps each caller's deadline."""

import asyncio
import time
from dataclasses import dataclass

from msgspec.structs import replace

from turnout import limits
from turnout.classify.cache import Answers, Cache
from turnout.classify.cascade import SURE_ENOUGH, Cascade
from turnout.classify.classification import Classification, Provider, Question, Status
from turnout.classify.embedded import Embedded
from turnout.classify.llm import LLM
from turnout.classify.settings import ClassifierSettings
from turnout.errors import InvalidRequest, LimitExceeded
from turnout.language.model import Classifier

_Call = tuple[Question, str, bool]


@dataclass
class _Flight:
    """One request, owned by no caller: it ends when it is answered or its last caller leaves."""

    task: asyncio.Task[Classification]
    callers: int = 0
    billed: bool = False


class Classifiers:
    """Classifies for every rule set. Cheap to build; use it from one event loop."""

    def __init__(self, settings: ClassifierSettings, cache: Cache | None = None) -> None:
        self._llm = LLM(settings.llm_model, settings) if settings.llm_model else None
        self._provider = _provider_for(settings, self._llm)
        secret = settings.cache_secret.get_secret_value() if settings.cache_secret else ""
        self._answers = None if cache is None else Answers(self._provider, cache, secret)
        self._flights: dict[_Call, _Flight] = {}

    @property
    def circuit_open(self) -> bool:
        return self._llm is not None and self._llm.breaker.is_open

    async def classify(
        self,
        definition: Classifier,
        text: str,
        *,
        timeout: float | None = None,
        sensitive: bool = False,
    ) -> Classification:
        """A model's failure is a status. Only bad text and a bad set-up raise."""
        check_text(text)
        started = time.perf_counter()
        question = Question(definition.description, definition.labels)
        try:
            async with asyncio.timeout(timeout):
                answer = await self._join((question, text, sensitive))
        except TimeoutError:
            answer = Classification(
                status=Status.TIMEOUT, model=self._provider.name, detail="the deadline passed"
            )
        return replace(answer, duration_ms=round((time.perf_counter() - started) * 1000, 3))

    async def aclose(self) -> None:
        """Stop the calls in flight and release connections and threads."""
        tasks = [flight.task for flight in self._flights.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._provider.aclose()
        if self._answers:
            self._answers.close()

    async def _join(self, call: _Call) -> Classification:
        flight = self._flights.get(call)
        if flight is None:
            flight = self._flights[call] = _Flight(asyncio.create_task(self._ask(*call)))
        flight.callers += 1
        try:
            answer = await asyncio.shield(flight.task)
        finally:
            flight.callers -= 1
            if not flight.callers:
                del self._flights[call]
                flight.task.cancel()
        if flight.billed:
            return replace(answer, cached=not answer.status.failed, input_tokens=0, output_tokens=0)
        flight.billed = True
        return answer

    async def _ask(self, question: Question, text: str, sensitive: bool) -> Classification:
        if self._answers:
            return await self._answers.classify(question, text, sensitive)
        return await self._provider.classify(question, text)


def check_text(text: str) -> None:
    if len(text) > limits.TEXT_CHARACTERS:
        raise LimitExceeded(
            f"the text has {len(text):,} characters; the limit is {limits.TEXT_CHARACTERS:,}"
        )
    if not text.strip():
        raise InvalidRequest("the text to classify is empty")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidRequest("the text to classify is not valid Unicode") from None


def _provider_for(settings: ClassifierSettings, llm: LLM | None) -> Provider:
    if llm and not settings.cascade:
        return llm
    usual = SURE_ENOUGH if llm else 0.0
    bar = usual if settings.min_confidence is None else settings.min_confidence
    embedded = Embedded(settings.local_model, bar)
    return Cascade(embedded, llm) if llm else embedded
