"""Steps a second through a real server, as medians of runs interleaved with the floor."""

import time
from collections.abc import Callable
from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from statistics import median
from typing import Any

import floor
import numpy
from harness import peak_megabytes, running_server

from simplerace import Action, Sensors, run

ROUNDS = 7


class Chaser:
    def act(self, s: Sensors) -> Action:
        return Action(motor=1 if s.speed < 7 else 0, steer=-1 if s.angle_to_waypoint > 0 else 1)


def array_chaser(s: Any) -> Any:
    return s.speed < 7, numpy.where(s.angle_to_waypoint > 0, -1, 1)


def steps_a_second(bot: Any, server: str, **options: Any) -> float:
    began = time.perf_counter()
    with redirect_stderr(StringIO()):
        done = run(bot, server=server, seed=1, **options)
    if done["late_steps"]:
        raise SystemExit("a step was late, so the run does not count")
    return 1000 * int(done["trials"]) / (time.perf_counter() - began)


def main() -> None:
    with running_server() as server:
        play = partial(steps_a_second, server=server.address)
        cases: dict[str, Callable[[], float]] = {
            "floor": floor.measure,
            "one lane (target 0.6)": partial(play, Chaser, lanes=1, trials=20),
            "score, per-step bot (target 12)": partial(play, Chaser, mode="score"),
            "score, array bot (target 40)": partial(play, array_chaser, mode="score", arrays=True),
        }
        rounds = [[measure() for measure in cases.values()] for _ in range(ROUNDS)]
        medians = [median(column) for column in zip(*rounds, strict=True)]
        for name, speed in zip(cases, medians, strict=True):
            print(f"{name:34}{speed:10,.0f} steps/s{speed / medians[0]:8.2f} × the floor")
        print(f"server's peak memory (target 300){peak_megabytes(server.pid):11.0f} MB")


if __name__ == "__main__":
    main()
