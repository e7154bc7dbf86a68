"""Rover maps for tests."""

import json

PARAMS = {
    "maxSpeed": 20, "accel": 10, "brake": 3, "turn": 20, "hardTurn": 60, "rotAccel": 120,
    "frontView": 60, "rearView": 30,
}  # fmt: skip


def world(x=-100, y=100, heading=170, enemies=(), runs=1, **changes):
    run = {"vehicle": {"x": x, "y": y, "dir": heading}, "enemies": list(enemies)}
    keys = {"size": 400, "timeLimit": 3000, "vehicleParams": PARAMS, "martianParams": PARAMS}
    return json.dumps(keys | {"craters": [], "boulders": [], "runs": [run] * runs} | changes)
