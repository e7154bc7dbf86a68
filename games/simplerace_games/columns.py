"""Sensors, actions and rules are NamedTuples whose fields are annotated with a `Column`."""

import math
from functools import cache, partial
from typing import Any, Literal, NamedTuple, get_type_hints

MAX_MAP_BYTES = 256 * 1024


class Column(NamedTuple):
    meaning: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    kind: Literal["number", "whole", "flag", "map"] = "number"
    group: str = ""  # a sensor's map in `frame`
    for_learners: bool = True  # only a game's last actions may be kept from them

    def accepts(self, value: object) -> bool:
        if self.kind == "map":
            return type(value) is str and len(value) <= MAX_MAP_BYTES
        # Not isinstance: true would pass as 1.
        if type(value) is int or type(value) is float:
            return self.low <= value <= self.high and (self.kind == "number" or value % 1 == 0)
        return False

    @property
    def wanted(self) -> str:
        if self.kind == "map":
            return f"a map's name, or its text of up to {MAX_MAP_BYTES >> 10} KiB"
        noun = "a number" if self.kind == "number" else "a whole number"
        return f"{noun} from {self.low:g} to {self.high:g}"


first_person = partial(Column, group="first_person")
third_person = partial(Column, group="third_person")

# The last sensor of a game whose trials end at different steps.
PLAYING = third_person("0 once this trial is over", "", 0, 1, "flag")


@cache
def columns_of(row_type: Any) -> dict[str, Column]:
    hints = get_type_hints(row_type, include_extras=True)
    if bare := [name for name in row_type._fields if not hasattr(hints[name], "__metadata__")]:
        raise TypeError(f"{bare[0]} has no Column; declare it as Annotated[float, Column(…)]")
    return {name: hints[name].__metadata__[0] for name in row_type._fields}
