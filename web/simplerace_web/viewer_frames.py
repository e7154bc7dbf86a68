"""What the viewer draws: each seat's sensors and actions, which hold no secret of the match."""

from collections.abc import Sequence
from functools import cache
from math import ceil
from typing import Any

from simplerace_games import find_game
from simplerace_games.game import Batch, Game, RowAndObjects
from simplerace_server.replay import RecordedTrial, Replay, playback

Animation = dict[str, Any]
MOST_FRAMES = 2000  # a longer trial has a frame every few steps


def describe(game: Game, rules: Any, names: Sequence[str], trial: int) -> Animation:
    """An animation without its frames."""
    return {
        "game": game.name,
        "rate": game.steps_per_second,
        "columns": [*game.sensors, *game.actions],
        "actions": list(game.actions),
        **game.public_rules(rules),
        "names": list(names),
        "trial": trial,
    }


def snapshot(game: Game, batch: Batch, step: int) -> Animation:
    """The first lane: for each seat its sensors, and then its latest actions."""
    rows = [
        sensors[: len(game.sensors)] + actions[: len(game.actions)]
        for sensors, actions in zip(batch.sensors, batch.actions, strict=True)
    ]
    frame = {"step": step, "seats": [[_short(value) for value in row] for row in rows]}
    seen = batch.sensors[0]
    return frame | {"objects": seen.objects} if isinstance(seen, RowAndObjects) else frame


def _short(value: float) -> float:
    return int(value) if value.is_integer() else round(value, 3)


def animation_of(replay: Replay, trial: RecordedTrial) -> Animation:
    game = find_game(replay.game)
    rules, width = game.rules(replay.rules), len(game.sensors)
    stride, frames = ceil(rules.steps / MOST_FRAMES), list[Animation]()
    for step, batch in enumerate(playback(replay, [trial])):
        if frames and frames[-1]["step"] == step - 1:  # what each chose on seeing those sensors
            for row, actions in zip(frames[-1]["seats"], batch.actions, strict=True):
                row[width:] = map(_short, actions)
        if step % stride == 0:
            frames.append(snapshot(game, batch, step))
    if step % stride:
        frames.append(snapshot(game, batch, step))
    names = [seat.name for seat in trial.seats]
    return describe(game, rules, names, trial.trial) | {"frames": frames, "stride": stride}


@cache
def sample_animation(game_name: str) -> Animation:
    game = find_game(game_name)
    seats = [{"name": bot, "house": bot, "score": 0, "verdict": "ok"} for bot in game.sample_bots]
    trial = RecordedTrial.parse({"trial": 0, "seats": seats})
    replay = Replay(
        game=game.name, rules_version=game.rules_version, rules={}, seed=1, trials=[trial]
    )
    return animation_of(replay, trial)
