"""The bots and scripts that both tables use."""

import re
from pathlib import Path

from releases import ROOT

CHASER = """
from simplerace import Action, Sensors, run

class Chaser:
    def act(self, s: Sensors) -> Action:
        motor = 1 if s.speed < {limit} else 0
        return Action(motor=motor, steer=-1 if s.angle_to_waypoint > 0 else 1)

if __name__ == "__main__":
    run(Chaser)
"""
ARRAYS = """
import numpy
from simplerace import run

run(lambda s: (s.speed < 7, numpy.where(s.angle_to_waypoint > 0, -1, 1)), arrays=True)
"""
SEARCH = """
import numpy
from simplerace import Action, Sensors, run, simulate

CHOICES = Action(numpy.repeat([1, 0, -1], 3), numpy.tile([-1, 0, 1], 3))

def search(s):
    for depth in range(3):
        s = simulate(s, Action(*(each.reshape(9, *[1] * depth) for each in CHOICES)))
    gap = numpy.hypot(s.x + 10 * s.vx - s.waypoint_x, s.y + 10 * s.vy - s.waypoint_y)
    first = (gap - 1000 * s.score).argmin() % 9
    return Action(CHOICES.motor[first], CHOICES.steer[first])

search(Sensors(*[0.0] * len(Sensors._fields)))
run(search)
"""
NOTING = """
from simplerace import Circle, draw, run

def act(s):
    draw(Circle(s.waypoint_x, s.waypoint_y, 5))
    return (1 if s.speed < 7 else 0, -1 if s.angle_to_waypoint > 0 else 1)

run(act)
"""
EVALUATE = """
import sys
from simplerace import evaluate
from fast import Chaser

if __name__ == "__main__":
    print(evaluate(Chaser, trials=int(sys.argv[1]), seed=int(sys.argv[2]))["conditions"])
"""
VECTOR = """
import sys, time, zlib
import gymnasium

env = gymnasium.make_vec("simplerace.envs:simplerace/Race-v2", num_envs=1000, opponent="combined")
seed = int(sys.argv[1])
env.action_space.seed(seed)
actions = [env.action_space.sample() for _ in range(100)]
env.reset(seed=seed)
env.step(actions[0])
began, total = time.perf_counter(), 0.0
env.reset(seed=seed)
for step in range(2500):
    observations, rewards, *_ = env.step(actions[step % 100])
    total += rewards.sum()
print(time.perf_counter() - began, total, zlib.crc32(observations.tobytes()))
"""


def write_inputs() -> None:
    readme = (ROOT / "README.md").read_text("utf-8")
    files = {
        "readme.py": re.findall(r"```python\n(.*?)```", readme, re.DOTALL)[0],
        "fast.py": CHASER.format(limit=7),
        "slow.py": CHASER.format(limit=5),
        "arrays.py": ARRAYS,
        "noting.py": NOTING,
        "search.py": SEARCH,
        "evaluating.py": EVALUATE,
        "stepping.py": VECTOR,
    }
    for name, text in files.items():
        Path(name).write_text(text)
