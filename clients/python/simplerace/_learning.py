"""`evaluate` and `from_policy`. They import their work when called, so a bot starts quickly."""

from array import array
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

from simplerace._bots import PlaysAllLanes
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_games.game import RowAndObjects, zero_rows
from simplerace_protocol import MAX_LANES


def evaluate(
    bot: type | Callable[[Any], Any] | str | PathLike[str],
    *,
    arrays: bool = False,
    game: str = DEFAULT_GAME,
    trials: int | None = None,
    seed: int | str | None = None,
    rules: Mapping[str, Any] | None = None,
    lanes: int = MAX_LANES,
) -> dict[str, Any]:
    """Score a bot in this process, and return what `simplerace score --json` prints.

    `bot` is what `run` takes, the name of a built-in bot, or a weights file. No step is timed.
    """
    from simplerace._scoring import score

    request = {"mode": "score", "trials": trials, "seed": seed, "rules": dict(rules or {})}
    return score(bot, arrays, game, request, lanes)


def from_policy(policy: Callable[[Any], Any], *, game: str = DEFAULT_GAME) -> type:
    """A bot for `run` or `evaluate`, which sees and acts as in the game's v2 environment.

    `policy` takes an array with a row of observations for each lane, and returns their actions,
    in either of the environment's forms. The bot needs numpy, and none of the extras.
    """
    import numpy

    from simplerace._encoding import Encoding

    encoding = Encoding(find_game(game))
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
