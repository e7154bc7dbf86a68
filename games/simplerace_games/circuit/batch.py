"""Many races at once, in flat buffers. In a step, each seat's cars move, touch and sense."""

from array import array
from collections.abc import Sequence
from math import atan2, cos, floor, log, pi, radians, sqrt
from typing import NamedTuple

from simplerace_games.circuit.car import (
    FRONT_RADIUS,
    RATE,
    REAR_RADIUS,
    RPM,
    WRECKED,
    Car,
    bump,
    drive,
    parked,
)
from simplerace_games.circuit.house import HOUSE_BOTS, house_action
from simplerace_games.circuit.road import (
    Place,
    count_of,
    length_of,
    locate,
    point_at,
    range_to_edge,
    section,
)
from simplerace_games.circuit.rows import (
    FOCUS,
    OPPONENTS,
    RANGE,
    TRACK,
    TRACK_ANGLES,
    WHEELS,
    Action,
    Rules,
    Sensors,
)
from simplerace_games.circuit.tracks import public_track, road_of
from simplerace_games.game import (
    NOT_HOUSE,
    Rows,
    blank,
    column,
    house_numbers,
    rounded,
    wrap,
    zero_rows,
)
from simplerace_games.jit import fastest, jitable, load, store
from simplerace_games.seeds import random_fractions
from simplerace_games.shapes import SEAT_COLOURS, Line, Rect, Shape, arrowhead

GRAIN = 2.0**-10
FOCUS_REST = 50  # steps
TRACK_NOISE, OPPONENT_NOISE, FOCUS_NOISE = 0.1, 0.02, 0.01
MODULUS = 2**31 - 1


class Record(NamedTuple):
    grid: float  # where it stood; negative, as it is before the line
    raced: float
    laps: float
    lap_began: float  # the step
    last_lap: float
    best_lap: float
    focus_ready: float  # the step
    focus: float  # degrees, or 360
    step: float
    playing: float


_CAR, _PLACE, _RECORD = blank(Car), blank(Place), blank(Record)
_SENSORS, _ACTION = blank(Sensors), blank(Action)


@jitable
def rounded_action(a: Action) -> Action:
    return Action(
        rounded(a.accel, GRAIN), rounded(a.brake, GRAIN), a.gear, rounded(a.steer, GRAIN),
        rounded(a.clutch, GRAIN), a.focus, a.meta,
    )  # fmt: skip


@jitable
def _recorded(r: Record, metres: float, lap: float, action: Action, goes_on: bool) -> Record:
    grid, raced, laps, lap_began, last_lap, best_lap, focus_ready, _, step, _ = r
    raced, step = raced + metres - lap * floor(metres / lap + 0.5), step + 1
    if grid + raced >= (laps + 1) * lap:
        laps, lap_began, last_lap = laps + 1, step, (step - lap_began) / RATE
        best_lap = min(best_lap, last_lap) if best_lap else last_lap
    focus = 360.0
    if abs(action.focus) <= 90 and step >= focus_ready:
        focus, focus_ready = action.focus, step + FOCUS_REST
    return Record(
        grid, raced, laps, lap_began, last_lap, best_lap, focus_ready, focus, step, 1.0 * goes_on
    )


def move_seat(
    seat: int, seats: int, house: int, steps: int,
    road: Rows, cars: Rows, places: Rows, records: Rows, sensors: Rows, actions: Rows,
) -> bool:  # fmt: skip
    """Move a seat's cars, and say whether any of them is still racing."""
    playing = False
    for lane in range(len(actions) // len(_ACTION)):
        at = lane * seats + seat
        record, before = load(_RECORD, records, at), load(_PLACE, places, at)
        if not record.playing:
            store(actions, lane, _ACTION)
            continue
        action = load(_ACTION, actions, lane)
        if house != NOT_HOUSE:
            action = house_action(house, load(_SENSORS, sensors, lane))
        action = rounded_action(action)
        car, place = drive(load(_CAR, cars, at), before, action, road)
        goes_on = (
            record.step + 1 < steps and car.damage <= WRECKED and car.fuel > 0 and not action.meta
        )
        store(actions, lane, action)
        store(cars, at, car)
        store(places, at, place)
        store(
            records,
            at,
            _recorded(record, place.along - before.along, length_of(road), action, goes_on),
        )
        playing = playing or goes_on
    return playing


def touch(seats: int, cars: Rows, records: Rows) -> None:
    """Bump the cars that touch. A car that is out has left the track."""
    for one in range(len(cars) // len(_CAR)):
        for other in range(one + 1, one - one % seats + seats):
            a, b = load(_CAR, cars, one), load(_CAR, cars, other)
            is_near = abs(a.x - b.x) < 5 and abs(a.y - b.y) < 5
            if (
                is_near
                and load(_RECORD, records, one).playing * load(_RECORD, records, other).playing
            ):
                a, b = bump(a, b)
                store(cars, one, a)
                store(cars, other, b)


@jitable
def _noisy(metres: float, deviation: float, chances: Rows, at: int) -> float:
    """Add noise from the car's own generator, whose state is a whole float."""
    if deviation == 0:
        return metres
    first = int(chances[at]) * 48271 % MODULUS
    second = first * 48271 % MODULUS
    chances[at] = second
    normal = sqrt(-2 * log(first / MODULUS)) * cos(2 * pi * second / MODULUS)
    return min(max(metres * (1 + deviation * normal), 0.0), RANGE)


def sense_seat(
    seat: int, seats: int, noise: float, lanes: tuple[int, int],
    road: Rows, cars: Rows, places: Rows, records: Rows, chances: Rows, out: Rows,
) -> None:  # fmt: skip
    """Writes the columns of `Sensors`, for the lanes from the first number up to the second."""
    for lane in range(lanes[0], lanes[1]):
        at, row = lane * seats + seat, lane * len(_SENSORS)
        car, place, r = load(_CAR, cars, at), load(_PLACE, places, at), load(_RECORD, records, at)
        if not r.playing and not out[row + len(_SENSORS) - 1]:
            continue
        for sector in range(36):
            out[row + OPPONENTS + sector] = RANGE
        position = 1
        for rival in range(lane * seats, (lane + 1) * seats):
            other, theirs = load(_CAR, cars, rival), load(_RECORD, records, rival)
            position += theirs.grid + theirs.raced > r.grid + r.raced
            dx, dy = other.x - car.x, other.y - car.y
            if rival != at and theirs.playing and dx * dx + dy * dy < RANGE * RANGE:
                cell = (
                    row + OPPONENTS + int((wrap(car.heading - atan2(dy, dx)) + pi) * 18 / pi) % 36
                )
                distance = _noisy(sqrt(dx * dx + dy * dy), noise * OPPONENT_NOISE, chances, at)
                out[cell] = min(out[cell], distance)
        track_pos = place.offset / section(road, 0).half_width
        for ray in range(24):
            is_focus, reading = ray >= 19, -1.0
            if abs(track_pos) <= 1 and not (is_focus and r.focus == 360):
                angle = r.focus + ray - 21 if is_focus else TRACK_ANGLES[ray]
                bearing = car.heading - radians(angle)
                reading = range_to_edge(road, int(place.section), car.x, car.y, bearing)
                deviation = noise * (FOCUS_NOISE if is_focus else TRACK_NOISE)
                reading = _noisy(reading, deviation, chances, at)
            out[row + (FOCUS - 19 if is_focus else TRACK) + ray] = reading
        front, rear = car.speed / FRONT_RADIUS, car.speed / REAR_RADIUS
        angle, lap_time = wrap(place.direction - car.heading), (r.step - r.lap_began) / RATE
        _write(out, row, (angle, lap_time, 1.0 * floor(car.damage), place.along, r.raced))
        _write(out, row + OPPONENTS - 3, (car.fuel, car.gear, r.last_lap))
        _write(out, row + TRACK - 5, (1.0 * position, 10 * car.rpm / RPM, 3.6 * car.speed))
        _write(out, row + WHEELS - 1, (track_pos, front, front, rear, rear, 0.345))
        _write(out, row + FOCUS + 5, (car.x, car.y, car.heading, r.laps, r.best_lap, r.playing))


@jitable
def _write(out: Rows, at: int, values: tuple[float, ...]) -> None:
    for offset, value in enumerate(values):
        out[at + offset] = value


VIEW = 60.0  # m, to each side in a picture


def on_the_grid(road: Rows, seat: int, seats: int) -> tuple[float, Car, Place]:
    """How far it is from the line, the car and its place."""
    before, side = (25.0 + 10 * seat, (-1) ** seat / 3) if seats > 1 else (100.0, 0.0)
    offset = side * section(road, 0).half_width
    near, x, y, direction = point_at(road, length_of(road) - before, offset)
    return -before, parked(x, y, direction), locate(road, near, x, y)


class CircuitBatch:
    def __init__(
        self, rules: Rules, seed: int, trials: Sequence[int], house: Sequence[str | None]
    ) -> None:
        self._rules, self._lanes = rules, len(trials)
        self._house, self._road = house_numbers(HOUSE_BOTS, house), road_of(public_track(rules.map))
        self.sensors = [zero_rows(len(trials), Sensors) for _ in house]
        self.actions = [zero_rows(len(trials), Action) for _ in house]
        count = len(trials) * len(house)  # a lane's cars lie together
        self.cars, self._places, self._records = (zero_rows(count, x) for x in (Car, Place, Record))
        self._chances = array("d", [0] * count)
        self._grid = [on_the_grid(self._road, seat, len(house)) for seat in range(len(house))]
        for lane, trial in enumerate(trials):
            self.restart(lane, seed, trial)

    def restart(self, lane: int, seed: int, trial: int) -> None:
        seats = len(self._house)
        fractions = random_fractions(seed, trial, "noise", seats)
        for seat, (grid, car, place) in enumerate(self._grid):
            at = lane * seats + seat
            store(self.cars, at, car)
            store(self._places, at, place)
            store(self._records, at, blank(Record)._replace(grid=grid, focus=360, playing=1))
            self._chances[at] = 1 + int(fractions[seat] * (MODULUS - 1))
        self._sense(lane, lane + 1)

    def step(self) -> bool:
        seats, move, playing = len(self._house), fastest(move_seat), False
        for seat, house in enumerate(self._house):
            playing |= move(
                seat, seats, house, self._rules.steps, self._road, self.cars, self._places,
                self._records, self.sensors[seat], self.actions[seat],
            )  # fmt: skip
        fastest(touch)(seats, self.cars, self._records)
        self._sense(0, self._lanes)
        return playing

    def scores(self, seat: int) -> list[float]:
        return [round(metres, 2) for metres in column(self.sensors[seat], Sensors, "dist_raced")]

    def draw(self, lane: int) -> list[Shape]:
        """The road around the first car."""
        cars = [load(blank(Sensors), rows, lane) for rows in self.sensors]
        road = [section(self._road, number) for number in range(count_of(self._road) + 1)]
        return [
            Rect(cars[0].x - VIEW, -cars[0].y - VIEW, 2 * VIEW, 2 * VIEW, "floor"),
            Line([(each.x, -each.y) for each in road], 2 * road[0].half_width, "ink"),
            *(
                arrowhead(s.x, -s.y, -s.heading, 5, colour)
                for s, colour in zip(cars, SEAT_COLOURS, strict=False)
            ),
        ]

    def _sense(self, first: int, stop: int) -> None:
        for seat, rows in enumerate(self.sensors):
            fastest(sense_seat)(
                seat, len(self._house), self._rules.noise, (first, stop), self._road, self.cars,
                self._places, self._records, self._chances, rows,
            )  # fmt: skip
