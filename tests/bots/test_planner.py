import json
import os
from array import array
from pathlib import Path

import pytest

from simplerace import Trial
from simplerace_bots.rover.planner import Planner
from simplerace_games.rover import GAME
from simplerace_games.rover.rows import CRATER, HOME, MARTIAN, TIMEOUT
from tests.games.harness import PARAMS, world
from tests.support import skip_outside_ci


def runs(text="generated", number=0, failures=()):
    """For each run: its last sensors, the fastest that it went, and the planner."""
    rules, planner = GAME.rules({"map": text}), Planner()
    trial, playing, fastest = GAME.batch(rules, 2027, [number], [None]), True, 0
    planner.start(Trial(number, 0, GAME.public_rules(rules)["rules"]))
    planner.failures.update(failures)
    while playing:
        s, fastest = trial.seen, max(fastest, trial.seen.speed)
        trial.actions[0][:] = array("d", planner.act(s))
        if s.outcome:
            yield s, fastest, planner
        playing = trial.step()


def sample(name):
    if not os.environ.get("SIMPLERACE_REFERENCE"):
        skip_outside_ci("set SIMPLERACE_REFERENCE to the folder that holds rover-maps")
    return Path(os.environ["SIMPLERACE_REFERENCE"], "rover-maps", f"{name}.wrld").read_text()


@pytest.mark.slow
def test_it_gets_home_on_the_contests_samples():
    simple = [s for s, *_ in runs(sample("simple-small"))]
    assert [s.outcome for s in simple] == [HOME] * 3 and simple[0].time < 6500
    assert [s.outcome for s, *_ in runs(sample("small-scatter"))].count(HOME) >= 3


def test_it_gets_home_on_generated_maps():
    assert [s.outcome for n in range(4) for s, *_ in runs(number=n)].count(HOME) >= 18


@pytest.mark.parametrize(
    "hidden",
    [(2, 3, 120), (0.7, 9, 25), (12, 0.8, 700), (5, 30, 60)],
    ids=["usual", "sluggish", "twitchy", "sharp-brakes"],
)
def test_one_run_gives_the_hidden_parameters_within_5_percent(hidden):
    params = PARAMS | dict(zip(("accel", "brake", "rotAccel"), hidden, strict=True))
    s, _, planner = next(runs(world(-90, 20, 60, timeLimit=30_000, vehicleParams=params)))
    found = planner.estimator.handling(s)
    assert (found.accel, found.brake, found.rot_accel) == pytest.approx(hidden, rel=0.05)


def test_after_a_crater_it_goes_no_faster_than_it_can_stop():
    blind = PARAMS | {"frontView": 6, "rearView": 2}
    crater = [{"x": -40, "y": 0, "r": 12}]
    text = world(-120, 0, 0, runs=2, timeLimit=60_000, vehicleParams=blind, craters=crater)
    assert [s.outcome for s, *_ in runs(text)] == [CRATER, HOME]
    assert next(runs(text, failures=[CRATER]))[1] < 6.5


def test_after_a_time_out_it_follows_the_wall():
    cup = [(-30, y) for y in range(-40, 41, 4)] + [
        (x, y) for x in range(-62, -30, 4) for y in (-40, 40)
    ]
    boulders = [{"x": x, "y": y, "r": 2.5} for x, y in cup]
    slow = PARAMS | {"maxSpeed": 10, "accel": 3}
    text = world(-50, 0, 0, runs=2, timeLimit=40_000, vehicleParams=slow, boulders=boulders)
    assert [s.outcome for s, *_ in runs(text)] == [TIMEOUT, HOME]


def test_after_a_martian_it_gives_them_more_room():
    idler = {"x": -30, "y": 0.3, "dir": 0, "speed": 0, "view": 0}
    still = PARAMS | {"maxSpeed": 0.1, "accel": 0.01}
    text = json.dumps(
        json.loads(world(-80, 0, 0, [idler], martianParams=still)) | {"timeLimit": 9000}
    )
    bold, wary = (next(runs(text, failures=[MARTIAN] * deaths))[0] for deaths in (0, 2))
    assert bold.outcome == wary.outcome == HOME and bold.time < wary.time
