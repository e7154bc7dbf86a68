"""How long a real-time trial takes while other bots run full CompetitionScores on its server."""

import subprocess
import sys
import time

from harness import running_server

from simplerace import Action, Sensors, Trial, run

SCORERS = 3
SCORE_FOR_A_MINUTE = """
import sys, time, simplerace
from simplerace_games.simplerace.house import sensible
until = time.monotonic() + 55
while time.monotonic() < until:
    simplerace.run(sensible, server=sys.argv[1], mode="score")
"""


class Stopwatch:
    began = 0.0

    def start(self, trial: Trial) -> None:
        Stopwatch.began = time.perf_counter()

    def act(self, s: Sensors) -> Action:
        return Action(1, -1 if s.angle_to_waypoint > 0 else 1)


def main() -> None:
    with running_server() as server:
        command = [sys.executable, "-c", SCORE_FOR_A_MINUTE, server.address]
        scorers = [subprocess.Popen(command, stderr=subprocess.PIPE) for _ in range(SCORERS)]
        done = run(Stopwatch, server=server.address, clock="realtime")
        seconds = time.perf_counter() - Stopwatch.began
        scores = sum(scorer.communicate()[1].count(b"CompetitionScore") for scorer in scorers)
    print(f"{seconds:.3f} s (target 50 ± 0.1), {done['late_steps']} late steps")
    print(f"beside {SCORERS} bots that finished {scores} CompetitionScores")


if __name__ == "__main__":
    main()
