"""A map as the rules use it. It does without pydantic, which bots and browsers may lack."""

from typing import Any, NamedTuple

from simplerace_games.rover.motion import Handling


class Params(NamedTuple):
    handling: Handling
    front_view: float
    rear_view: float


class Obstacle(NamedTuple):
    x: float
    y: float
    r: float


class Pose(NamedTuple):
    x: float
    y: float
    dir: float


class Enemy(NamedTuple):
    x: float
    y: float
    dir: float
    speed: float
    view: float


class Start(NamedTuple):
    vehicle: Pose
    enemies: list[Enemy]


class World(NamedTuple):
    size: float
    time_limit: int
    vehicle_params: Params
    martian_params: Params
    craters: list[Obstacle]
    boulders: list[Obstacle]
    runs: list[Start]


def _params(fields: dict[str, float]) -> Params:
    handling = Handling(
        max_speed=fields["maxSpeed"],
        accel=fields["accel"],
        brake=fields["brake"],
        turn=fields["turn"],
        hard_turn=fields["hardTurn"],
        rot_accel=fields["rotAccel"],
    )
    return Params(handling, fields["frontView"], fields["rearView"])


def world_of(fields: dict[str, Any]) -> World:
    """Make a world from the checked fields of a .wrld file."""
    return World(
        size=float(fields["size"]),
        time_limit=fields["timeLimit"],
        vehicle_params=_params(fields["vehicleParams"]),
        martian_params=_params(fields["martianParams"]),
        craters=[Obstacle(**each) for each in fields["craters"]],
        boulders=[Obstacle(**each) for each in fields["boulders"]],
        runs=[
            Start(Pose(**run["vehicle"]), [Enemy(**each) for each in run["enemies"]])
            for run in fields["runs"]
        ],
    )
