"""Many races at once, in flat buffers that one kernel call steps."""

from array import array
from collections.abc import Sequence
from math import pi
from typing import Any

from simplerace_games.game import NOT_HOUSE, Rows, blank, column, house_numbers, zero_rows
from simplerace_games.jit import fastest, jitable, load, store
from simplerace_games.seeds import random_bytes, random_fractions
from simplerace_games.simplerace.car import Car, Point
from simplerace_games.simplerace.house import HOUSE_BOTS, house_action
from simplerace_games.simplerace.rows import Action, Rules, Sensors
from simplerace_games.simplerace.world import Racer, World, advance, from_other_seat, sense

SIDE = 400.0
RED = Racer(Car(200.0, 180.0, 0.0, 0.0, 0.0, 0.0), 0.0, False)
BLUE = Racer(Car(200.0, 220.0, 0.0, 0.0, pi, 0.0), 0.0, False)
NOBODY = Racer(Car(0.0, 0.0, 0.0, 0.0, 0.0, 0.0), 0.0, False)
BLOCK = 16  # waypoints drawn at a time for each lane

_SENSORS, _ACTION = blank(Sensors), blank(Action)


class Races:
    def __init__(
        self, rules: Rules, seed: int, trials: Sequence[int], house: Sequence[str | None]
    ) -> None:
        self._rules, self._seed, self._trials = rules, seed, trials
        self._kernel = fastest(step_lanes)
        self._rule_values = tuple(rules)  # numba is slow to tell the type of a NamedTuple
        self._steps_played = 0
        numbers = house_numbers(HOUSE_BOTS, house)
        self._house = numbers[0], numbers[-1]
        self.sensors = [zero_rows(len(trials), Sensors) for _ in house]
        self.actions = [zero_rows(len(trials), Action) for _ in house]
        self.coins = b"".join(random_bytes(seed, trial, "coins", rules.steps) for trial in trials)
        self.waypoints: Rows = array("d")
        self._blocks = 0
        self._draw_waypoints()
        two_cars = len(house) == 2
        for lane in range(len(trials)):
            first, second = (_waypoint(self.waypoints, len(trials), lane, n) for n in (0, 1))
            world = World(RED, BLUE if two_cars else NOBODY, two_cars, False, first, second)
            for rows, view in zip(self.sensors, (world, from_other_seat(world)), strict=False):
                store(rows, lane, sense(view))

    def step(self) -> bool:
        sensors, actions = self.sensors, self.actions
        most_taken = self._kernel(
            self._rule_values, self._house, sensors[0], sensors[-1], actions[0], actions[-1],
            self.waypoints, self.coins, self._steps_played,
        )  # fmt: skip
        if most_taken + 4 > self._blocks * BLOCK:  # two are visible, and a step can take two
            self._draw_waypoints()
        self._steps_played += 1
        return self._steps_played < self._rules.steps

    def scores(self, seat: int) -> list[int]:
        return [int(score) for score in column(self.sensors[seat], Sensors, "score")]

    def block(self, trial: int, number: int) -> list[float]:
        """x and y of the waypoints in one of a trial's blocks."""
        margin = self._rules.waypoint_margin
        fractions = random_fractions(self._seed, trial, f"waypoints {number}", 2 * BLOCK)
        return [margin + (SIDE - 2 * margin) * fraction for fraction in fractions]

    def _draw_waypoints(self) -> None:
        for trial in self._trials:
            self.waypoints.extend(self.block(trial, self._blocks))
        self._blocks += 1


@jitable
def _waypoint(waypoints: Rows, lanes: int, lane: int, number: int) -> Point:
    at = 2 * ((number // BLOCK * lanes + lane) * BLOCK + number % BLOCK)
    return Point(waypoints[at], waypoints[at + 1])


def step_lanes(
    rule_values: tuple[Any, ...],
    house: tuple[int, int],
    red_sensors: Rows,
    blue_sensors: Rows,
    red_actions: Rows,
    blue_actions: Rows,
    waypoints: Rows,
    coins: bytes,
    step: int,
) -> int:
    """Step every lane, and return the most waypoints that any has used. Solo, blue is unused."""
    rules = Rules(*rule_values)
    lanes = len(red_actions) // len(_ACTION)
    most_taken = 0
    for lane in range(lanes):
        s = load(_SENSORS, red_sensors, lane)
        if house[0] != NOT_HOUSE:
            store(red_actions, lane, house_action(house[0], s))
        if house[1] != NOT_HOUSE and s.opponent_present:
            store(blue_actions, lane, house_action(house[1], load(_SENSORS, blue_sensors, lane)))
        taken = int(s.score + s.opponent_score)
        hidden = (
            _waypoint(waypoints, lanes, lane, taken + 2),
            _waypoint(waypoints, lanes, lane, taken + 3),
        )
        red, blue = load(_ACTION, red_actions, lane), load(_ACTION, blue_actions, lane)
        world = advance(s, red, blue, rules, hidden, coins[lane * rules.steps + step] % 2 == 1)
        store(red_sensors, lane, sense(world))
        if world.two_cars:
            store(blue_sensors, lane, sense(from_other_seat(world)))
        most_taken = max(most_taken, int(world.own.score + world.opponent.score))
    return most_taken
