"""The rover's hidden parameters, from its telemetry."""

import numpy

from simplerace_games.rover import Sensors
from simplerace_games.rover.motion import (
    FRAME_MS,
    TICK,
    TICK_MS,
    Handling,
    Vehicle,
    move,
    wanted_turn,
    wrapped,
)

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
