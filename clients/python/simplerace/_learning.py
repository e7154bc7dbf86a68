"""The functions for a notebook. They import their work when called, so a bot starts quickly."""

from array import array
from collections.abc import Callable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

from simplerace._bots import PlaysAllLanes
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_games.game import RowAndObjects, zero_rows
from simplerace_protocol import MAX_LANES

if TYPE_CHECKING:
    from simplerace._comparing import ComparisonResult
    from simplerace._explaining import ExplanationResult
    from simplerace._notebook import NotebookReplay
    from simplerace._scoring import Evaluation

Bot = type | Callable[[Any], Any] | str | PathLike[str]


def evaluate(
    bot: Bot,
    *,
    opponent: Bot | None = None,
    arrays: bool = False,
    game: str = DEFAULT_GAME,
    trials: int | None = None,
    seed: int | str | None = None,
    rules: Mapping[str, Any] | None = None,
    lanes: int = MAX_LANES,
    replay: bool | str | PathLike[str] | None = None,
) -> "Evaluation":
    """Score a bot in this process, or race it against `opponent`. No step is timed.

    A bot is what `run` takes, the name of a built-in bot, or a weights file. The result is the
    dict that `simplerace score --json` prints, and its `rows` are those of `--csv`. It has a
    `replay` if `replay` is True, or is a path at which to save one.
    """
    from simplerace import _scoring

    request = {"trials": trials, "seed": seed, "rules": dict(rules or {})}
    return _scoring.evaluate(bot, opponent, arrays, game, request, lanes, replay)


def compare(a: "Bot | Evaluation", b: "Bot | Evaluation", **options: Any) -> "ComparisonResult":
    """Say which of two bots is better in the same trials, as `simplerace compare --json` does.

    Each is a bot, or a result of `evaluate`. The options are those of `evaluate`.
    """
    from simplerace import _comparing

    return _comparing.compare(a, b, options)


def explain(
    bot: "Bot | Evaluation | NotebookReplay",
    *,
    beside: "Bot | Evaluation | NotebookReplay | None" = None,
    **options: Any,
) -> "ExplanationResult":
    """Say where a bot loses points beside a stronger one, as `simplerace explain --json` does.

    Each is a bot, a replay, or a result that has a replay. The options are those of `evaluate`.
    """
    from simplerace import _explaining

    return _explaining.explain(bot, beside, options)


def open_replay(path: str | PathLike[str]) -> "NotebookReplay":
    """Read a replay's file, to show it in a notebook or to give it to `explain`."""
    from pathlib import Path

    from simplerace._notebook import NotebookReplay

    return NotebookReplay.of(NotebookReplay.from_file(Path(path)))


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
