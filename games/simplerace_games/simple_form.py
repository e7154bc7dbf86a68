"""A game that is a few functions for one trial, as a batch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import call
from random import Random
from struct import Struct
from typing import Any

from simplerace_games.game import blank, zero_rows
from simplerace_games.jit import load, store
from simplerace_games.registry import find_game
from simplerace_games.seeds import random_bytes
from simplerace_games.shapes import Shape
from simplerace_protocol.errors import UserError


@dataclass(frozen=True)
class Functions:
    """A game's functions for one trial. Calling it makes a batch."""

    game: str
    start: Callable[[Any, Random], Any]
    sense: Callable[[Any, int], Sequence[float]]
    step: Callable[[Any, list[Any], Random], Any]
    score: Callable[[Any, int], float]
    is_over: Callable[[Any], bool] | None
    draw: Callable[[Any], Sequence[Shape]] | None

    def __call__(
        self, rules: Any, seed: int, trials: Sequence[int], house: Sequence[str | None]
    ) -> "SimpleBatch":
        return SimpleBatch(self.game, rules, seed, trials, house)


@dataclass
class Lane:
    state: Any
    random: Random
    steps_left: int


class SimpleBatch:
    """A batch of such trials. The first house bot takes the seats that nobody has."""

    def __init__(
        self, name: str, rules: Any, seed: int, trials: Sequence[int], house: Sequence[str | None]
    ) -> None:
        self._game = game = find_game(name)  # unlike the functions, it can always be pickled
        self._rules = rules
        self._house = [*house, *[next(iter(game.house_bots))] * (game.seats - len(house))]
        self._sensors = [zero_rows(len(trials), game.sensor_type) for _ in self._house]
        self._actions = [zero_rows(len(trials), game.action_type) for _ in self._house]
        self.sensors, self.actions = self._sensors[: len(house)], self._actions[: len(house)]
        # A whole action is an int, so that it can be an index.
        self._kinds: list[Any] = [
            float if each.kind == "number" else int for each in game.actions.values()
        ]
        self._lanes: dict[int, Lane] = {}
        for lane, trial in enumerate(trials):
            self.restart(lane, seed, trial)

    @property
    def _functions(self) -> Functions:
        assert isinstance(self._game.batch, Functions)
        return self._game.batch

    def restart(self, lane: int, seed: int, trial: int) -> None:
        random = Random(random_bytes(seed, trial, "game", 32))
        state = self._functions.start(self._rules, random)
        self._lanes[lane] = Lane(state, random, self._rules.steps)
        self._sensing()(lane, self._lanes[lane])

    def step(self) -> bool:
        """Play a step of each lane. What all lanes share is looked up once."""
        game, functions, playing = self._game, self._functions, False
        neutral, like = blank(game.action_type), blank(game.sensor_type)
        seats = zip(self._house, self._sensors, self._actions, strict=True)
        bots = [(game.house_bots[house], seen, rows) for house, seen, rows in seats if house]
        action_type, kinds, width = game.action_type, self._kinds, len(neutral)
        sense = self._sensing()
        for number, lane in self._lanes.items():
            if not lane.steps_left:
                for rows in self._actions:
                    store(rows, number, neutral)
                continue
            for bot, seen, rows in bots:
                store(rows, number, bot(load(like, seen, number)))
            row = slice(number * width, (number + 1) * width)
            actions = [
                tuple.__new__(action_type, map(call, kinds, rows[row])) for rows in self._actions
            ]
            lane.state = functions.step(lane.state, actions, lane.random)
            if lane.state is None:
                raise UserError("bad_game", "step returned None", "return the new state")
            is_over = functions.is_over and functions.is_over(lane.state)
            lane.steps_left = 0 if is_over else lane.steps_left - 1
            playing = playing or lane.steps_left > 0
            sense(number, lane)
        return playing

    def scores(self, seat: int) -> list[float]:
        scores = (self._functions.score(lane.state, seat) for lane in self._lanes.values())
        return [each if type(each) is int else float(each) for each in scores]

    def draw(self, lane: int) -> Sequence[Shape]:
        draw = self._functions.draw
        return [*draw(self._lanes[lane].state)] if draw else []

    def _sensing(self) -> Callable[[int, Lane], None]:
        """Make the function that writes a lane's sensors for every seat."""
        sense, ends_early = self._functions.sense, bool(self._functions.is_over)
        columns, seats = len(self._game.sensors), list(enumerate(self._sensors))
        width, pack_into = columns - ends_early, Struct(f"{columns}d").pack_into

        def write(number: int, lane: Lane) -> None:
            playing = (lane.steps_left > 0,) if ends_early else ()
            for seat, rows in seats:
                seen = sense(lane.state, seat)
                if not isinstance(seen, tuple) or len(seen) != width:
                    raise UserError(
                        "bad_game", f"sense returned {seen!r:.80}", "return the game's Sensors"
                    )
                pack_into(rows, 8 * columns * number, *seen, *playing)

        return write


def as_house_bot(
    name: str, bot: Callable[[Any], Any], sensors: Any, actions: Mapping[str, Any]
) -> Any:
    """A bot that takes its author's own type, which has no `playing`."""
    width = len(sensors._fields)

    def act(s: Sequence[float]) -> Any:
        action = bot(tuple.__new__(sensors, s[:width]))
        if not isinstance(action, tuple) or len(action) != len(actions):
            raise UserError(
                "bad_game",
                f"the house bot {name} returned {action!r:.80}",
                "return the game's Action",
            )
        return action

    act.__doc__ = bot.__doc__
    return act
