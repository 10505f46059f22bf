"""The way in: checks the text, shares identical calls, and keeps each caller's deadline."""

from turnout.classify.cache import Cache
from turnout.classify.classification import Classification
from turnout.classify.settings import ClassifierSettings
from turnout.language.model import Classifier


class Classifiers:
    def __init__(self, settings: ClassifierSettings, cache: Cache | None = None) -> None:
        self._settings = settings
        self._cache = cache

    async def classify(
        self,
        definition: Classifier,
        text: str,
        *,
        timeout: float | None = None,
        sensitive: bool = False,
    ) -> Classification:
        raise NotImplementedError

    async def aclose(self) -> None:
        """Stop the calls in flight and release connections and threads."""
