"""The service in this process."""

import os
from collections.abc import AsyncGenerator
from typing import Any

from turnout.app import AsyncService, Service, Settings
from turnout.app.messages import ReplayRequest, ReplayResponse
from turnout.classify import ClassifierSettings
from turnout.client.options import EmbedOptions
from turnout.client.pace import settled
from turnout.client.transport import each


class Embedded:
    def __init__(self, service: Service | AsyncService) -> None:
        self._service = service

    async def call(self, method: str, request: Any, timeout: float) -> Any:
        arguments = [] if request is None else [request]
        if method == "classify":  # nothing else waits on another machine's answer
            arguments.append(timeout)
        return await settled(getattr(self._service, method)(*arguments))

    def replay(self, request: ReplayRequest) -> AsyncGenerator[ReplayResponse, None]:
        return each(self._service.replay(request))

    async def close(self) -> None:
        await settled(self._service.close())


def settings_for(rules: str | os.PathLike[str], options: EmbedOptions) -> Settings:
    """The store and the classifier's models come from the server's variables, unless given."""
    given = {name: value for name, value in options.items() if name in Settings.model_fields}
    if "classifier" not in given:
        given["classifier"] = ClassifierSettings.from_environment()
    if store := os.environ.get("TURNOUT_STORE"):
        given.setdefault("store", store)
    return Settings.model_validate({"rules": rules, **given})
