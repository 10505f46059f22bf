"""The embedded model answers when it is sure, and the LLM gets the rest."""

from turnout.classify.classification import Classification, Provider, Question, Status

# With an LLM to ask, the embedded model keeps by default only answers of this confidence.
SURE_ENOUGH = 0.8


class Cascade:
    def __init__(self, first: Provider, second: Provider) -> None:
        self._first = first
        self._second = second
        self.name = f"{first.name}, then {second.name}"

    async def identity(self) -> str:
        return f"{await self._first.identity()}, then {await self._second.identity()}"

    async def classify(self, question: Question, text: str) -> Classification:
        answer = await self._first.classify(question, text)
        if answer.status is Status.OK:
            return answer
        return await self._second.classify(question, text)

    async def aclose(self) -> None:
        await self._first.aclose()
        await self._second.aclose()
