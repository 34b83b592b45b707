"""The base model and the list type that all sections of a crawl file share."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from silkline.rules import values

_Item = TypeVar("_Item")
Many = Annotated[list[_Item], BeforeValidator(values.as_list)]


class ConfigSection(BaseModel):
    """An immutable section of a crawl file that rejects unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_keys_are_absent(cls, data: object) -> object:
        """Treat a known key with no value as absent, as when all the lines under it are commented out."""
        if not isinstance(data, dict):
            return data
        known = {field.alias or name for name, field in cls.model_fields.items()}
        return {key: value for key, value in data.items() if value is not None or key not in known}
