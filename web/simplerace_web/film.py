"""What the viewer draws: each seat's sensors and actions, which hold no secret of the match."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from simplerace_games import find_game
from simplerace_games.game import Batch, Game
from simplerace_server.replay import Replay, Trial, playback

Film = dict[str, Any]


def describe(game: Game, rules: Any, names: Sequence[str], trial: int) -> Film:
    """A film without its frames."""
    return {
        "game": game.name,
        "rate": game.steps_per_second,
        "columns": [*game.sensors, *game.actions],
        "actions": list(game.actions),
        "rules": rules._asdict(),
        "names": list(names),
        "trial": trial,
    }


def snapshot(game: Game, batch: Batch, step: int) -> Film:
    """The first lane: for each seat its sensors, and then its latest actions."""
    rows = [
        sensors[: len(game.sensors)] + actions[: len(game.actions)]
        for sensors, actions in zip(batch.sensors, batch.actions, strict=True)
    ]
    return {"step": step, "seats": [[_short(value) for value in row] for row in rows]}


def _short(value: float) -> float:
    return int(value) if value.is_integer() else round(value, 3)


def film_of(replay: Replay, trial: Trial) -> Film:
    game = find_game(replay.game)
    frames = [snapshot(game, batch, step) for step, batch in enumerate(playback(replay, [trial]))]
    width = len(game.sensors)
    for frame, following in pairwise(frames):
        for row, later in zip(frame["seats"], following["seats"], strict=True):
            row[width:] = later[width:]  # what it chose on seeing these sensors
    names = [seat.name for seat in trial.seats]
    return describe(game, game.rules(replay.rules), names, trial.trial) | {"frames": frames}


def sample_bots(game: Game) -> list[str]:
    """The last two house bots, or one where there is one seat."""
    return list(game.house_bots)[::-1][: min(game.seats, 2)]


@cache
def sample_film(game_name: str) -> Film:
    game = find_game(game_name)
    seats = [
        {"name": name, "house": name, "score": 0, "verdict": "ok"} for name in sample_bots(game)
    ]
    trial = Trial.parse({"trial": 0, "seats": seats})
    replay = Replay(
        game=game.name, rules_version=game.rules_version, rules={}, seed=1, trials=[trial]
    )
    return film_of(replay, trial)
