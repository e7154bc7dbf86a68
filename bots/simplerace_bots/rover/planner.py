"""The planner: it estimates, predicts and searches, and changes its ways after a failed run."""

from collections import Counter
from math import cos, hypot, inf, radians, sin, sqrt

import numpy

from simplerace import Trial
from simplerace_bots.policy import Array
from simplerace_bots.rover.estimates import Estimator
from simplerace_bots.rover.search import DEATH, HORIZON, SLICE, Aim, best_control, controls
from simplerace_games.jit import compiled
from simplerace_games.rover import Action, Sensors, Thing
from simplerace_games.rover.motion import HOME_RADIUS, ROVER_RADIUS, Handling, Vehicle, move
from simplerace_games.rover.rows import CRATER, MARTIAN, TIMEOUT

MARTIAN_RADII = 1.2, 2.5, 4.0  # m, by how often one has caught it
TEST_BRAKES_AFTER = 7000  # ms, or at the gate of home, where it costs nothing


def compile_search() -> None:
    compiled(best_control)((1.0,) * 5, (1.0,) * 6, (1.0,) * 4, numpy.zeros((0, 7)))


class Planner:
    def start(self, trial: Trial) -> None:
        self._delay = trial.rules["delay_ms"] / 1000
        self.estimator = Estimator(trial.rules["delay_ms"])
        self.failures: Counter[float] = Counter()  # by outcome
        self._terrain: set[Thing] = set()  # all that it has seen, in any run

    def act(self, s: Sensors) -> Action:
        self.estimator.observe(s)
        self.failures[s.outcome] += 1
        if not s.running:
            return Action()
        self._terrain.update(each for each in s.objects if each.kind in ("boulder", "crater"))
        handling = self.estimator.handling(s)
        rover = Vehicle(s.x, s.y, s.heading, s.speed, self.estimator.turn_rate)
        rover = move(rover, s.pedal, s.steering, handling, self._delay)  # where the answer finds it
        aim = Aim(*self._target(rover), self._speed_limit(s, handling), s.size / 2)
        hazards = self._hazards(s, (s.speed + handling.accel * HORIZON * SLICE) * HORIZON * SLICE)
        best = compiled(best_control)(tuple(rover), tuple(handling), tuple(aim), hazards)
        pedal, steering = controls(best)
        is_at_the_gate = hypot(s.x, s.y) < HOME_RADIUS + 0.35 * s.speed
        wants_test = not self.estimator.has_braked and (
            is_at_the_gate or s.time > TEST_BRAKES_AFTER
        )
        return Action(
            -1 if s.speed > aim.speed_limit or (wants_test and s.speed > 1) else pedal, steering
        )

    def _speed_limit(self, s: Sensors, handling: Handling) -> float:
        """Choose a top speed: after a crater, one that can stop short of what comes into view."""
        return sqrt(2 * handling.brake * 0.7 * s.front_view) if self.failures[CRATER] else inf

    def _target(self, rover: Vehicle) -> tuple[float, float]:
        """Choose where to head.

        After a time-out it follows walls, anticlockwise round home until the way is clear.
        """
        here = complex(rover.x, rover.y)
        if not (self.failures[TIMEOUT] and here):
            return 0.0, 0.0
        for degrees in range(0, 360, 10):
            way = -here / abs(here) * complex(cos(radians(degrees)), -sin(radians(degrees)))
            if self._is_clear(here, way, min(abs(here), 35.0)):
                point = here + way * (abs(here) if degrees == 0 else 60)
                return point.real, point.imag
        return 0.0, 0.0

    def _is_clear(self, here: complex, way: complex, length: float) -> bool:
        for thing in self._terrain:
            seen = (complex(thing.x, thing.y) - here) / way
            if 0 < seen.real < length and abs(seen.imag) < thing.radius + 1.5:
                return False
        return True

    def _hazards(self, s: Sensors, reach: float) -> Array:
        margin, rows = 2.0 if self.failures[CRATER] else 1.0, []
        for kind, x, y, radius, _, _ in sorted(self._terrain):
            if hypot(x - s.x, y - s.y) < reach + radius:
                is_crater = kind == "crater"
                size = radius + (0.2 if is_crater else ROVER_RADIUS)
                rows.append([x, y, 0, 0, size, margin, DEATH if is_crater else 0.1 * DEATH])
        wariness = MARTIAN_RADII[min(self.failures[MARTIAN], 2)]
        for each in (each for each in s.objects if each.kind == "martian"):
            vx, vy = (each.speed * part(radians(each.heading)) for part in (cos, sin))
            x, y = each.x + vx * self._delay, each.y + vy * self._delay
            rows.append([x, y, vx, vy, 0.8, wariness, 0.3 * DEATH])
        return numpy.array(rows, float).reshape(-1, 7)
