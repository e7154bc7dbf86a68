"""Many races at once, in flat buffers."""

from array import array
from collections.abc import Sequence

from simplerace_games.circuit import race
from simplerace_games.circuit.car import Car, parked
from simplerace_games.circuit.house import HOUSE_BOTS
from simplerace_games.circuit.race import MODULUS, Record
from simplerace_games.circuit.road import Place, count_of, length_of, locate, point_at, section
from simplerace_games.circuit.rows import Action, Rules, Sensors
from simplerace_games.circuit.tracks import public_track, road_of
from simplerace_games.game import Rows, blank, column, house_numbers, zero_rows
from simplerace_games.jit import fastest, load, store
from simplerace_games.seeds import random_fractions
from simplerace_games.shapes import SEAT_COLOURS, Line, Rect, Shape, arrowhead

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
        seats, move, playing = len(self._house), fastest(race.move_seat), False
        for seat, house in enumerate(self._house):
            playing |= move(
                seat, seats, house, self._rules.steps, self._road, self.cars, self._places,
                self._records, self.sensors[seat], self.actions[seat],
            )  # fmt: skip
        fastest(race.touch)(seats, self.cars, self._records)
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
            fastest(race.sense_seat)(
                seat, len(self._house), self._rules.noise, (first, stop), self._road, self.cars,
                self._places, self._records, self._chances, rows,
            )  # fmt: skip
