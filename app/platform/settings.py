"""Settings, from `BRISHTI_*` environment variables."""

from pathlib import Path
from typing import Annotated

from platformdirs import user_data_path
from pydantic import (
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.errors import Fault, FieldError
from app.science.stations import Name

PREFIX = "BRISHTI_"


def _listed(given: object) -> object:
    return given.replace(",", " ").split() if isinstance(given, str) else given


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("brishti", appauthor=False))
    database_url: SecretStr | None = None
    models: Path | None = None  # overrides the active bundle
    admin_key: SecretStr | None = None
    private: bool = False
    stale_after_hours: float = Field(default=3, ge=0, le=72)
    heartbeat_minutes: float = Field(default=5, ge=0.01, le=1440)
    keep_events_days: int = Field(default=30, ge=7, le=36_500)  # retries go on for days
    keep_forecasts_days: int | None = Field(default=None, ge=1, le=36_500)
    keep_guidance_days: int = Field(default=1_100, ge=30, le=36_500)
    open_meteo: bool = False
    open_meteo_url: Annotated[str, Field(pattern=r"^https?://[^\s?#]+$")] | None = None
    open_meteo_key: SecretStr | None = None
    requests_per_minute: int | None = Field(default=None, ge=1)
    webhook_allow: Annotated[tuple[IPvAnyNetwork, ...], NoDecode, BeforeValidator(_listed)] = ()
    public_url: Annotated[str, Field(pattern=r"^https?://[^\s?#]+$")] | None = None
    cap_sender: Annotated[str, Field(pattern=r"^[^\s,<&]+$", max_length=120)] | None = None
    cap_sender_name: Name | None = None
    cap_authority: bool = False

    @field_validator("cap_authority")
    @classmethod
    def _has_a_sender(cls, declared: bool, given: ValidationInfo) -> bool:
        if declared and not given.data.get("cap_sender"):
            raise ValueError(f"needs {PREFIX}CAP_SENDER too")
        return declared

    @property
    def database_address(self) -> str | None:
        return self.database_url.get_secret_value() if self.database_url else None


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = FieldError.of(error).faults
        raise FieldError([Fault(PREFIX + f.field.upper(), f.cause) for f in faults]) from error
