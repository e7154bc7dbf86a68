"""Maps: those of a .wrld file, and those made from a seed."""

from bisect import bisect, insort
from functools import lru_cache
from math import cos, dist, sin, tau
from typing import Any

from simplerace_games.rover.motion import HOME_RADIUS
from simplerace_games.rover.world import World, world_of
from simplerace_games.seeds import random_fractions
from simplerace_protocol.errors import UserError

GENERATED, RUNS, TIME_LIMIT = "generated", 5, 30_000
GAP = 3.0  # m; between any two generated obstacles, so that all open ground is connected
WIDEST = 11 + GAP  # more than any radius on a generated map


@lru_cache(maxsize=16)
def read_world(text: str) -> World:
    # Imported here, as bots import this module, and may have no pydantic.
    from simplerace_games.maps import parse_map
    from simplerace_games.rover.world_file import WorldFile

    world = world_of(parse_map(WorldFile, text).model_dump(by_alias=True))
    for number, run in enumerate(world.runs):
        if max(abs(run.vehicle.x), abs(run.vehicle.y)) > world.size / 2:
            raise UserError(
                "bad_map",
                f"in the map, runs.{number}.vehicle is outside it",
                "move it, or raise size",
            )
    return world


def runs_and_limit(name_or_text: str) -> tuple[int, int]:
    if name_or_text == GENERATED:
        return RUNS, TIME_LIMIT
    return len(read_world(name_or_text).runs), read_world(name_or_text).time_limit


def generate(seed: int, trial: int) -> World:
    return world_of(generated_fields(seed, trial))


def generated_fields(seed: int, trial: int) -> dict[str, Any]:
    """Make a map, with vehicles as in the contest's first round and more crowded ground."""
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
            {"vehicle": rover, "enemies": [e | {"speed": 0.25, "view": 60.0} for e in enemies]}
        )
        taken += [(each["x"], each["y"], GAP) for each in (rover, *enemies)]
    circles: list[dict[str, float]] = []
    taken.sort()  # by x, so that a new circle is compared with only those in its strip
    for _ in range(size * size // 150):
        r = round(0.5 + 10 * between(0, 1) ** 2, 3)
        x, y = (between(r + GAP - size / 2, size / 2 - r - GAP) for _ in "xy")
        reach = r + WIDEST + GAP
        strip = taken[bisect(taken, (x - reach,)) : bisect(taken, (x + reach,))]
        if all(dist((x, y), (at_x, at_y)) >= r + radius + GAP for at_x, at_y, radius in strip):
            insort(taken, (x, y, r))
            circles.append({"x": x, "y": y, "r": r})
    return {
        "size": size, "timeLimit": TIME_LIMIT, "runs": runs,
        "vehicleParams": params(), "martianParams": params(),
        "craters": circles[::2], "boulders": circles[1::2],
    }  # fmt: skip
