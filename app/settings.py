"""Settings, from `BRISHTI_*` environment variables."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.core.errors import Fault, FieldError

PREFIX = "BRISHTI_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("brishti", appauthor=False))
    database_url: SecretStr | None = None
    models: Path | None = None  # overrides the active bundle
    admin_key: SecretStr | None = None
    private: bool = False
    stale_after_hours: float = Field(default=3, ge=0, le=72)

    @property
    def database_address(self) -> str | None:
        return self.database_url.get_secret_value() if self.database_url else None


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = FieldError.of(error).faults
        raise FieldError([Fault(PREFIX + f.field.upper(), f.cause) for f in faults]) from error
