"""A racing line, and Trusler and Child's two ways of Q-learning a throttle for each segment.

The steering is by seek, obstacle avoidance and wall avoidance.
"""

from functools import cache
from math import atan, atan2, cos, sin, sqrt

import numpy
from numpy.random import Generator

from simplerace_bots.evolution import against
from simplerace_bots.method import Improve, Measure, Method, Stage
from simplerace_bots.policy import Array, Policy
from simplerace_games.circuit import GAME, Action, Rules, Sensors
from simplerace_games.circuit.batch import on_the_grid, rounded_action
from simplerace_games.circuit.car import LOCK, STEP, WHEELBASE, Car, drive
from simplerace_games.circuit.house import pedals
from simplerace_games.circuit.road import Place, length_of, point_at, section
from simplerace_games.circuit.rows import OPPONENTS
from simplerace_games.circuit.tracks import catmull_rom, public_track, road_of
from simplerace_games.game import Rows, blank
from simplerace_games.jit import compiled, jitable, load, store

WAYPOINTS = 100  # evenly along the track; a segment lies between two
LINE_SIZE = 1 + 2 * WAYPOINTS  # the track's length, then each one's x and y
MARGIN = 2.5  # m, from the road's edge


def racing_line(road: Rows) -> Array:
    """Slides each waypoint across the road, again and again, to where the line bends least."""
    length, room = length_of(road), section(road, 0).half_width - MARGIN
    _, x, y, direction = numpy.transpose(
        [point_at(road, length * n / WAYPOINTS, 0) for n in range(WAYPOINTS)]
    )
    centres, lefts, offsets = x + 1j * y, 1j * numpy.exp(1j * direction), numpy.zeros(WAYPOINTS)

    def bends(points: Array) -> Array:
        return numpy.roll(points, 1) - 2 * points + numpy.roll(points, -1)

    for _ in range(3000):
        slopes = (bends(bends(centres + offsets * lefts)) / lefts).real
        offsets = numpy.clip(offsets - 0.1 * slopes, -room, room)
    points = centres + offsets * lefts
    return numpy.concatenate([[length], numpy.column_stack([points.real, points.imag]).ravel()])


@jitable
def segment_at(line: Array, along: float) -> int:
    return int(along / line[0] * WAYPOINTS) % WAYPOINTS


@jitable
def _waypoint(line: Array, number: int) -> complex:
    return complex(line[1 + 2 * (number % WAYPOINTS)], line[2 + 2 * (number % WAYPOINTS)])


@jitable
def on_line(line: Array, along: float) -> complex:
    n, t = segment_at(line, along), along / line[0] * WAYPOINTS % 1
    a, b = _waypoint(line, n - 1), _waypoint(line, n)
    return catmull_rom(a, b, _waypoint(line, n + 1), _waypoint(line, n + 2), t)[0]


@jitable
def seek(
    line: Array, along: float, car: complex, heading: float, speed: float, aside: float
) -> float:
    """Steers on an arc through a point that is ahead on the line, moved `aside` to the left."""
    way = (on_line(line, along + 6 + 0.25 * abs(speed)) - car) * complex(
        cos(heading), -sin(heading)
    )
    left = way.imag + aside
    curvature = 2 * sin(atan2(left, way.real)) / sqrt(way.real * way.real + left * left + 1e-9)
    return atan(WHEELBASE * curvature) / LOCK


@jitable
def avoid_cars(s: Sensors) -> tuple[float, bool]:
    """Metres to move left, and whether to brake for a car that is just ahead."""
    aside, is_blocked = 0.0, False
    for sector in range(8, 28):
        distance, bearing = s[OPPONENTS + sector], (sector - 17.5) * 0.1745
        ahead, right = distance * cos(bearing), distance * sin(bearing)
        if ahead < 12 + s.speed_x / 6 and abs(right) < 4.5:
            aside += (1.0 if right > 0 else -1.0) * min(4.5 - abs(right), 2.5)
            is_blocked = is_blocked or (abs(right) < 1.9 and 0 < ahead < 5 + s.speed_x / 12)
    return min(max(aside, -3.5), 3.5), is_blocked


@jitable
def avoid_walls(s: Sensors) -> tuple[float, bool]:
    """Find how far to move left, and whether to brake, for the edge of the road."""
    excess = max(abs(s.track_pos) - 0.8, 0.0)
    return (-10 if s.track_pos > 0 else 10) * excess, excess > 0.1 and s.angle * s.track_pos < 0


LEVELS = 9  # from full throttle to full brake
CRAWL = 8.0  # m/s; below it the car always accelerates, so that no table can strand it
STRAY = 1.5  # m from the line, which counts as a crash
CRASH, DISCOUNT, RATE, EXPLORATION = -5.0, 0.95, 0.3, 0.02
EPISODES = 10  # in a generation
LAPS = 2  # of an episode, as the car is quicker over the line the second time
_CAR, _PLACE = blank(Car), blank(Place)
_PLACE_AT = len(_CAR)


@jitable
def _controls(level: int, steer: float, speed: float) -> Action:
    return pedals(1.0 if speed < CRAWL else 1 - level / 4, steer, 3.6 * speed)


@jitable
def by_table(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    at, speed = LINE_SIZE + LEVELS * segment_at(weights, s.dist_from_start), s.speed_x / 3.6
    (from_cars, is_blocked), (from_walls, is_leaving) = avoid_cars(s), avoid_walls(s)
    steer = seek(
        weights, s.dist_from_start, complex(s.x, s.y), s.heading, speed, from_cars + from_walls
    )
    level = LEVELS - 2 if is_blocked or is_leaving else int(weights[at : at + LEVELS].argmax())
    return _controls(level, steer, speed)


POLICY = Policy(GAME, by_table, LINE_SIZE + WAYPOINTS * LEVELS)


def _through_segment(line: Array, road: Rows, level: int, state: Array) -> float:
    """Drives the car in `state` on to the next segment. The reward is for speed, near the line."""
    car, place = load(_CAR, state, 0), load(_PLACE, state[_PLACE_AT:], 0)
    segment, began, seconds, strayed = segment_at(line, place.along), place.along, 0.0, 0.0
    while segment_at(line, place.along) == segment:
        steer = seek(line, place.along, complex(car.x, car.y), car.heading, car.speed, 0.0)
        car, place = drive(car, place, rounded_action(_controls(level, steer, car.speed)), road)
        seconds, strayed = seconds + STEP, abs(on_line(line, place.along) - complex(car.x, car.y))
        if strayed > STRAY and car.speed > 3 * CRAWL:  # it starts beside the line
            return CRASH
    store(state, 0, car)
    store(state[_PLACE_AT:], 0, place)
    return float((place.along - began) % line[0] / seconds / 50 - 0.02 * min(strayed, STRAY))


@cache
def _course() -> tuple[Rows, Array]:
    """The standard road, and the state of a car on its grid."""
    road = road_of(public_track(Rules().map))
    _, car, place = on_the_grid(road, 0, 1)
    return road, numpy.array([*car, *place])


def _parts(row: Array) -> tuple[Array, Array]:
    return row[:LINE_SIZE], row[LINE_SIZE:].reshape(WAYPOINTS, LEVELS)


def _segment_of(line: Array, state: Array) -> int:
    return segment_at(line, state[_PLACE_AT + 1])


def _episode(row: Array, random: Generator, rate: float) -> float:
    """Drive from the grid until a crash or the goal, learning, and return the rewards."""
    (line, table), (road, state), total = _parts(row), _course(), 0.0
    state, step = state.copy(), compiled(_through_segment)
    for chance in random.random(LAPS * WAYPOINTS + 10):
        segment = _segment_of(line, state)
        level = int(table[segment].argmax())
        if rate and chance < EXPLORATION:
            level = int(chance / EXPLORATION * LEVELS)
        reward = step(line, road, level, state)
        ahead = 0 if reward == CRASH else table[(segment + 1) % WAYPOINTS].max()
        table[segment, level] += rate * (reward + DISCOUNT * ahead - table[segment, level])
        total += reward
        if reward == CRASH:
            break
    return total


def _traditional(rows: Array, random: Generator, generation: int) -> Array:
    """Learn from whole episodes.

    The table goes on changing in the second row. The first keeps the best that it has been.
    """
    best, learner = rows[0], rows[-1].copy()
    to_beat = _episode(best, random, 0)
    for _ in range(EPISODES):
        _episode(learner, random, RATE)
        if (total := _episode(learner, random, 0)) > to_beat:
            best, to_beat = learner.copy(), total
    return numpy.array([best, learner])


def _iterative(rows: Array, random: Generator, generation: int) -> Array:
    """Tries all levels in a segment, from the same state, before it goes on with the best.

    Where all of them crash it steps back, and that value passes to the level that led there.
    Two cars take each level: one from the grid, and one that has driven the last sweep's lap.
    """
    row, (road, standing), step = rows[0].copy(), _course(), compiled(_through_segment)
    (line, table), flying = _parts(row), standing.copy()
    first = _segment_of(line, standing)
    for _ in range(WAYPOINTS if generation > 1 else 0):
        step(line, road, int(table[_segment_of(line, flying)].argmax()), flying)

    def values(segment: int, cars: Array) -> Array:
        after = numpy.repeat(cars[None], LEVELS, axis=0)
        for level, pair in enumerate(after):
            table[segment, level] = min(step(line, road, level, car) for car in pair)
        return after

    path = [values(first, numpy.array([standing, flying]))]
    while 0 < len(path) <= WAYPOINTS:
        segment = (first + len(path) - 1) % WAYPOINTS
        if (value := table[segment].max()) < 0:
            path.pop()
            before = table[segment - 1]
            before[before.argmax()] += DISCOUNT * min(value, CRASH)
        elif len(path) == WAYPOINTS:
            break
        else:
            path.append(values((segment + 1) % WAYPOINTS, path[-1][table[segment].argmax()]))
    return numpy.array([row])


def _method(improve: Improve, generations: int) -> Method:
    def begin(random: Generator) -> Array:
        table = numpy.zeros(WAYPOINTS * LEVELS)
        return numpy.concatenate([racing_line(_course()[0]), table])[None]

    distance = against(POLICY, None, 1, {"steps": 3000})
    measure = Measure(
        "Metres in a minute", lambda rows, random: distance(rows[:1], random), "80 km/h", 1333
    )
    return Method(POLICY, begin, [Stage(generations, improve)], measure)


ITERATIVE = _method(_iterative, 3)
TRADITIONAL = _method(_traditional, 100)
