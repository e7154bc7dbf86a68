"""The rules against trials recorded on the 2007 engine, one step at a time."""

import gzip
import json
import math
import os
from array import array
from pathlib import Path

import pytest

from simplerace_games.jit import compiled, load, store
from simplerace_games.simplerace.batch import BLUE, NOBODY, NOT_HOUSE, RED, step_lanes
from simplerace_games.simplerace.car import Car, Point
from simplerace_games.simplerace.house import HOUSE_BOTS
from simplerace_games.simplerace.rows import Rules, Sensors
from simplerace_games.simplerace.world import World, from_other_seat, racer, sense

LIKE = Sensors._make([0.0] * len(Sensors._fields))
RULES = tuple(Rules())  # as a batch passes them; another type would compile another kernel


@pytest.fixture(scope="module")
def traces():
    folder = os.environ.get("SIMPLERACE_REFERENCE")
    if not folder:
        pytest.skip("set SIMPLERACE_REFERENCE to the folder with the 2007 engine's traces")
    with gzip.open(Path(folder) / "simplerace-traces.jsonl.gz", "rt") as lines:
        return [json.loads(line.replace('"maccallum"', '"gp"')) for line in lines]


def world_after(step, waypoints):
    racers = [
        racer(Car(*(car[field] for field in Car._fields)), float(score))
        for car, score in zip(step["cars"], step["scores"], strict=True)
    ]
    taken = sum(step["scores"])
    visible = Point(*waypoints[taken]), Point(*waypoints[taken + 1])
    return World(*[*racers, NOBODY][:2], len(racers) == 2, step["cars"][0]["collided"], *visible)


def largest_gap(ours, recorded):
    return max(abs(a - b) for a, b in zip(ours, recorded, strict=True))


@pytest.mark.parametrize("speed", ["plain", "compiled"])
def test_every_step_matches_and_house_bots_choose_the_recorded_actions(traces, speed):
    kernel = compiled(step_lanes) if speed == "compiled" else step_lanes
    assert (kernel is step_lanes) == (speed == "plain")
    steps = collisions = 0
    for trace in traces:
        drivers, waypoints = trace["drivers"], trace["waypoints"]
        house = [list(HOUSE_BOTS).index(d) if d in HOUSE_BOTS else NOT_HOUSE for d in drivers]
        route = array("d", [value for point in [*waypoints, (0, 0)] for value in point])
        coins = bytes(step["checked_first"] for step in trace["steps"])
        two_cars, aheads = len(drivers) == 2, array("d", [math.nan] * 6)
        first, second = Point(*waypoints[0]), Point(*waypoints[1])
        world = World(RED, BLUE if two_cars else NOBODY, two_cars, False, first, second)
        for number, step in enumerate(trace["steps"]):
            sensors = [array("d", LIKE) for _ in drivers]
            for rows, view in zip(sensors, [world, from_other_seat(world)], strict=False):
                store(rows, 0, sense(view))
            for rows, recorded in zip(sensors, step["sensors"], strict=True):
                assert largest_gap(rows[:7], recorded) < 1e-9
            actions = [
                array("d", recorded if bot == NOT_HOUSE else [9, 9])
                for bot, recorded in zip(house, step["actions"], strict=True)
            ]

            kernel(
                0, 1, RULES, (house[0], house[-1]), (True, True), sensors[0], sensors[-1],
                actions[0], actions[-1], aheads, route, coins, number, array("f"),
            )  # fmt: skip

            assert [list(action) for action in actions] == step["actions"]
            world = world_after(step, waypoints)
            for rows, view in zip(sensors, [world, from_other_seat(world)], strict=False):
                after = load(LIKE, rows, 0)._replace(passed=0, opponent_passed=0)
                assert largest_gap(after, sense(view)) < 1e-9
            steps += 1
            collisions += world.collided
    assert steps == 14_000
    assert collisions > 50
    assert {driver for trace in traces for driver in trace["drivers"]} >= set(HOUSE_BOTS)
