"""Settings that come from `INNER_SPEECH_*` variables."""

from typing import Any, ClassVar, Self

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict


class EnvironmentSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="INNER_SPEECH_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )
    refusal: ClassVar[type[Exception]]
    """What `load` raises for a bad value."""

    @classmethod
    def load(cls, **given: Any) -> Self:
        """The environment's settings, overridden by those of `given` that are not None."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as invalid:
            error = invalid.errors()[0]
            name = str(error["loc"][0]) if error["loc"] else None
            where = f"the setting {name} (INNER_SPEECH_{name.upper()}): " if name else ""
            remedy = "; check the path" if error["type"] == "path_not_file" else ""
            cause = error["msg"].removeprefix("Value error, ")
            raise cls.refusal(where + cause + remedy) from None
