"""How one car drives and crashes. It is TORCS's car1-trb1 in two dimensions, and never slides."""

from math import atan2, copysign, cos, pi, sin, sqrt, tan
from typing import NamedTuple

from simplerace_games.circuit.road import VERGE, Place, locate, section
from simplerace_games.circuit.rows import Action
from simplerace_games.game import Rows, wrap
from simplerace_games.jit import jitable

RATE = 50  # steps a second
STEP = 1 / RATE
MASS, WHEELBASE, HALF_WIDTH = 1244.0, 2.64, 0.97
FRONT_RADIUS, REAR_RADIUS = 0.3306, 0.3276
LOCK, STEERING_A_STEP = 0.366519, 0.1257  # rad
RATIOS = (-4.0, 0.0, 3.0, 1.9, 1.4, 1.1, 0.9, 0.77)  # from reverse
FINAL_RATIO, EFFICIENCY, ENGINE_INERTIA = 4.5, 0.95, 0.2423
IDLE, LIMITER, RPM = 900.0, 9152.0, 30 / pi  # the last is for each rad/s
TORQUES = (100.0, 160.0, 190.0, 280.0, 350.0, 405.0, 443.0, 465.0, 483.0, 415.0, 360.0)  # N m
ROAD_GRIP, VERGE_GRIP, BRAKES = 1.6, 1.05, 49_000.0
SCRAPE = 1.5  # speed lost on a wall, for each m/s towards it
FULL_TANK, WRECKED = 94.0, 10_000.0
DISC, DISC_OFFSET = 1.1, 1.16  # m; among other cars, a car is two discs


class Car(NamedTuple):
    x: float
    y: float
    heading: float
    speed: float
    wheel_angle: float
    rpm: float
    gear: float
    fuel: float
    damage: float


@jitable
def parked(x: float, y: float, heading: float) -> Car:
    return Car(x, y, wrap(heading), 0.0, 0.0, IDLE, 0.0, FULL_TANK, 0.0)


@jitable
def _torque(rpm: float, throttle: float) -> float:
    if rpm >= LIMITER:
        return 0.0
    below = int(rpm / 1000)
    curve = TORQUES[below] + (rpm / 1000 - below) * (TORQUES[below + 1] - TORQUES[below])
    braking = 0.33 * (rpm - IDLE) / 9100
    return curve * (throttle * (1 + braking) - braking)


@jitable
def _rolled(car: Car, action: Action, grip: float) -> Car:
    speed, ratio = car.speed, RATIOS[int(action.gear) + 1] * FINAL_RATIO
    turning = min(max(action.steer * LOCK - car.wheel_angle, -STEERING_A_STEP), STEERING_A_STEP)
    share = min(1.0, 3 * (1 - action.clutch)) if ratio else 0.0
    rpm = abs(speed * ratio) / REAR_RADIUS * RPM
    if share == 0:  # the engine revs freely
        rpm = (
            car.rpm + _torque(min(car.rpm, LIMITER - 1), action.accel) / ENGINE_INERTIA * STEP * RPM
        )
    rpm = min(max(rpm, IDLE), LIMITER)
    torque, load = _torque(rpm, action.accel), 9.81 * MASS + 3 * speed * speed
    hold = grip * load
    drive = min(max(torque * ratio * EFFICIENCY * share / REAR_RADIUS, -hold / 2), hold / 2)
    air = 0.674 * speed * speed * (1 + car.damage / WRECKED)
    resistance = min(BRAKES * action.brake, hold) + air + 0.02 * load
    speed += drive / MASS * STEP
    speed = copysign(max(abs(speed) - resistance / MASS * STEP, 0.0), speed)
    most = hold / (MASS * max(abs(speed), 0.1))
    yaw = min(max(speed * tan(car.wheel_angle + turning) / WHEELBASE, -most), most)
    heading = wrap(car.heading + yaw * STEP)
    return Car(
        car.x + speed * cos(heading) * STEP, car.y + speed * sin(heading) * STEP, heading, speed,
        car.wheel_angle + turning, rpm, action.gear,
        max(car.fuel - abs(torque) * rpm / RPM * 1.19e-7 * STEP, 0.0), car.damage,
    )  # fmt: skip


@jitable
def _knocked(car: Car, nx: float, ny: float, depth: float, closing: float, kick: float) -> Car:
    """Moved out along a normal, with `kick` times the closing speed added along it."""
    ahead_x, ahead_y, closing = cos(car.heading), sin(car.heading), max(closing, 0.0)
    vx, vy = car.speed * ahead_x + kick * closing * nx, car.speed * ahead_y + kick * closing * ny
    forward = vx * ahead_x + vy * ahead_y
    heading, speed = car.heading, forward
    if 3 * abs(forward) > abs(vy * ahead_x - vx * ahead_y):  # a glancing blow turns it
        way = copysign(1.0, forward)
        heading, speed = atan2(way * vy, way * vx), way * sqrt(vx * vx + vy * vy)
    harm = closing * closing / max(abs(car.speed), closing, 0.1)
    return Car(
        car.x + depth * nx, car.y + depth * ny, heading, speed,
        car.wheel_angle, car.rpm, car.gear, car.fuel, car.damage + 4 * harm * harm,
    )  # fmt: skip


@jitable
def _scraped(car: Car, closing: float) -> Car:
    """Slow a car that leans on the wall, or that would be the quickest way round a bend."""
    speed = copysign(max(abs(car.speed) - SCRAPE * max(closing, 0.0), 0.0), car.speed)
    return Car(
        car.x, car.y, car.heading, speed, car.wheel_angle, car.rpm, car.gear, car.fuel, car.damage
    )


@jitable
def drive(car: Car, place: Place, action: Action, road: Rows) -> tuple[Car, Place]:
    half_width = section(road, 0).half_width
    car = _rolled(car, action, ROAD_GRIP if abs(place.offset) <= half_width else VERGE_GRIP)
    place = locate(road, int(place.section), car.x, car.y)
    depth = abs(place.offset) - (half_width + VERGE - HALF_WIDTH)
    if depth > 0:
        side = copysign(1.0, place.offset)
        closing = side * car.speed * sin(car.heading - place.direction)
        nx, ny = side * sin(place.direction), -side * cos(place.direction)
        car = _scraped(_knocked(car, nx, ny, depth, closing, 1.5), closing)
        place = Place(place.section, place.along, place.offset - side * depth, place.direction)
    return car, place


@jitable
def bump(one: Car, other: Car) -> tuple[Car, Car]:
    """The two after their contact, if their nearest discs overlap."""
    ax, ay, bx, by = cos(one.heading), sin(one.heading), cos(other.heading), sin(other.heading)
    least, nx, ny = 2 * DISC, 0.0, 0.0
    for ours in (-DISC_OFFSET, DISC_OFFSET):
        for theirs in (-DISC_OFFSET, DISC_OFFSET):
            dx, dy = (
                one.x + ours * ax - other.x - theirs * bx,
                one.y + ours * ay - other.y - theirs * by,
            )
            distance = sqrt(dx * dx + dy * dy)
            if 0 < distance < least:
                least, nx, ny = distance, dx / distance, dy / distance
    if least == 2 * DISC:
        return one, other
    closing = other.speed * (bx * nx + by * ny) - one.speed * (ax * nx + ay * ny)
    depth = DISC - least / 2
    return _knocked(one, nx, ny, depth, closing, 0.75), _knocked(
        other, -nx, -ny, depth, closing, 0.75
    )
