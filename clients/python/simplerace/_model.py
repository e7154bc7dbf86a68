"""The forward model: the server's own step, run from a bot's sensors."""

import sys
from collections.abc import Mapping
from contextvars import ContextVar
from functools import cache, lru_cache
from math import prod
from typing import Any

from simplerace_games.game import blank
from simplerace_games.jit import can_compile, compiled, jitable, load, store
from simplerace_games.simplerace.car import facing
from simplerace_games.simplerace.rows import Action, Rules, Sensors
from simplerace_games.simplerace.world import advance, sense

NEUTRAL = Action()
rules_in_play: ContextVar[Rules | None] = ContextVar("rules_in_play", default=None)

_STANDARD_RULES, _SENSORS, _ACTION = Rules(), blank(Sensors), blank(Action)
_NUMBERS = {float, int, bool}


def set_rules(rules: Mapping[str, Any]) -> None:
    rules_in_play.set(Rules(**{key: rules[key] for key in rules.keys() & Rules._fields}))


def simulate(
    s: Sensors, action: Action, opponent_action: Action = NEUTRAL, *, rules: Rules | None = None
) -> Sensors:
    """The sensors after one step, by default under the rules of the trial being played.

    This is exact but for what no bot can know. Once a waypoint is taken, the last visible one
    stands in for those still hidden; and if both cars reach one together, this car gets it.

    Any sensor or action may be a numpy array. They are broadcast, and every sensor of the result
    has that shape. The first such call compiles for some seconds, so make one before `run`.
    """
    rules = rules or rules_in_play.get() or _STANDARD_RULES
    if _NUMBERS.issuperset(map(type, (*s, *action, *opponent_action))):
        return _step(s, action, opponent_action, rules)
    return _step_arrays(s, action, opponent_action, rules)


@jitable
def _step(s: Sensors, action: Action, opponent_action: Action, rules: Rules) -> Sensors:
    last_seen = s.next_waypoint_x, s.next_waypoint_y
    ahead = facing(s.heading), facing(s.opponent_heading)
    return sense(advance(s, action, opponent_action, rules, (last_seen, last_seen), False, ahead))


def _step_arrays(s: Sensors, action: Action, other: Action, rules: Rules) -> Sensors:
    if not any(map(_shape_of, (*action, *other, *s))):  # numpy's own numbers
        return _step(s, action, other, rules)
    import numpy

    tables, shapes = zip(*map(_table, (s, action, other)), strict=True)
    shape, sources = _broadcast(shapes)
    after = numpy.empty((*shape, len(s)))
    _kernel()(tables, sources, after.ravel(), tuple(map(float, rules)))
    return Sensors._make(after.transpose(-1, *range(len(shape))))


def _table(row: tuple[Any, ...]) -> tuple[Any, tuple[int, ...]]:
    """Lay out a row of arrays as a flat buffer of rows, in Fortran's order, and give its shape."""
    import numpy

    try:
        columns = numpy.array(row, float, order="F")
    except ValueError:  # their shapes differ
        columns = numpy.array(numpy.broadcast_arrays(*row), float, order="F")
    return columns.ravel("F"), columns.shape[1:]


@lru_cache(maxsize=16)
def _broadcast(shapes: tuple[tuple[int, ...], ...]) -> tuple[tuple[int, ...], Any]:
    """Find the combined shape, and for each of its lanes which row of each table it reads."""
    import numpy

    numbered = [numpy.arange(prod(each)).reshape(each, order="F") for each in shapes]
    sources = numpy.array(numpy.broadcast_arrays(*numbered), numpy.int32, order="C")
    return sources.shape[1:], sources.reshape(len(shapes), -1)


def _shape_of(value: Any) -> tuple[int, ...]:
    return (len(value),) if type(value) is list else getattr(value, "shape", ())


@cache
def _kernel() -> Any:
    if not can_compile():
        print("simulate is slow on arrays without numba: pip install numba", file=sys.stderr)
    elif rules_in_play.get():
        print(
            "simulate is compiling for arrays, which makes this step late; "
            "call it once with arrays before run",
            file=sys.stderr,
        )
    return compiled(_step_rows)


def _step_rows(tables: Any, sources: Any, after: Any, rule_values: tuple[Any, ...]) -> None:
    rules, (sensors, actions, others) = Rules(*rule_values), tables
    for lane in range(sources.shape[1]):
        s = load(_SENSORS, sensors, int(sources[0, lane]))
        action = load(_ACTION, actions, int(sources[1, lane]))
        other = load(_ACTION, others, int(sources[2, lane]))
        store(after, lane, _step(s, action, other, rules))
