"""How one car moves."""

from math import atan2, cos, pi, sin, sqrt
from typing import NamedTuple

from simplerace_games.game import wrap
from simplerace_games.jit import jitable
from simplerace_games.simplerace.rows import Action, Rules

SLIP_WITHOUT_GRIP = pi / 16


class Point(NamedTuple):
    x: float
    y: float


class Car(NamedTuple):
    x: float
    y: float
    vx: float
    vy: float
    heading: float
    spin: float


@jitable
def length(dx: float, dy: float) -> float:
    return sqrt(dx * dx + dy * dy)


@jitable
def signed_speed(car: Car) -> float:
    return car.vx * cos(car.heading) + car.vy * sin(car.heading)


@jitable
def move(car: Car, action: Action, rules: Rules) -> Car:
    x, y, vx, vy, heading, spin = car
    heading = wrap(heading)
    ahead_x, ahead_y = cos(heading), sin(heading)
    speed = vx * ahead_x + vy * ahead_y

    push = action.motor * (rules.forward_force if action.motor > 0 else rules.backward_force)
    force_x = push * ahead_x - rules.drag * vx
    force_y = push * ahead_y - rules.drag * vy

    wanted_spin = action.steer * speed / rules.turning_radius
    spin += min(max(wanted_spin - spin, -rules.traction), rules.traction) / 2
    heading += spin

    slip = wrap(atan2(vy, vx) - heading - (0.0 if speed >= 0 else pi))
    if abs(slip) > SLIP_WITHOUT_GRIP:
        grip = min(speed, rules.grip)  # in reverse, flipped and unlimited, as in 2007
        sideways = heading - pi / 2 if slip > 0 else heading + pi / 2
        force_x += grip * cos(sideways)
        force_y += grip * sin(sideways)

    vx += force_x / rules.mass
    vy += force_y / rules.mass
    return Car(x + vx, y + vy, vx, vy, heading, spin)
