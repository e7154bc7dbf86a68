"""Steps a second of the vector environment, resets included, beside release 1.0.0's."""

import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice, product
from pathlib import Path
from statistics import median
from typing import Any

from harness import release_environment

from simplerace.envs import RaceVectorEnv

STEPS, ROUNDS = 2002, 3


def steps_a_second(options: dict[str, Any]) -> float:
    env = RaceVectorEnv(**options)
    env.action_space.seed(1)
    actions = [env.action_space.sample() for _ in range(100)]
    began = time.perf_counter()
    env.reset(seed=1)
    for each in islice(cycle(actions), STEPS):
        env.step(each)
    return env.num_envs * STEPS / (time.perf_counter() - began)


def measure(environment: dict[str, str] | None, **options: Any) -> float:
    command = [sys.executable, __file__, json.dumps(options)]
    return float(subprocess.check_output(command, env=environment))


def main(release: dict[str, str]) -> None:
    for lanes, opponent in product((1000, 8000), (None, "combined")):
        options = {"num_envs": lanes, "opponent": opponent}
        rounds = [
            [measure(release, **options), *(measure(None, **options, version=n) for n in (1, 2))]
            for _ in range(ROUNDS)
        ]
        speeds = [median(column) for column in zip(*rounds, strict=True)]
        for name, speed in zip(("1.0.0", "Race-v1", "Race-v2"), speeds, strict=True):
            case = f"{lanes} lanes, {opponent or 'solo':10}{name:9}"
            print(f"{case}{speed:11,.0f} steps/s{speed / speeds[0]:6.2f} ×", flush=True)


if __name__ == "__main__" and sys.argv[1:]:
    print(steps_a_second(json.loads(sys.argv[1])))
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(release_environment(Path(scratch)))
