"""From a policy that was trained in an environment to a bot."""

from array import array
from collections.abc import Callable
from typing import Any

from simplerace._bots import PlaysAllLanes
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_games.game import RowAndObjects, zero_rows


def from_policy(policy: Callable[[Any], Any], *, game: str = DEFAULT_GAME) -> type:
    """A bot for `run` or `evaluate`, which sees and acts as in the game's v2 environment.

    `policy` takes an array with a row of observations for each lane, and returns their actions,
    in either of the environment's forms. The bot needs numpy, and none of the extras.
    """
    import numpy

    from simplerace._encoding import Encoding

    encoding = Encoding(find_game(game), version=2)
    action_type = encoding.game.action_type

    def choose(sensors: Any, lanes: int) -> Any:
        chosen, actions = policy(encoding.observe(sensors)), zero_rows(lanes, action_type)
        encoding.write(chosen, actions, is_flat=encoding.looks_flat(chosen, lanes))
        return numpy.frombuffer(actions).reshape(lanes, -1)

    class Policy(PlaysAllLanes):
        def act(self, s: Any) -> Any:
            return choose(array("d", numpy.stack(s, axis=1).tobytes()), len(s[0])).T

    class PolicyOverObjects:
        def act(self, s: Any) -> Any:
            sensors = RowAndObjects("d", s)
            sensors.objects = s.objects
            return choose(sensors, 1)[0]

    return PolicyOverObjects if encoding.game.object_type else Policy
