"""The planner. It estimates the rover's hidden handling, searches every route of two stages of
controls for the quickest that survives, and changes its ways after a failed run.
"""

from collections import Counter
from math import cos, hypot, inf, radians, sin, sqrt
from typing import NamedTuple

import numpy

from simplerace import Trial
from simplerace_bots.policy import Array
from simplerace_games.jit import compiled, jitable
from simplerace_games.rover import Action, Sensors, Thing
from simplerace_games.rover.motion import (
    FRAME_MS,
    HOME_RADIUS,
    ROVER_RADIUS,
    TICK,
    TICK_MS,
    Handling,
    Vehicle,
    bearing,
    move,
    steering_for,
    wanted_turn,
    wrapped,
)
from simplerace_games.rover.rows import CRATER, MARTIAN, TIMEOUT

ROT_ACCELS = numpy.geomspace(1, 10_000, 1000)  # the candidates, 1% apart
GUESSES = 2.0, 3.0, 120.0  # acceleration, braking and rotational acceleration


class Estimator:
    """Estimates the rover's handling.

    Speed changes linearly with acceleration and braking, so those are fitted by least squares.

    The turn rate is never told. Each candidate for its acceleration keeps a turn rate of its own,
    and the one that has best foretold the heading is believed.
    """

    def __init__(self, delay_ms: float) -> None:
        self._delay_ms = delay_ms
        self._products = 1e-9 * numpy.eye(2)
        self._sums = 1e-9 * numpy.array(GUESSES[:2])
        self._turn_rates = numpy.zeros(len(ROT_ACCELS))
        self._errors = 1e-9 * numpy.log(ROT_ACCELS / GUESSES[2]) ** 2
        self._last: Sensors | None = None
        self.has_braked = False

    def observe(self, s: Sensors) -> None:
        last, self._last = self._last, s if s.running else None
        if not (last and s.running):
            self._turn_rates[:] = 0
            return
        ticks = [last if ms < self._delay_ms else s for ms in range(0, FRAME_MS, TICK_MS)]
        turned = numpy.zeros(len(ROT_ACCELS))
        for tick in ticks:
            change = wanted_turn(tick.steering, s.soft_turn, s.hard_turn) - self._turn_rates
            self._turn_rates += change.clip(-TICK * ROT_ACCELS, TICK * ROT_ACCELS)
            turned += TICK * self._turn_rates
        if s.bounce_time >= 0:
            return
        self._errors += (turned - wrapped(s.heading - last.heading)) ** 2
        pressed, braked = (TICK * sum(tick.pedal == pedal for tick in ticks) for pedal in (1, -1))
        handling = self.handling(s)
        if braked and min(last.speed, s.speed) < pressed * handling.accel + 0.01:
            return  # it may have stood still for a part of the frame
        # Drag is the acceleration over the top speed squared. The speeds within the frame are
        # those that the estimates foretell, bent to end on the true one.
        path = [Vehicle(0, 0, 0, last.speed, 0)]
        for tick in ticks:
            path.append(move(path[-1], tick.pedal, 0, handling, TICK))
        speeds = [each.speed for each in path] + numpy.linspace(
            0, s.speed - path[-1].speed, len(path)
        )
        dragged = TICK * ((speeds[:-1] / handling.max_speed) ** 2).sum()
        row = numpy.array([pressed - dragged, -braked])
        self._products += numpy.outer(row, row)
        self._sums += row * (s.speed - last.speed)
        self.has_braked |= braked > 0

    @property
    def turn_rate(self) -> float:
        return float(self._turn_rates[self._errors.argmin()])

    def handling(self, s: Sensors) -> Handling:
        accel, brake = numpy.linalg.solve(self._products, self._sums).clip(0.01).tolist()
        rot_accel = float(ROT_ACCELS[self._errors.argmin()])
        # A map may set these two to zero, and the search divides by them.
        max_speed, hard_turn = max(s.max_speed, 0.1), max(s.hard_turn, 0.01)
        return Handling(max_speed, accel, brake, s.soft_turn, hard_turn, rot_accel)


CONTROLS = 10  # it always accelerates or brakes, with one of five steerings
SLICE = 0.05  # s
FIRST_ENDS, SECOND_ENDS, HORIZON = 6, 20, 50  # slices; after the second it heads for the target
DEATH = 100.0  # s


class Aim(NamedTuple):
    x: float
    y: float
    speed_limit: float
    half_size: float  # of the map


@jitable
def controls(number: int) -> tuple[float, float]:
    return 1.0 if number < 5 else -1.0, (0.0, 1.0, -1.0, 2.0, -2.0)[number % 5]


@jitable
def _seconds_to_go(v: Vehicle, h: Handling, aim: Aim) -> float:
    distance, off = sqrt((aim.x - v.x) ** 2 + (aim.y - v.y) ** 2), bearing(v, aim.x, aim.y)
    closing = v.speed * cos(radians(off))
    accelerating = (sqrt(closing * closing + 2 * h.accel * distance) - closing) / h.accel
    return max(accelerating, distance / h.max_speed) + 0.5 * abs(off) / h.hard_turn


@jitable
def _cost(v: Vehicle, h: Handling, aim: Aim, hazards: Array, first: int, second: int) -> float:
    """Price a route in seconds.

    A hazard is x, y, their velocities, a radius, a margin, and what a hit costs.
    """
    grazing = 0.0
    for step in range(HORIZON):
        pedal, steering = controls(first if step < FIRST_ENDS else second)
        if step >= SECOND_ENDS:
            steering = steering_for(
                bearing(v, aim.x, aim.y) - v.turn_rate * abs(v.turn_rate) / (2 * h.rot_accel)
            )
        v, seconds = (
            move(v, pedal if v.speed < aim.speed_limit else -1.0, steering, h, SLICE),
            (step + 1) * SLICE,
        )
        from_home = sqrt(v.x * v.x + v.y * v.y) - HOME_RADIUS
        if from_home < -0.1:
            return seconds + from_home / max(v.speed, 1) + grazing - 1
        harm = 0.1 * DEATH if max(abs(v.x), abs(v.y)) > aim.half_size - 0.6 else 0.0
        for at in range(len(hazards)):
            x, y, vx, vy, radius, margin, price = hazards[at]
            dx, dy = x + vx * seconds - v.x, y + vy * seconds - v.y
            if dx * dx + dy * dy < (radius + margin) * (radius + margin):
                depth = (radius + margin - sqrt(dx * dx + dy * dy)) / margin
                grazing += 0.1 * min(depth, 1.0) / (1 + seconds)
                harm = max(harm, price if depth >= 1 else 0.0)
        if harm:  # the sooner the worse, as there is less time to find a way out
            return seconds + _seconds_to_go(v, h, aim) + grazing + harm / (seconds * seconds + 0.2)
    return HORIZON * SLICE + _seconds_to_go(v, h, aim) + grazing


def best_control(
    vehicle: tuple[float, ...],
    handling: tuple[float, ...],
    target: tuple[float, ...],
    hazards: Array,
) -> int:
    v, h, aim = Vehicle(*vehicle), Handling(*handling), Aim(*target)
    best, least = 0, inf
    for first in range(CONTROLS):
        for second in range(CONTROLS):
            cost = _cost(v, h, aim, hazards, first, second)
            if cost < least:
                best, least = first, cost
    return best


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
