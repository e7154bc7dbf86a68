"""Steps a second of the vector environment, resets included, beside release 1.0.0's."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from harness import release_environment

from simplerace.envs import RaceVectorEnv

LANES, STEPS, ROUNDS = 1000, 2002, 5


def steps_a_second(options: dict[str, Any]) -> float:
    env = RaceVectorEnv(LANES, **options)
    env.action_space.seed(1)
    actions = [env.action_space.sample() for _ in range(STEPS)]
    began = time.perf_counter()
    env.reset(seed=1)
    for each in actions:
        env.step(each)
    return LANES * STEPS / (time.perf_counter() - began)


def measure(environment: dict[str, str] | None, **options: Any) -> float:
    command = [sys.executable, __file__, json.dumps(options)]
    return float(subprocess.check_output(command, env=environment))


def main(release: dict[str, str]) -> None:
    for opponent in (None, "combined"):
        rounds = [
            [
                measure(release, opponent=opponent),
                measure(None, opponent=opponent),
                measure(None, opponent=opponent, version=2),
            ]
            for _ in range(ROUNDS)
        ]
        speeds = [median(column) for column in zip(*rounds, strict=True)]
        for name, speed in zip(("1.0.0", "Race-v1", "Race-v2"), speeds, strict=True):
            print(
                f"{opponent or 'solo':10}{name:9}{speed:11,.0f} steps/s{speed / speeds[0]:6.2f} ×"
            )


if __name__ == "__main__" and sys.argv[1:]:
    print(steps_a_second(json.loads(sys.argv[1])))
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(release_environment(Path(scratch)))
