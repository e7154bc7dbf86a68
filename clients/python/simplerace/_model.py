"""The forward model: the server's own step, run from a bot's sensors."""

import sys
from collections.abc import Mapping
from contextvars import ContextVar
from functools import cache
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
    rows = s, action, other
    shapes = [{() if type(x) in _NUMBERS else _shape_of(x) for x in row} for row in rows]
    if shapes == [{()}] * 3:  # numpy's own numbers
        return _step(s, action, other, rules)
    import numpy

    shape = numpy.broadcast_shapes(*set.union(*shapes))
    tables = [numpy.empty((*shape, len(row))) for row in rows]
    for table, row, own in zip(tables, rows, shapes, strict=True):
        if len(own) == 1:  # the usual case, in far fewer calls
            columns = numpy.array(row)
            table[...] = columns.transpose(*range(1, columns.ndim), 0)
        else:
            for column, value in enumerate(row):
                table[..., column] = value
    _kernel()(*(table.ravel() for table in tables), tuple(map(float, rules)))
    return Sensors._make(tables[0].transpose(-1, *range(len(shape))))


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


def _step_rows(sensors: Any, actions: Any, others: Any, rule_values: tuple[Any, ...]) -> None:
    rules = Rules(*rule_values)
    for lane in range(len(actions) // len(_ACTION)):
        s, action = load(_SENSORS, sensors, lane), load(_ACTION, actions, lane)
        store(sensors, lane, _step(s, action, load(_ACTION, others, lane), rules))
