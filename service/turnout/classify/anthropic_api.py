"""Anthropic's Messages API."""

from turnout.classify.api import Reply
from turnout.classify.classification import Status
from turnout.classify.prompt import REPLY_TOKENS, Prompt
from turnout.extras import needs_extra

with needs_extra("anthropic", "Classifying with Anthropic's models"):
    import anthropic

_STOPPED = {
    "end_turn": None,
    "refusal": Status.REFUSED,
    "max_tokens": Status.TRUNCATED,
    "model_context_window_exceeded": Status.TRUNCATED,
}


class AnthropicApi:
    connection_error: type[Exception] = anthropic.APIConnectionError

    def __init__(self, model: str, url: str | None, key: str) -> None:
        self._model = model
        self._client = anthropic.AsyncAnthropic(
            base_url=url, api_key=key, timeout=None, max_retries=0
        )
        # Older SDKs add ANTHROPIC_AUTH_TOKEN beside the key, whatever the endpoint.
        self._client.auth_token = None
        # The SDK imports a resource at first use, which must not happen on the event loop.
        self._messages = self._client.messages

    async def ask(self, prompt: Prompt, text: str) -> Reply:
        message = await self._messages.create(
            model=self._model,
            system=[
                {"type": "text", "text": prompt.system, "cache_control": {"type": "ephemeral"}}
            ],
            messages=[{"role": "user", "content": text}],
            output_config={"format": {"type": "json_schema", "schema": prompt.schema}},
            max_tokens=REPLY_TOKENS,
        )
        usage = message.usage
        cached = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
        return Reply(
            text="".join(block.text for block in message.content if block.type == "text"),
            stopped=_STOPPED.get(message.stop_reason or "", Status.INVALID_LABEL),
            input_tokens=usage.input_tokens + cached,
            output_tokens=usage.output_tokens,
        )

    async def aclose(self) -> None:
        await self._client.close()
