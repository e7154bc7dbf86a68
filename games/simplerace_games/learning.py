"""What a learner sees of a game: its sensors, scaled to about ±1. It needs numpy."""

import math
from array import array
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy
from numpy.typing import NDArray

from simplerace_games.columns import Column
from simplerace_games.game import Game, Learning, RowAndObjects, Rows, blank
from simplerace_games.jit import is_jitable, load, prepare, store
from simplerace_games.threads import in_parts

OfSensors = Callable[[Any], tuple[float, ...]]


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

    # This names its file in numba's cache.
    kernel.__qualname__ = f"{function.__module__}.{function.__name__}"
    return kernel, len(function(like))
