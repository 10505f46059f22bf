"""What the two LLM APIs have in common: one request, and its reply or its error."""

from typing import Protocol

from msgspec import Struct

from turnout.classify.classification import Status
from turnout.classify.prompt import Prompt


class Reply(Struct, frozen=True):
    text: str = ""
    stopped: Status | None = None  # why the model did not finish; then `text` is not read
    input_tokens: int = 0
    output_tokens: int = 0


class Api(Protocol):
    connection_error: type[Exception]

    async def ask(self, prompt: Prompt, text: str) -> Reply:
        """One attempt, with no time limit of its own. Raises the SDK's errors."""

    async def aclose(self) -> None: ...


class Fault(Struct, frozen=True):
    """What is safe to keep of an SDK's error, whose message can echo a key or the user's text."""

    detail: str
    is_outage: bool = True  # rather than trouble with this one text
    retry_after: float | None = None  # the least wait in seconds, or None if a retry is no use


_ADVICE = {
    401: "check TURNOUT_LLM_API_KEY",
    403: "check TURNOUT_LLM_API_KEY",
    404: "check --llm-model and --llm-url",
}


def fault_of(error: Exception, connection_error: type[Exception]) -> Fault:
    if isinstance(error, connection_error):
        return Fault("the provider could not be reached", retry_after=0)
    response = getattr(error, "response", None)
    if response is None:
        return Fault(f"the provider's reply could not be read ({type(error).__name__})")

    code = response.status_code
    detail = f"the provider answered HTTP {code}"
    if code in _ADVICE:
        return Fault(f"{detail}: {_ADVICE[code]}")
    if code in (408, 409, 429) or code >= 500:
        wait = response.headers.get("retry-after", "")
        return Fault(detail, retry_after=float(wait) if wait.isdecimal() else 0)
    return Fault(detail, is_outage=False)
