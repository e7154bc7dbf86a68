"""Models for what people type: strict about keys and types, with one plain sentence on failure."""

import reprlib
from collections.abc import Callable
from difflib import get_close_matches
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from simplerace_protocol.errors import UserError
from simplerace_protocol.toml_errors import read_toml

NEWER = "a newer simplerace wrote it; update simplerace to open it"

Parsed = TypeVar("Parsed")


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
        known = cls.model_fields
        for key in data:
            if key not in known:
                close = get_close_matches(str(key)[:40].lower(), list(known), n=1)
                hint = f"did you mean {close[0]}?" if close else f"use {', '.join(known)}"
                if isinstance(data[key], dict) and data[key].keys() & known.keys():
                    hint = "delete that heading, so that its keys are at the top level"
                raise UserError("tbd", f"unknown key {key!r:.40}", f"{hint}")
        return {key: value for key, value in data.items() if value is not None}

    @classmethod
    def parse(cls, data: object) -> Self:
        """Raises a UserError that names the first wrong key."""
        try:
            return cls.model_validate(data)
        except ValidationError as errors:
            error = errors.errors()[0]
        key = ".".join(ascii(str(part)[:40])[1:-1] for part in error["loc"])
        if error["type"] == "missing":
            raise UserError("tbd", f"{key} is missing", "add it")
        if error["type"] == "value_error":
            raise UserError("tbd", f"{key}{': ' if key else ''}{error['ctx']['error']}")
        remedy = "it should be a map" if error["type"] == "model_type" else error["msg"]
        if error["type"] in ("int_type", "float_type", "bool_type") and type(error["input"]) is str:
            remedy += ", without quotes"
        remedy = remedy.replace("Input", "it")
        raise UserError("tbd", f"{key} was {reprlib.repr(error['input'])}", f"{remedy}")


def parse_toml(name: str, data: bytes, parse: Callable[[dict[str, Any]], Parsed]) -> Parsed:
    """Its errors name the file."""
    keys = read_toml(name, data)
    try:
        return parse(keys)
    except UserError as error:
        raise UserError("tbd", f"in {name}, {error}") from None


def stored_fields(decode: Callable[[bytes], Any], data: bytes, kind: str, otherwise: str) -> Any:
    """What a file of ours holds, if it has this `format` and a `version` that we can read."""
    try:
        fields = decode(data)
    except (ValueError, TypeError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or fields.get("format") != kind:
        raise UserError("tbd", otherwise)
    if fields.get("version") != 1:
        raise UserError("tbd", NEWER)
    return fields
