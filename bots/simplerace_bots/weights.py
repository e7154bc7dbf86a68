"""The weights file: JSON that holds numbers and a method's name, so loading one runs no code."""

import json
from typing import Annotated, Literal

from pydantic import Field

from simplerace_bots.builtin import shipped_path
from simplerace_protocol.extras import require_extra
from simplerace_protocol.validation import Strict, stored_fields

FORMAT = "simplerace-weights"
MAX_BYTES = 4 * 1024 * 1024

Row = list[Annotated[float, Field(ge=-1e6, le=1e6)]]


class Weights(Strict):
    format: Literal["simplerace-weights"] = "simplerace-weights"
    version: Literal[1] = 1
    method: str
    command: str  # that made it
    seed: int = Field(ge=0)
    curve: list[float]  # after each generation, the score on a few unseen trials
    weights: Row
    rivals: list[Row]  # the rest of the population, for resuming


def read_weights(data: bytes) -> Weights:
    otherwise = "it is not a weights file from `simplerace train`, or it was cut short"
    return Weights.parse(stored_fields(json.loads, data[:MAX_BYTES], FORMAT, otherwise))


def checked_weights(game: str | None, data: bytes) -> bytes:
    """Check that the file can play this game here, and return it in its standard form."""
    file = read_weights(data)
    require_extra("fast", "a weights file cannot play")
    from simplerace_bots.method import check_fit

    check_fit(file, game)
    return file.model_dump_json().encode()


def shipped_weights(name: str) -> Weights:
    return read_weights(shipped_path(name).read_bytes())
