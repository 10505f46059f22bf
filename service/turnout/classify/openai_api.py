"""Chat Completions, as OpenAI, vLLM, Ollama and llama.cpp serve it."""

import openai
from openai.types.chat import ChatCompletion

from turnout.classify.api import Reply
from turnout.classify.classification import Status
from turnout.classify.prompt import REPLY_TOKENS, Prompt

_STOPPED = {"length": Status.TRUNCATED, "content_filter": Status.REFUSED}


class OpenAIApi:
    connection_error: type[Exception] = openai.APIConnectionError

    def __init__(self, model: str, url: str | None, key: str) -> None:
        self._model = model
        self._client = openai.AsyncOpenAI(base_url=url, api_key=key, timeout=None, max_retries=0)
        # The SDK imports a resource at first use, which must not happen on the event loop.
        self._completions = self._client.chat.completions
        self._takes_temperature = True

    async def ask(self, prompt: Prompt, text: str) -> Reply:
        with_temperature = self._takes_temperature
        try:
            return _read(await self._complete(prompt, text, with_temperature))
        except openai.BadRequestError as error:
            if error.code == "content_filter":
                return Reply(stopped=Status.REFUSED)
            if not (with_temperature and "temperature" in error.message):
                raise
        # Reasoning models refuse a temperature, and nothing in a model's name says so.
        completion = await self._complete(prompt, text, with_temperature=False)
        self._takes_temperature = False
        return _read(completion)

    async def aclose(self) -> None:
        await self._client.close()

    async def _complete(self, prompt: Prompt, text: str, with_temperature: bool) -> ChatCompletion:
        return await self._completions.create(
            model=self._model,
            messages=[
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": text},
            ],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": prompt.schema},
            },
            temperature=0 if with_temperature else openai.omit,
            max_completion_tokens=REPLY_TOKENS,
            store=False,
        )


def _read(completion: ChatCompletion) -> Reply:
    choice, usage = completion.choices[0], completion.usage
    return Reply(
        text=choice.message.content or "",
        stopped=Status.REFUSED if choice.message.refusal else _STOPPED.get(choice.finish_reason),
        input_tokens=int(usage.prompt_tokens or 0) if usage else 0,
        output_tokens=int(usage.completion_tokens or 0) if usage else 0,
    )
