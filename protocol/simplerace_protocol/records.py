"""The parts of messages that a match needs. They do without pydantic, as a browser must."""

import re
import reprlib
from dataclasses import dataclass, field

from simplerace_protocol.errors import UserError

MAX_NAME = 64


def parse_seed(value: object) -> int:
    seed = value
    if isinstance(value, str) and re.fullmatch("0[xX][0-9a-fA-F]{1,64}|[0-9]{1,80}", value):
        seed = int(value, 10 if value.isdigit() else 16)
    elif type(value) is float and value.is_integer() and value <= 2**53:
        seed = int(value)
    if type(seed) is int and 0 <= seed < 2**128:
        return seed
    raise UserError(
        "bad_seed",
        f"{reprlib.repr(value)} is not a seed",
        'use a whole number from 0 to 2^128 - 1, or a string such as "0x1f"',
    )


@dataclass
class TrialResult:
    trial: int
    score: int | float
    opponent_score: int | float | None
    late_steps: int
    verdict: str = field(metadata={"description": "`ok`, or the code of the bot's fault."})
    opponent_verdict: str | None


@dataclass
class Estimate:
    mean: float
    ci95: float | None = field(
        metadata={"description": "Half the width of the 95% interval; null for one trial."}
    )
