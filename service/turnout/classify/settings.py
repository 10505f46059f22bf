"""Which models classify. Only the operator chooses: never a rule file or a request."""

import os
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
    model_validator,
)

from turnout.errors import SetupError

DEFAULT_LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"


class ClassifierSettings(BaseModel):
    """With no `llm_model`, the embedded model answers and no text leaves the machine."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    llm_model: str | None = Field(None, min_length=1)
    llm_provider: Literal["openai", "anthropic"] = "openai"
    llm_url: HttpUrl | None = None
    llm_api_key: SecretStr | None = None
    llm_timeout: float = Field(30.0, gt=0, allow_inf_nan=False)
    llm_concurrency: int = Field(16, ge=1)
    local_model: str = Field(DEFAULT_LOCAL_MODEL, min_length=1)
    min_confidence: float | None = Field(None, ge=0, le=1)
    cascade: bool = False
    cache_secret: SecretStr | None = None

    @model_validator(mode="after")
    def _name_the_llm(self) -> Self:
        if self.llm_model is None and (self.llm_url or self.cascade):
            raise ValueError("--llm-url and --cascade need --llm-model")
        return self

    @classmethod
    def from_environment(cls, **given: Any) -> Self:
        """Read each field from its `TURNOUT_*` variable, unless it is given."""
        found = {name: os.environ.get(f"TURNOUT_{name.upper()}") for name in cls.model_fields}
        try:
            return cls.model_validate({name: v for name, v in found.items() if v} | given)
        except ValidationError as error:
            problem = error.errors()[0]
            option = "".join(f"--{name}: ".replace("_", "-") for name in problem["loc"])
            raise SetupError(option + problem["msg"].removeprefix("Value error, ")) from None
