"""Maps: those of a .wrld file, and those made from a seed."""

from functools import lru_cache
from math import cos, dist, sin, tau
from typing import Annotated, Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from simplerace_games.maps import Part, parse_map
from simplerace_games.rover.motion import HOME_RADIUS, Handling
from simplerace_games.seeds import random_fractions

GENERATED, RUNS, TIME_LIMIT = "generated", 5, 30_000
GAP = 3.0  # m; between any two generated obstacles, so that all open ground is connected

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
    time_limit: int = Field(ge=100, le=600_000)
    vehicle_params: Params
    martian_params: Params
    craters: list[Circle] = Field(max_length=2000)
    boulders: list[Circle] = Field(max_length=2000)
    runs: list[Run] = Field(min_length=1, max_length=20)


@lru_cache(maxsize=16)
def read_world(text: str) -> World:
    world = parse_map(World, text)
    for number, run in enumerate(world.runs):
        if max(abs(run.vehicle.x), abs(run.vehicle.y)) > world.size / 2:
            raise ValueError(
                f"in the map, runs.{number}.vehicle is outside it; move it, or raise size"
            )
    return world


def runs_and_limit(name_or_text: str) -> tuple[int, int]:
    if name_or_text == GENERATED:
        return RUNS, TIME_LIMIT
    return len(read_world(name_or_text).runs), read_world(name_or_text).time_limit


def generate(seed: int, trial: int) -> World:
    """The vehicles are in the ranges of the contest's first round; the ground is more crowded."""
    fractions = iter(random_fractions(seed, trial, "map", 3000))

    def between(low: float, high: float) -> float:
        return round(low + (high - low) * next(fractions), 3)

    def params() -> dict[str, float]:
        ranges = {
            "maxSpeed": (20, 25), "accel": (2, 3), "brake": (3, 4), "turn": (15, 30),
            "hardTurn": (50, 60), "rotAccel": (80, 160),
            "frontView": (60, 100), "rearView": (30, 40),
        }  # fmt: skip
        return {key: round(between(*span), 1) for key, span in ranges.items()}

    def pose(angle: float, distance: float) -> dict[str, float]:
        x, y = round(distance * cos(angle), 3), round(distance * sin(angle), 3)
        return {"x": x, "y": y, "dir": round(between(-180, 180), 1)}

    size, runs = round(between(200, 340)), list[dict[str, Any]]()
    martians, taken = int(between(0, 5)), [(0.0, 0.0, HOME_RADIUS + GAP)]
    for _ in range(RUNS):
        angle = between(0, tau)
        rover = pose(angle, between(0.3, 0.47) * size)
        enemies = [
            pose(angle + between(1, tau - 1), between(0.2, 0.47) * size) for _ in range(martians)
        ]
        runs.append(
            {"vehicle": rover, "enemies": [e | {"speed": 0.25, "view": 60} for e in enemies]}
        )
        taken += [(each["x"], each["y"], GAP) for each in (rover, *enemies)]
    circles: list[dict[str, float]] = []
    for _ in range(size * size // 150):
        r = round(0.5 + 10 * between(0, 1) ** 2, 3)
        x, y = (between(r + GAP - size / 2, size / 2 - r - GAP) for _ in "xy")
        if all(dist((x, y), other[:2]) >= r + other[2] + GAP for other in taken):
            taken.append((x, y, r))
            circles.append({"x": x, "y": y, "r": r})
    return World.model_validate(
        {
            "size": size, "timeLimit": TIME_LIMIT, "runs": runs,
            "vehicleParams": params(), "martianParams": params(),
            "craters": circles[::2], "boulders": circles[1::2],
        }
    )  # fmt: skip
