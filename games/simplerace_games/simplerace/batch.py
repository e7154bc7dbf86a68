"""Many races at once, in flat buffers that one kernel call steps."""

from array import array
from collections.abc import Sequence
from math import nan, pi
from typing import Any

from simplerace_games.game import NOT_HOUSE, Rows, blank, column, house_numbers, zero_rows
from simplerace_games.jit import LANES_A_THREAD, fastest, in_parts, jitable, load, store
from simplerace_games.seeds import WORD_RANGE, random_bytes, random_words
from simplerace_games.shapes import SEAT_COLOURS, Circle, Rect, Shape, Text, arrowhead
from simplerace_games.simplerace.car import Car, Pair, facing
from simplerace_games.simplerace.house import HOUSE_BOTS, STEER_BY_SIGNS, house_action
from simplerace_games.simplerace.learning import observe, observe_facing
from simplerace_games.simplerace.rows import Action, Rules, Sensors
from simplerace_games.simplerace.world import Racer, World, advance, from_other_seat, racer, sense

SIDE = 400.0
RED = racer(Car(200.0, 180.0, 0.0, 0.0, 0.0, 0.0))
BLUE = racer(Car(200.0, 220.0, 0.0, 0.0, pi, 0.0))
NOBODY = racer(Car(0.0, 0.0, 0.0, 0.0, 0.0, 0.0))
BLOCK = 16  # waypoints drawn at a time for each lane
LEARNERS_A_THREAD = 500  # lanes; each is observed too, so fewer repay a thread

_SENSORS, _ACTION = blank(Sensors), blank(Action)


class RaceBatch:
    def __init__(
        self, rules: Rules, seed: int, trials: Sequence[int], house: Sequence[str | None]
    ) -> None:
        self._rules, self._house_names = rules, house
        self._trials = [(seed, trial) for trial in trials]
        self._rule_values = tuple(rules)  # numba is slow to tell the type of a NamedTuple
        self._steps_played, self._last_step = 0, rules.steps
        numbers = house_numbers(HOUSE_BOTS, house)
        self._house = numbers[0], numbers[-1]
        self.sensors = [zero_rows(len(trials), Sensors) for _ in house]
        self.actions = [zero_rows(len(trials), Action) for _ in house]
        self.coins = bytearray().join(random_bytes(seed, n, "coins", rules.steps) for n in trials)
        self.waypoints: Rows = array("d")
        self._aheads = array("d", [nan]) * (6 * len(trials))  # a heading, cosine and sine a car
        self._blocks, self._has_angles = 0, (True, True)
        self._observations = array("f")
        self.observed: array[float] | None = None
        self._draw_waypoints()
        fastest(start_lanes)(len(house) == 2, self.sensors[0], self.sensors[-1], self.waypoints)

    def step(self) -> bool:
        sensors, actions = self.sensors, self.actions
        taken = in_parts(
            step_lanes, len(self._trials), self._rule_values, self._house, self._has_angles,
            sensors[0], sensors[-1], actions[0], actions[-1], self._aheads, self.waypoints,
            self.coins, self._steps_played % self._rules.steps, self._observations,
            lanes_a_thread=LEARNERS_A_THREAD if self._observations else LANES_A_THREAD,
        )  # fmt: skip
        self.observed = self._observations or None
        if max(taken) + 4 > self._blocks * BLOCK:  # two are visible, and a step can take two
            self._draw_waypoints()
        self._steps_played += 1
        return self._steps_played < self._last_step

    def only_observe(self, seats: int) -> None:
        red, blue = self._house_names[0], self._house_names[-1]
        self._has_angles = (
            seats < 1 and red not in STEER_BY_SIGNS,
            seats < 2 and blue not in STEER_BY_SIGNS,
        )
        if seats:
            self._observations = array("f", observe(_SENSORS)) * len(self._trials)

    def restart(self, lane: int, seed: int, trial: int) -> None:
        fresh, steps = RaceBatch(self._rules, seed, [trial], self._house_names), self._rules.steps
        self._trials[lane], self.observed = (seed, trial), None
        self._last_step = self._steps_played + steps
        for rows, first in zip(self.sensors, fresh.sensors, strict=True):
            store(rows, lane, tuple(first))
        turn = -self._steps_played % steps  # all lanes take their coins from the same place
        self.coins[lane * steps : (lane + 1) * steps] = fresh.coins[turn:] + fresh.coins[:turn]
        for number in range(self._blocks):
            store(self.waypoints, number * len(self._trials) + lane, tuple(fresh.block(number)))

    def draw(self, lane: int) -> list[Shape]:
        s, radius = load(_SENSORS, self.sensors[0], lane), self._rules.waypoint_radius
        shapes: list[Shape] = [
            Rect(0, 0, SIDE, SIDE, "floor"),
            Circle(s.next_waypoint_x, s.next_waypoint_y, radius, "gold"),
            Circle(s.next_waypoint_x, s.next_waypoint_y, 0.9 * radius, "floor"),
            Circle(s.waypoint_x, s.waypoint_y, radius, "gold"),
        ]
        for seat, rows in enumerate(self.sensors):
            s, colour = load(_SENSORS, rows, lane), SEAT_COLOURS[seat]
            shapes.append(arrowhead(s.x, s.y, s.heading, 20, colour))
            shapes.append(Text(20 + seat * (SIDE - 40), 15, f"{s.score:.0f}", 20, colour))
        return shapes

    def scores(self, seat: int) -> list[int]:
        return [int(score) for score in column(self.sensors[seat], Sensors, "score")]

    def block(self, number: int) -> Rows:
        """x and y of the waypoints in that block of each lane."""
        words = random_words(self._trials, f"waypoints {number}", 2 * BLOCK)
        coordinates = array("d", bytes(8 * len(words)))
        fastest(spread)(words, float(self._rules.waypoint_margin), coordinates)
        return coordinates

    def _draw_waypoints(self) -> None:
        self.waypoints += self.block(self._blocks)
        self._blocks += 1


def spread(words: "array[int]", margin: float, coordinates: Rows) -> None:
    for at in range(len(words)):
        coordinates[at] = margin + (SIDE - 2 * margin) * (words[at] / WORD_RANGE)


@jitable
def _waypoint(waypoints: Rows, lanes: int, lane: int, number: int) -> Pair:
    at = 2 * ((number // BLOCK * lanes + lane) * BLOCK + number % BLOCK)
    return waypoints[at], waypoints[at + 1]


@jitable
def _recall(aheads: Rows, car: int) -> tuple[float, float, float]:
    return aheads[3 * car], aheads[3 * car + 1], aheads[3 * car + 2]


@jitable
def _facing(heading: float, known: tuple[float, float, float]) -> Pair:
    """As `facing`, but if possible from the cosine and sine that the last step took."""
    return (known[1], known[2]) if known[0] == heading and abs(heading) <= pi else facing(heading)


@jitable
def _remember(aheads: Rows, car: int, moved: Racer) -> None:
    aheads[3 * car] = moved.car.heading
    aheads[3 * car + 1], aheads[3 * car + 2] = moved.ahead


def start_lanes(two_cars: bool, red_sensors: Rows, blue_sensors: Rows, waypoints: Rows) -> None:
    lanes = len(red_sensors) // len(_SENSORS)
    for lane in range(lanes):
        first, second = _waypoint(waypoints, lanes, lane, 0), _waypoint(waypoints, lanes, lane, 1)
        world = World(RED, BLUE if two_cars else NOBODY, two_cars, False, first, second)
        store(red_sensors, lane, sense(world))
        if two_cars:
            store(blue_sensors, lane, sense(from_other_seat(world)))


def step_lanes(
    first: int,
    stop: int,
    rule_values: tuple[Any, ...],
    house: tuple[int, int],
    has_angles: tuple[bool, bool],
    red_sensors: Rows,
    blue_sensors: Rows,
    red_actions: Rows,
    blue_actions: Rows,
    aheads: Rows,
    waypoints: Rows,
    coins: bytearray,
    step: int,
    observations: Rows,
) -> int:
    """Step these lanes, and return the most waypoints that any has used. Solo, blue is unused."""
    rules = Rules(*rule_values)
    lanes = len(red_actions) // len(_ACTION)
    most_taken = 0
    for lane in range(first, stop):
        s = load(_SENSORS, red_sensors, lane)
        if house[0] == NOT_HOUSE:
            red = load(_ACTION, red_actions, lane)
        else:
            red = house_action(house[0], s)
            store(red_actions, lane, red)
        blue = red
        if s.opponent_present and house[1] == NOT_HOUSE:
            blue = load(_ACTION, blue_actions, lane)
        elif s.opponent_present:
            blue = house_action(house[1], load(_SENSORS, blue_sensors, lane))
            store(blue_actions, lane, blue)
        taken = int(s.score + s.opponent_score)
        hidden = (
            _waypoint(waypoints, lanes, lane, taken + 2),
            _waypoint(waypoints, lanes, lane, taken + 3),
        )
        ahead = other_ahead = _facing(s.heading, _recall(aheads, 2 * lane))
        if s.opponent_present:
            other_ahead = _facing(s.opponent_heading, _recall(aheads, 2 * lane + 1))
        blue_first = coins[lane * rules.steps + step] % 2 == 1
        world = advance(s, red, blue, rules, hidden, blue_first, (ahead, other_ahead))
        own, other = world.own, world.opponent
        _remember(aheads, 2 * lane, own)
        s = sense(world, has_angles[0])
        store(red_sensors, lane, s)
        if len(observations):
            store(observations, lane, observe_facing(s, own.ahead))
        if world.two_cars:
            _remember(aheads, 2 * lane + 1, other)
            store(blue_sensors, lane, sense(from_other_seat(world), has_angles[1]))
        most_taken = max(most_taken, int(own.score + other.score))
    return most_taken
