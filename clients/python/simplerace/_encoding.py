"""A game's sensors and actions in the form that a learner uses. It needs only numpy."""

import math
from array import array
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy
from numpy.typing import NDArray

from simplerace_games.columns import Column
from simplerace_games.game import Game, Learning, RowAndObjects, Rows, blank, counted
from simplerace_games.jit import in_parts, is_jitable, load, prepare, store
from simplerace_protocol.errors import UserError

Array = NDArray[Any]
OfSensors = Callable[[Any], tuple[float, ...]]
_LOWEST, _HIGHEST = numpy.float32(-1), numpy.float32(1)  # of an observation


class Encoding:
    """Observations and float actions that are scaled to ±1."""

    def __init__(self, game: Game) -> None:
        self.game = game
        actions = [each for each in game.actions.values() if each.for_learners]
        self.low, self.high = numpy.array([(each.low, each.high) for each in actions], float).T
        self._lows: Array = self.low[None]
        self._is_whole = numpy.array([each.kind != "number" for each in actions])
        # The number of values of each action, if all are whole.
        self.choices = [int(n) for n in self.high - self.low + 1] if self._is_whole.all() else []

    def observe(self, sensors: Rows) -> Array:
        rows = for_each_lane(learning_of(self.game).observe, self.game, sensors, numpy.float32)
        return rows.clip(_LOWEST, _HIGHEST, out=rows)

    def observe_seat(self, batch: Any, seat: int) -> Array:
        if seat == 0 and (observed := getattr(batch, "observed", None)):
            lanes = len(batch.sensors[0]) // len(self.game.sensors)
            rows = numpy.frombuffer(observed, numpy.float32).reshape(lanes, -1)
            return rows.clip(_LOWEST, _HIGHEST)
        return self.observe(batch.sensors[seat])

    def observation_bounds(self, sample: Rows) -> tuple[Array, Array]:
        ones = numpy.ones_like(self.observe(sample)[0])
        return -ones, ones

    def action_bounds(self) -> tuple[Array, Array]:
        ones = numpy.ones_like(self.low, numpy.float32)
        return -ones, ones

    def info(self, scores: Array) -> dict[str, Array]:
        return {"score": scores.copy()}

    def spare_unused_sensors(self, batch: Any, seats: int) -> None:
        if hasattr(batch, "only_observe"):
            batch.only_observe(seats)

    def looks_flat(self, chosen: Any, lanes: int) -> bool:
        """Whether there is one number for each lane, which stands for all its actions."""
        return len(self.choices) > 1 and not _is_pair(chosen) and numpy.size(chosen) == lanes

    def write(self, chosen: Any, actions: Rows, *, is_flat: bool = False) -> None:
        """Puts a learner's choices for all lanes into a seat's buffer."""
        table = numpy.frombuffer(actions).reshape(-1, len(self.game.actions))[:, : len(self.low)]
        lanes, width = len(table), 1 if is_flat else len(self.low)
        if _is_pair(chosen):
            raise UserError(
                "bad_action", "give the actions alone, such as model.predict(observations)[0]"
            )
        chosen = numpy.asarray(chosen)
        if chosen.size != lanes * width:
            raise UserError(
                "bad_action", f"give {counted(width, 'action')} for each of {lanes} lanes"
            )
        if is_flat:
            rest = chosen.ravel()
            for column in range(len(self.choices) - 1, 0, -1):
                rest, table[:, column] = numpy.divmod(rest, self.choices[column])
            table[:, 0] = rest
        else:
            table[:] = chosen.reshape(table.shape)
        if self.choices:
            table += self._lowest(lanes)  # learners count choices from 0
        else:
            table[:] = self._in_game_units(table)
            table[:, self._is_whole] = table[:, self._is_whole].round()
        try:
            self.game.check_actions(actions)
        except UserError:
            raise UserError(
                "bad_action", f"an action is outside {self._allowed(is_flat)}"
            ) from None

    def _lowest(self, lanes: int) -> Array:
        """Give `low` for each lane, as numpy is slow to broadcast so short a row."""
        if len(self._lows) < lanes:
            self._lows = numpy.tile(self.low, (lanes, 1))
        return self._lows[:lanes]

    def _allowed(self, is_flat: bool) -> str:
        if is_flat:
            return f"Discrete({math.prod(self.choices)})"
        if self.choices:
            return f"MultiDiscrete({numpy.array(self.choices)})"
        low, high = self.action_bounds()
        return f"Box({low}, {high})"

    def _in_game_units(self, table: Array) -> Array:
        spread: Array = self.low + (table + 1) / 2 * (self.high - self.low)
        return spread.clip(self.low, self.high)


class RawEncoding(Encoding):
    """The sensors and actions in the game's own units, and an empty `info`."""

    def __init__(self, game: Game) -> None:
        if game.object_type:
            raise UserError(
                "bad_option",
                f"{game.name} has a list of objects, which is no fixed observation",
                "use version=2",
            )
        super().__init__(game)

    def observe(self, sensors: Rows) -> Array:
        return numpy.frombuffer(sensors).reshape(-1, len(self.game.sensors)).astype(numpy.float32)

    def observation_bounds(self, sample: Rows) -> tuple[Array, Array]:
        low, high = numpy.array([(c.low, c.high) for c in self.game.sensors.values()], "f").T
        return low, high

    def action_bounds(self) -> tuple[Array, Array]:
        return self.low.astype("f"), self.high.astype("f")

    def info(self, scores: Array) -> dict[str, Array]:
        return {}

    def spare_unused_sensors(self, batch: Any, seats: int) -> None:
        super().spare_unused_sensors(batch, 0)  # a learner sees all of its own

    def _in_game_units(self, table: Array) -> Array:
        return table * (1 - 1e-7)  # float32's 0.2 is above float64's


def encoding_of(game: Game, version: int) -> Encoding:
    if version not in (1, 2):
        raise UserError(
            "bad_option", f"there is no version {version!r:.40} of the environment", "use 1 or 2"
        )
    return RawEncoding(game) if version == 1 else Encoding(game)


def _is_pair(chosen: Any) -> bool:
    """Say whether it is the actions and None, as Stable-Baselines3's `predict` returns."""
    return type(chosen) is tuple and len(chosen) == 2 and chosen[1] is None


@cache
def learning_of(game: Game) -> Learning:
    """The game's own, or else one that follows from the ranges of its sensors."""
    if game.learning:
        return game.learning
    columns = list(game.sensors.values())

    def observe(s: Sequence[float]) -> tuple[float, ...]:
        return tuple(x for pair in zip(columns, s, strict=True) for x in _scaled(*pair))

    return Learning(observe)


def _scaled(column: Column, value: float) -> tuple[float, ...]:
    if column.unit == "rad":
        return math.sin(value), math.cos(value)
    if 0 < (span := column.high - column.low) < math.inf:
        return (2 * (value - column.low) / span - 1,)
    return (math.asinh(value) / 5,)  # reaches 1 at 74


def for_each_lane(function: OfSensors, game: Game, sensors: Rows, kind: type) -> NDArray[Any]:
    """A row for each lane, of what the function makes of that lane's sensors."""
    if isinstance(sensors, RowAndObjects):
        s = game.sensor_type._make(sensors)
        s.objects = sensors.objects
        return numpy.array([function(s)], kind)
    kernel, width = _kernel(function, game.sensor_type)
    rows: NDArray[Any] = numpy.empty((len(sensors) // len(game.sensors), width), kind)
    in_parts(kernel, len(rows), sensors, rows.ravel())
    return rows


def compile_learning(game: Game) -> None:
    game.compile()
    learning = learning_of(game)
    for function, kind in ((learning.observe, numpy.float32), (learning.potential, float)):
        if function and is_jitable(function):
            call = partial(for_each_lane, function, game, array("d"), kind)
            prepare([_kernel(function, game.sensor_type)[0]], call)


@cache
def _kernel(function: OfSensors, sensor_type: Any) -> tuple[Callable[..., None], int]:
    like = blank(sensor_type)

    def kernel(first: int, stop: int, sensors: Rows, rows: Any) -> None:
        for lane in range(first, stop):
            store(rows, lane, function(load(like, sensors, lane)))

    return kernel, len(function(like))
