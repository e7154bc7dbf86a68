"""`evaluate`. Its work is imported only when it is called, so that a bot starts quickly."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

from simplerace_games import DEFAULT_GAME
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
    from simplerace_bots.learning.evaluation import score

    request = {"mode": "score", "trials": trials, "seed": seed, "rules": dict(rules or {})}
    return score(bot, arrays, game, request, lanes)
