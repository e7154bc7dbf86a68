"""What a .wrld file holds."""

from typing import Annotated

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from simplerace_games.maps import Part
from simplerace_games.rover.motion import Handling

Coordinate = Annotated[float, Field(ge=-10_000, le=10_000)]
Rate = Annotated[float, Field(ge=0.01, le=10_000)]


class _Part(Part):
    """The contest's server skipped unknown keys. Every known one is needed, so no typo passes."""

    model_config = ConfigDict(alias_generator=to_camel, extra="ignore")


class Params(_Part):
    max_speed: float = Field(ge=0.1, le=100)
    accel: float = Field(ge=0.01, le=100)
    brake: Rate
    turn: Rate
    hard_turn: Rate
    rot_accel: Rate
    front_view: Rate
    rear_view: Rate

    @property
    def handling(self) -> Handling:
        return Handling._make(getattr(self, name) for name in Handling._fields)


class Circle(_Part):
    x: Coordinate
    y: Coordinate
    r: float = Field(gt=0, le=10_000)


class Pose(_Part):
    x: Coordinate
    y: Coordinate
    dir: Coordinate


class Enemy(Pose):
    speed: float = Field(ge=0, le=100)
    view: float = Field(ge=0)


class Run(_Part):
    vehicle: Pose
    enemies: list[Enemy] = Field(max_length=100)


class World(_Part):
    size: float = Field(ge=20, le=20_000)
    time_limit: int = Field(ge=100, le=600_000, strict=False)  # 30000.0 will do
    vehicle_params: Params
    martian_params: Params
    craters: list[Circle] = Field(max_length=2000)
    boulders: list[Circle] = Field(max_length=2000)
    runs: list[Run] = Field(min_length=1, max_length=20)
