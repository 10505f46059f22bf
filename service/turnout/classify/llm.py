"""An LLM as a provider: capped, retried, timed and behind a circuit breaker."""

import asyncio
import logging
import os
import random
import time

from turnout.classify.api import Api, Fault, Reply, fault_of
from turnout.classify.breaker import Breaker
from turnout.classify.classification import Classification, Question, Status
from turnout.classify.prompt import Prompt, prompt_for
from turnout.classify.settings import ClassifierSettings
from turnout.errors import SetupError
from turnout.logs import log

# The SDKs' own retries would wait out a caller's deadline, and report an outage as a timeout.
RETRY_PAUSES = (0.1, 0.3)
LONGEST_RETRY_PAUSE = 2.0

# A request that its callers gave up on counts against the provider only after this long.
LEAST_PATIENCE = 1.0

_DETAILS = {
    Status.UNSURE: "no label fits",
    Status.REFUSED: "the model declined to answer",
    Status.TRUNCATED: "the reply was cut short",
    Status.INVALID_LABEL: "the reply is not one of the labels",
}


class LLM:
    def __init__(self, model: str, settings: ClassifierSettings) -> None:
        self.name = model
        self._settings = settings
        self._api: Api | None = None
        self._connecting = asyncio.Lock()
        self._slots = asyncio.Semaphore(settings.llm_concurrency)
        self.breaker = Breaker()
        self._last_fault = ""
        self._patience = LEAST_PATIENCE

    async def identity(self) -> str:
        # Not the URL: replicas may reach one model by different addresses.
        return f"{self._settings.llm_provider} {self.name}"

    async def classify(self, question: Question, text: str) -> Classification:
        api = await self._connected()
        if self.breaker.is_waiting:
            return self._circuit_open()
        try:
            async with asyncio.timeout(self._settings.llm_timeout), self._slots:
                # The circuit may have opened while this call waited for a slot.
                if not self.breaker.admit():
                    return self._circuit_open()
                return await self._call(api, prompt_for(question), text)
        except TimeoutError:
            return self._failure(Status.TIMEOUT, "no answer within --llm-timeout")

    async def aclose(self) -> None:
        if self._api:
            await self._api.aclose()

    async def _connected(self) -> Api:
        async with self._connecting:
            self._api = self._api or await asyncio.to_thread(_connect, self.name, self._settings)
            return self._api

    async def _call(self, api: Api, prompt: Prompt, text: str) -> Classification:
        started = time.monotonic()
        try:
            reply = await _ask_with_retries(api, prompt, text)
        except asyncio.CancelledError:
            # One hasty caller must not open the circuit for all; a hung provider must.
            if time.monotonic() - started >= min(self._patience, self._settings.llm_timeout / 2):
                self._count_outage("the provider did not answer in time")
            raise

        if isinstance(reply, Fault):
            if reply.is_outage:
                self._count_outage(reply.detail)
            return self._failure(Status.PROVIDER_ERROR, reply.detail)

        if self.breaker.is_open:
            log.info("circuit closed", model=self.name)
        self.breaker.succeeded()
        self._patience = max(LEAST_PATIENCE, 2 * (time.monotonic() - started))
        status, label = (reply.stopped, "") if reply.stopped else prompt.read(reply.text)
        return Classification(
            label=label,
            status=status,
            model=self.name,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            detail=_DETAILS.get(status, ""),
        )

    def _count_outage(self, detail: str) -> None:
        self._last_fault = detail
        self.breaker.failed()
        log.warning(
            "provider failed", model=self.name, reason=detail, circuit_open=self.breaker.is_open
        )

    def _circuit_open(self) -> Classification:
        return self._failure(Status.CIRCUIT_OPEN, f"calls are paused, as {self._last_fault}")

    def _failure(self, status: Status, detail: str) -> Classification:
        return Classification(status=status, model=self.name, detail=detail)


async def _ask_with_retries(api: Api, prompt: Prompt, text: str) -> Reply | Fault:
    for pause in RETRY_PAUSES:
        reply = await _ask(api, prompt, text)
        wait = reply.retry_after if isinstance(reply, Fault) else None
        if wait is None or wait > LONGEST_RETRY_PAUSE:
            return reply
        await asyncio.sleep(wait + pause * random.uniform(0.5, 1))
    return await _ask(api, prompt, text)


async def _ask(api: Api, prompt: Prompt, text: str) -> Reply | Fault:
    try:
        return await api.ask(prompt, text)
    except Exception as error:  # the SDKs do not validate a reply, so it can be anything
        return fault_of(error, api.connection_error)


def _connect(model: str, settings: ClassifierSettings) -> Api:
    """Blocking: importing an SDK takes about a second."""
    url, key = str(settings.llm_url) if settings.llm_url else None, _key(settings)
    # At DEBUG this logger prints each request, with the user's text.
    logging.getLogger(f"{settings.llm_provider}._base_client").setLevel(logging.INFO)
    if settings.llm_provider == "anthropic":
        from turnout.classify.anthropic_api import AnthropicApi

        return AnthropicApi(model, url, key)
    from turnout.classify.openai_api import OpenAIApi

    return OpenAIApi(model, url, key)


def _key(settings: ClassifierSettings) -> str:
    if settings.llm_api_key:
        return settings.llm_api_key.get_secret_value().strip()
    if settings.llm_url:
        return "none"  # a vendor's key is never sent to an endpoint that it was not set for
    variable = f"{settings.llm_provider.upper()}_API_KEY"
    if key := os.environ.get(variable):
        return key.strip()
    raise SetupError(
        f"`{settings.llm_model}` needs a key: set TURNOUT_LLM_API_KEY or {variable}, "
        "or give --llm-url for a server that needs none"
    )
