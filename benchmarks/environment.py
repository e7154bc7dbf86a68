"""Steps a second of the vector environment on one core, resets included."""

import time
from statistics import median

import floor

from simplerace.envs import RaceVectorEnv

LANES, STEPS, ROUNDS = 1000, 2002, 5


def steps_a_second(opponent: str | None) -> float:
    env = RaceVectorEnv(LANES, opponent=opponent)
    actions = [env.action_space.sample() for _ in range(STEPS)]
    began = time.perf_counter()
    env.reset(seed=1)
    for each in actions:
        env.step(each)
    return LANES * STEPS / (time.perf_counter() - began)


if __name__ == "__main__":
    rounds = [[floor.measure(), *map(steps_a_second, (None, "combined"))] for _ in range(ROUNDS)]
    speeds = [median(column) for column in zip(*rounds, strict=True)]
    for name, speed in zip(("floor", "solo", "against combined"), speeds, strict=True):
        print(f"{name:18}{speed:11,.0f} steps/s{speed / speeds[0]:6.0f} × the floor")
