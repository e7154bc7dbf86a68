"""What the games' map files have in common: JSON, checked against a model."""

import json
import reprlib
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from simplerace_protocol.errors import UserError


class Part(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, frozen=True, extra="forbid")


Map = TypeVar("Map", bound=Part)


def parse_map(model: type[Map], text: str) -> Map:
    """Read a map's text, or refuse it by its first wrong field."""
    try:
        fields = json.loads(text)
    except json.JSONDecodeError as error:
        line = text.split("\n")[error.lineno - 1]
        near = line[max(error.colno - 21, 0) : error.colno + 20]
        raise UserError(
            "bad_map",
            f"the map is not JSON: {error.msg} in line {error.lineno}, near {near!a}",
            "correct it there",
        ) from None
    except (ValueError, RecursionError) as error:
        raise UserError("bad_map", f"the map is not JSON: {error!s:.80}") from None
    try:
        return model.model_validate(fields)
    except ValidationError as errors:
        first = errors.errors()[0]
    field = ".".join(ascii(str(part)[:40])[1:-1] for part in first["loc"])
    given = f"was {reprlib.repr(first['input'])}"
    cause, remedy = {
        "missing": ("is missing", "add it"),
        "extra_forbidden": ("is no field of such a map", "check its spelling"),
        "float_type": (given, "write a number, without quotes"),
        "model_type": ("should be an object", "write it in braces"),
        "literal_error": ("is not 1, so a newer simplerace wrote it", "update to open it"),
    }.get(first["type"], (given, first["msg"].replace("Input", "it")))
    subject = f"in the map, {field}" if field else "the map"
    raise UserError("bad_map", f"{subject} {cause}", remedy)
