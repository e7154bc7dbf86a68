"""What the games' map files have in common: JSON, checked against a model."""

import json
import reprlib
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from simplerace_errors import UserError


class Part(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, frozen=True, extra="forbid")


Map = TypeVar("Map", bound=Part)


def parse_map(model: type[Map], text: str) -> Map:
    """Raises a UserError that names the first wrong field."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"the map is not JSON: {error!s:.80}") from None
    try:
        return model.model_validate(fields)
    except ValidationError as errors:
        first = errors.errors()[0]
    field = ".".join(ascii(str(part)[:40])[1:-1] for part in first["loc"])
    cause = {
        "missing": "is missing",
        "extra_forbidden": "is no field of such a map; check its spelling",
        "model_type": "should be an object, in braces",
        "literal_error": "is not 1, so a newer simplerace wrote it; update to open it",
    }.get(first["type"], f"was {reprlib.repr(first['input'])}; {first['msg']}")
    raise UserError(
        f"{f'in the map, {field}' if field else 'the map'} {cause}".replace("Input", "it")
    )
