"""What a service is built from."""

from datetime import timedelta
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from turnout.classify import ClassifierSettings
from turnout.engine import EngineName


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    rules: Path = Path("rules")
    store: str = Field("sqlite:///.turnout/traces.db", repr=False)  # it may hold a password
    spool: Path | None = None  # where traces wait while the store is down
    retention: timedelta | None = None  # runs older than this are deleted
    engine: EngineName = "compiled"
    watch: bool = True  # reload the rules when their files change
    classifier: ClassifierSettings = ClassifierSettings.model_validate({})
