"""What a .wrld file holds."""

from typing import Annotated, get_origin

from pydantic import ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from simplerace_games.maps import Part

Coordinate = Annotated[float, Field(ge=-10_000, le=10_000)]
Rate = Annotated[float, Field(ge=0, le=10_000)]


class _Part(Part):
    """A part of the file. The contest's server skipped unknown keys, and so does this."""

    model_config = ConfigDict(alias_generator=to_camel, extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _fill_in_lists(cls, given: object) -> object:
        """Make a missing list empty, unless an unknown key may be that list misspelt."""
        types = {to_camel(name): field.annotation for name, field in cls.model_fields.items()}
        if not isinstance(given, dict) or given.keys() - types.keys():
            return given
        return {key: [] for key, kind in types.items() if get_origin(kind) is list} | given


class Params(_Part):
    max_speed: float = Field(ge=0, le=1000)
    accel: float = Field(ge=0, le=1000)
    brake: Rate
    turn: Rate
    hard_turn: Rate
    rot_accel: Rate
    front_view: Rate
    rear_view: Rate


class Obstacle(_Part):
    x: Coordinate
    y: Coordinate
    r: float = Field(ge=0, le=10_000)


class Pose(_Part):
    x: Coordinate
    y: Coordinate
    dir: Coordinate


class Enemy(Pose):
    speed: float = Field(ge=0, le=1000)
    view: float = Field(ge=0)


class Start(_Part):
    vehicle: Pose
    enemies: list[Enemy] = Field(max_length=100)


class WorldFile(_Part):
    size: float = Field(ge=2, le=20_000)
    time_limit: int = Field(ge=100, le=3_600_000, strict=False)  # 30000.0 will do
    vehicle_params: Params
    martian_params: Params
    craters: list[Obstacle] = Field(max_length=2000)
    boulders: list[Obstacle] = Field(max_length=2000)
    runs: list[Start] = Field(min_length=1, max_length=100)
