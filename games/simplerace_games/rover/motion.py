"""How the rover and the Martians move, bounce and see. Metres, seconds and degrees."""

from collections.abc import Iterable
from math import atan2, cos, degrees, pi, radians, sin, sqrt
from typing import NamedTuple

from simplerace_games.jit import jitable
from simplerace_games.rover.rows import Thing

TICK_MS, FRAME_MS = 10, 100
TICK = TICK_MS / 1000
DEGREE = pi / 180
ROVER_RADIUS, MARTIAN_RADIUS, HOME_RADIUS = 0.5, 0.4, 5.0
CLEARANCE = 0.1  # after a bounce
SLOWEST = 0.001  # a vehicle with a lower top speed stands still


class Handling(NamedTuple):
    max_speed: float
    accel: float
    brake: float
    turn: float
    hard_turn: float
    rot_accel: float


class Vehicle(NamedTuple):
    x: float
    y: float
    heading: float
    speed: float
    turn_rate: float

    @property
    def place(self) -> tuple[float, float]:
        return self.x, self.y


@jitable
def wrapped(angle: float) -> float:
    return angle if -180 <= angle <= 180 else (angle + 180) % 360 - 180


@jitable
def wanted_turn(steering: float, soft: float, hard: float) -> float:
    return steering * (soft if abs(steering) == 1 else hard / 2)


@jitable
def move(
    v: Vehicle, pedal: float, steering: float, h: Handling, seconds: float, ticks: int = 1
) -> Vehicle:
    """Move a vehicle through `ticks` stretches of that many seconds."""
    x, y, heading, speed, turn_rate = v
    can_move, push = h.max_speed >= SLOWEST, pedal * (h.accel if pedal > 0 else h.brake)
    drag = h.accel / (h.max_speed * h.max_speed) if can_move else 0.0
    most, wanted = h.rot_accel * seconds, wanted_turn(steering, h.turn, h.hard_turn)
    vx, vy = speed * cos(radians(heading)), speed * sin(radians(heading))
    for _ in range(ticks):  # without min, max and radians, as calls are slow in plain Python
        speed += seconds * (push - drag * speed * speed)
        speed = speed if can_move and speed > 0.0 else 0.0
        change = wanted - turn_rate
        turn_rate += most if change > most else -most if change < -most else change
        heading += seconds * turn_rate
        if heading > 180.0 or heading < -180.0:
            heading = wrapped(heading)
        angle, old_vx, old_vy = heading * DEGREE, vx, vy
        vx, vy = speed * cos(angle), speed * sin(angle)
        x += seconds * (old_vx + vx) * 0.5
        y += seconds * (old_vy + vy) * 0.5
    return Vehicle(x, y, heading, speed, turn_rate)


@jitable
def bearing(v: Vehicle, x: float, y: float) -> float:
    """Find the angle to a point. Positive is to the left."""
    return wrapped(degrees(atan2(y - v.y, x - v.x)) - v.heading)


@jitable
def steering_for(angle: float) -> float:
    size = 2.0 if abs(angle) > 15 else 1.0 if abs(angle) > 2 else 0.0
    return size if angle > 0 else -size


def _bounced(v: Vehicle, x: float, y: float, nx: float, ny: float) -> Vehicle:
    """Bounce off a surface: the speed into it is reversed and halved."""
    vx, vy = v.speed * cos(radians(v.heading)), v.speed * sin(radians(v.heading))
    kick = -1.5 * min(vx * nx + vy * ny, 0.0)
    vx, vy = vx + kick * nx, vy + kick * ny
    heading = degrees(atan2(vy, vx)) if kick else v.heading
    return Vehicle(x, y, heading, sqrt(vx * vx + vy * vy), v.turn_rate)


def off_boulder(v: Vehicle, radius: float, x: float, y: float, size: float) -> Vehicle | None:
    dx, dy = v.x - x, v.y - y
    if dx * dx + dy * dy >= size * size + radius * radius:  # as the contest's server had it
        return None
    distance, clear = sqrt(dx * dx + dy * dy), size + radius + CLEARANCE
    nx, ny = (dx / distance, dy / distance) if distance else (1.0, 0.0)
    return _bounced(v, x + clear * nx, y + clear * ny, nx, ny)


def off_edge(v: Vehicle, radius: float, size: float) -> Vehicle | None:
    limit = size / 2 - radius
    if abs(v.x) > limit:
        side = 1.0 if v.x > 0 else -1.0
        return _bounced(v, side * (limit - CLEARANCE), v.y, -side, 0.0)
    if abs(v.y) > limit:
        side = 1.0 if v.y > 0 else -1.0
        return _bounced(v, v.x, side * (limit - CLEARANCE), 0.0, -side)
    return None


class Vision(NamedTuple):
    """An ellipse, with the rover at its rear focus."""

    x: float
    y: float
    ahead_x: float
    ahead_y: float
    long: float
    short: float

    @classmethod
    def of(cls, v: Vehicle, front: float, rear: float) -> "Vision":
        ax, ay, shift = cos(radians(v.heading)), sin(radians(v.heading)), (front - rear) / 2
        return cls(
            v.x + shift * ax, v.y + shift * ay, ax, ay, (front + rear) / 2, sqrt(front * rear)
        )

    def seen(self, things: Iterable[Thing]) -> list[Thing]:
        x, y, ahead_x, ahead_y, long, short = self
        seen = []
        for thing in things:
            dx, dy, radius = thing.x - x, thing.y - y, thing.radius
            length, width = long + radius, short + radius
            if length and width:
                along = (dx * ahead_x + dy * ahead_y) / length
                across = (dy * ahead_x - dx * ahead_y) / width
                if along * along + across * across <= 1.0:
                    seen.append(thing)
        return seen
