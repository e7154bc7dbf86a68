"""Many games at once, in flat buffers that one kernel call steps."""

from array import array
from collections.abc import Sequence
from typing import Any

from simplerace_games.game import NOT_HOUSE, Rows, blank, column, house_numbers, rounded, zero_rows
from simplerace_games.hockey.contacts import (
    HALF_DEPTH,
    HALF_LENGTH,
    HALF_WIDTH,
    RADIUS,
    Player,
    Puck,
)
from simplerace_games.hockey.house import HOUSE_BOTS, house_action
from simplerace_games.hockey.rink import FRACTIONS, Rink, advance, face_off, from_other_end, sense
from simplerace_games.hockey.rows import MOST, Action, Rules, Sensors
from simplerace_games.jit import fastest, jitable, load, store
from simplerace_games.seeds import random_fractions
from simplerace_games.shapes import Circle, Line, Rect, Shape

GRAIN = 2.0**-14  # N

_PUCK, _PLAYER, _SENSORS, _ACTION = blank(Puck), blank(Player), blank(Sensors), blank(Action)


class HockeyBatch:
    def __init__(
        self, rules: Rules, seed: int, trials: Sequence[int], house: Sequence[str | None]
    ) -> None:
        self._rules = rules
        numbers = house_numbers(HOUSE_BOTS, house)
        self._house = numbers[0], numbers[-1]
        self.sensors = [zero_rows(len(trials), Sensors) for _ in house]
        self.actions = [zero_rows(len(trials), Action) for _ in house]
        self._pucks, self._players = (
            zero_rows(len(trials), Puck),
            zero_rows(2 * len(trials), Player),
        )
        self._steps_left = array("d", [0] * len(trials))
        for lane, trial in enumerate(trials):
            self.restart(lane, seed, trial)

    def restart(self, lane: int, seed: int, trial: int) -> None:
        fractions = random_fractions(seed, trial, "face-off", FRACTIONS)
        self.place(lane, face_off(fractions, len(self.sensors) == 2))

    def place(self, lane: int, rink: Rink) -> None:
        _keep(self._pucks, self._players, lane, rink)
        self._steps_left[lane] = self._rules.steps
        for rows, view in zip(self.sensors, (rink, from_other_end(rink)), strict=False):
            store(rows, lane, sense(view, view, self._rules))

    def step(self) -> bool:
        sensors, actions = self.sensors, self.actions
        return fastest(step_lanes)(
            tuple(self._rules), self._house, self._pucks, self._players, self._steps_left,
            sensors[0], sensors[-1], actions[0], actions[-1],
        )  # fmt: skip

    def scores(self, seat: int) -> list[int]:
        return [int(score) for score in column(self.sensors[seat], Sensors, "score")]

    def draw(self, lane: int) -> list[Shape]:
        """Draw the rink, with red playing upward."""
        s, mouth = load(_SENSORS, self.sensors[0], lane), self._rules.goal_width
        shapes: list[Shape] = [
            Rect(-HALF_WIDTH, -HALF_LENGTH, 2 * HALF_WIDTH, 2 * HALF_LENGTH, "floor"),
            Rect(-mouth / 2, HALF_LENGTH, mouth, 0.04, "red"),
            Rect(-mouth / 2, -HALF_LENGTH, mouth, -0.04, "blue"),
            Line([(s.left_x, -s.left_y), (s.right_x, -s.right_y)], 2 * HALF_DEPTH, "red"),
            Circle(s.puck_x, -s.puck_y, RADIUS),
        ]
        if s.opponent_present:
            left = s.opponent_left_x, -s.opponent_left_y
            right = s.opponent_right_x, -s.opponent_right_y
            shapes.append(Line([left, right], 2 * HALF_DEPTH, "blue"))
        return shapes


@jitable
def _keep(pucks: Rows, players: Rows, lane: int, rink: Rink) -> None:
    store(pucks, lane, rink.puck)
    store(players, 2 * lane, rink.red)
    store(players, 2 * lane + 1, rink.blue)


@jitable
def rounded_action(a: Action) -> Action:
    return Action(
        rounded(a[0], GRAIN), rounded(a[1], GRAIN), rounded(a[2], GRAIN), rounded(a[3], GRAIN)
    )


@jitable
def _take(house: int, sensors: Rows, actions: Rows, lane: int) -> Action:
    action = load(_ACTION, actions, lane)
    if house != NOT_HOUSE:
        action = house_action(house, load(_SENSORS, sensors, lane))
    action = rounded_action(action)
    for at, force in enumerate(action):  # the limit itself rounds to just past it
        actions[lane * len(action) + at] = min(max(force, -MOST), MOST)
    return action


def step_lanes(
    rule_values: tuple[Any, ...],
    house: tuple[int, int],
    pucks: Rows,
    players: Rows,
    steps_left: Rows,
    red_sensors: Rows,
    blue_sensors: Rows,
    red_actions: Rows,
    blue_actions: Rows,
) -> bool:
    """Step the lanes that are playing, and say whether any still is. Solo, blue is unused."""
    rules, playing = Rules(*rule_values), False
    for lane in range(len(steps_left)):
        if steps_left[lane] == 0:
            store(red_actions, lane, _ACTION)
            store(blue_actions, lane, _ACTION)
            continue
        two_players = load(_SENSORS, red_sensors, lane).opponent_present > 0
        red, blue = load(_PLAYER, players, 2 * lane), load(_PLAYER, players, 2 * lane + 1)
        before = Rink(load(_PUCK, pucks, lane), red, blue, two_players)
        red_action = _take(house[0], red_sensors, red_actions, lane)
        blue_action = _take(house[1], blue_sensors, blue_actions, lane) if two_players else _ACTION
        rink = advance(before, red_action, blue_action, rules)
        _keep(pucks, players, lane, rink)
        s = sense(before, rink, rules)
        store(red_sensors, lane, s)
        if two_players:
            store(blue_sensors, lane, sense(from_other_end(before), from_other_end(rink), rules))
        steps_left[lane] = (steps_left[lane] - 1) * s.playing
        if steps_left[lane] == 0:
            last = (lane + 1) * len(_SENSORS) - 1
            red_sensors[last] = blue_sensors[last] = 0.0
        playing = playing or steps_left[lane] > 0
    return playing
