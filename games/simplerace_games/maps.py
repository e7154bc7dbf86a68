"""What the games' map files have in common: JSON, checked against a model."""

import json
import reprlib
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from simplerace_protocol.errors import UserError


class Part(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, frozen=True, extra="forbid")


Map = TypeVar("Map", bound=Part)


def _explain(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith(("//", "/*", "#")):
        cause = "has a comment; take it out"
    elif rest.startswith("```"):
        cause = "has the ``` of a Markdown block; take those lines out"
    elif f"{before[-1:]}{rest[:1]}" in (",}", ",]") or "trailing comma" in error.msg:
        return f"a comma follows the last item, near line {error.lineno}; take it out"
    elif not rest:
        cause = "ends before all brackets are closed; copy the whole file"
    else:
        cause = f"has {rest.splitlines()[0][:20]!a} at column {error.colno} ({error.msg})"
    return f"line {error.lineno} {cause}"


def parse_map(model: type[Map], text: str) -> Map:
    """Raises a UserError that names the first wrong field."""
    try:
        fields = json.loads(text)
    except json.JSONDecodeError as error:
        raise UserError("tbd", f"the map is not JSON: {_explain(error)}") from None
    except (ValueError, RecursionError) as error:
        raise UserError("tbd", f"the map is not JSON: {error!s:.80}") from None
    try:
        return model.model_validate(fields)
    except ValidationError as errors:
        first = errors.errors()[0]
    field = ".".join(ascii(str(part)[:40])[1:-1] for part in first["loc"])
    cause = {
        "missing": "is missing",
        "extra_forbidden": "is no field of such a map; check its spelling",
        "float_type": f"was {reprlib.repr(first['input'])}; write a number, without quotes",
        "model_type": "should be an object, in braces",
        "literal_error": "is not 1, so a newer simplerace wrote it; update to open it",
    }.get(first["type"], f"was {reprlib.repr(first['input'])}; {first['msg']}")
    raise UserError(
        "tbd", f"{f'in the map, {field}' if field else 'the map'} {cause}".replace("Input", "it")
    )
