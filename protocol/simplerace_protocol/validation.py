"""Models for what people type: strict about keys and types, with one plain sentence on failure."""

import reprlib
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator


def _whole_float_to_int(value: object) -> object:
    return int(value) if type(value) is float and value.is_integer() else value


WHOLE = BeforeValidator(_whole_float_to_int)  # after any bounds, or the schema loses them
Integer = Annotated[int, WHOLE]


class Strict(BaseModel):
    """Unknown keys are refused by name, and a null means the same as a missing key."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys_without_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            if key not in cls.model_fields:
                close = get_close_matches(str(key)[:40].lower(), list(cls.model_fields), n=1)
                hint = (
                    f"did you mean {close[0]}?" if close else f"use {', '.join(cls.model_fields)}"
                )
                raise ValueError(f"unknown key {key!r:.40}; {hint}")
        return {key: value for key, value in data.items() if value is not None}

    @classmethod
    def parse(cls, data: object) -> Self:
        """Raises a ValueError that names the first wrong key."""
        try:
            return cls.model_validate(data)
        except ValidationError as errors:
            error = errors.errors()[0]
        key = ".".join(ascii(str(part)[:40])[1:-1] for part in error["loc"])
        if error["type"] == "missing":
            raise ValueError(f"{key} is missing")
        if error["type"] == "value_error":
            raise ValueError(f"{key}{': ' if key else ''}{error['ctx']['error']}")
        remedy = "it should be a map" if error["type"] == "model_type" else error["msg"]
        raise ValueError(
            f"{key} was {reprlib.repr(error['input'])}; {remedy}".replace("Input", "it")
        )
