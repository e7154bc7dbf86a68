"""What the viewer shows: sensors and actions, which hold no secret, and how a match ended."""

import json
from array import array
from base64 import b64encode
from collections.abc import Iterable, Sequence
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from simplerace_games import find_game
from simplerace_games.game import Batch, Game, RowAndObjects, Rows, counted
from simplerace_games.shapes import bounds, picture
from simplerace_server.play.match import distinct_names
from simplerace_server.play.replay import RecordedTrial, Replay, playback

Animation = dict[str, Any]
SAMPLE_STEPS = 1000  # of the recording on the front page, which may play on the plain rules
MOST_FRAMES = 2000  # a longer trial has a frame every few steps


class Ending(TypedDict):
    headline: str
    lines: list[str]


class Side(NamedTuple):
    name: str
    verdict: str
    total: float = 0
    trials: int = 1


def trial_ending(game: Game, batch: Batch, sides: Sequence[Side]) -> Ending:
    """Say how the trial in the first lane of a finished batch ended."""
    failures, first = _failures(sides), sides[0]
    if len(sides) > 1:
        headline = _winner(game, sides)
    elif failures:
        headline = f"{first.name} did not finish"
    else:
        headline = f"{first.name} scored {game.words.amount(first.total)}"
    lines = game.words.ending(batch, [side.name for side in sides])
    return Ending(headline=headline, lines=failures + lines)


def match_ending(game: Game, sides: Sequence[Side]) -> Ending:
    """Say how a match of several trials ended.

    Only those who played the same trials can be compared.
    """
    lines = [
        f"{side.name} had a mean score of {side.total / side.trials:,.2f} "
        f"in {counted(side.trials, 'trial')}."
        for side in sides
    ]
    is_contest = len(sides) > 1 and len({side.trials for side in sides}) == 1
    headline = _winner(game, sides) if is_contest else f"{sides[0].name} finished"
    return Ending(headline=headline, lines=_failures(sides) + lines)


def cut_short(sides: Sequence[Side], by_shutdown: bool) -> Ending:
    why = ["The server was shut down."] if by_shutdown else _failures(sides)
    return Ending(headline="The match was cut short", lines=why or ["The server had an error."])


def _winner(game: Game, sides: Sequence[Side]) -> str:
    """Say who won. A failure loses a single trial, and breaks a tie of several."""

    def merit(side: Side) -> tuple[float, float]:
        total, finished = side.total if game.higher_wins else -side.total, side.verdict == "ok"
        return (finished, total) if side.trials == 1 else (total, finished)

    best = max(sides, key=merit)
    winners = [side.name for side in sides if merit(side) == merit(best)]
    if len(winners) > 1 and all(side.verdict != "ok" for side in sides):
        return "Nobody finished"
    return f"{winners[0]} won" if len(winners) == 1 else "It is a draw"


def _failures(sides: Sequence[Side]) -> list[str]:
    def cause(verdict: str) -> str:
        return "left or crashed" if verdict == "closed" else f"failed ({verdict.replace('_', ' ')})"

    return [
        f"{side.name} {cause(side.verdict)}, and so got the worst score."
        for side in sides
        if side.verdict != "ok"
    ]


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
    objects = {"objects": seen.objects} if isinstance(seen, RowAndObjects) else {}
    return frame | objects | ({} if game.script else {"picture": picture_of(batch)})


def beyond_sensors(game: Game, batch: Batch) -> Animation:
    """What the viewer needs of the first lane that one seat's sensors may not hold."""
    return {"scores": _scores(batch)} if game.script else {"picture": picture_of(batch)}


def _scores(batch: Batch) -> list[float]:
    return [round(batch.scores(seat)[0], 2) for seat in range(len(batch.sensors))]


def picture_of(batch: Batch) -> Animation:
    """Draw the first lane, for a game that has no script."""
    shapes = picture(batch, 0)
    return {
        "bounds": _rounded(bounds(shapes[0])),
        "shapes": [(type(each).__name__, *map(_rounded, each)) for each in shapes],
        "scores": _scores(batch),
    }


def _rounded(value: Any) -> Any:
    if isinstance(value, str):
        return value
    return tuple(map(_rounded, value)) if isinstance(value, Iterable) else float(f"{value:.5g}")


def script_of(game_name: str) -> str:
    """What adds the game to the viewer's GAMES."""
    game = find_game(game_name)
    if game.script:
        return game.script.read_text("utf-8")
    ranges = [(name, each.low, each.high) for name, each in game.actions.items()]
    declared = json.dumps({"controls": game.controls, "ranges": ranges}, default=dict)
    shared = (Path(__file__).with_name("static") / "shapes.js").read_text("utf-8")
    return f'{shared}\nGAMES["{game.name}"] = gameOfShapes({declared});\n'


def _short(value: float) -> float:
    return int(value) if value.is_integer() else round(value, 3)


def animation_of(replay: Replay, trial: RecordedTrial) -> Animation:
    """Play a recorded trial into an animation.

    Frames are packed, since JSON numbers would cost twenty times as much as playing them.
    """
    game = find_game(replay.game)
    rules = game.rules(replay.rules)
    stride = ceil(rules.steps / MOST_FRAMES)
    sensors, actions, objects = array("d"), array("d"), []
    pictures: list[Animation] = []
    shapes: dict[object, int] = {}  # most are in many frames, so a picture holds their numbers

    def keep_sensors(batch: Batch) -> None:
        for row in batch.sensors:
            sensors.extend(row)
        if isinstance(seen := batch.sensors[0], RowAndObjects):
            objects.append(seen.objects)
        if not game.script:
            drawn = picture_of(batch)
            numbers = [shapes.setdefault(each, len(shapes)) for each in drawn["shapes"]]
            pictures.append(drawn | {"shapes": numbers})

    def keep_actions(batch: Batch) -> None:
        for row in batch.actions:
            actions.extend(row)

    for step, batch in enumerate(playback(replay, [trial])):
        if step and (step - 1) % stride == 0:  # what each chose on seeing the last frame
            keep_actions(batch)
        if step % stride == 0:
            keep_sensors(batch)
    if step % stride:
        keep_sensors(batch)
    keep_actions(batch)
    frames = {
        "sensors": _packed(sensors),
        "actions": _packed(actions),
        "objects": objects,
        "pictures": pictures,
        "shapes": list(shapes),
        "last_step": step,
    }
    names = distinct_names([seat.name for seat in trial.seats])  # a team may be named as a bot is
    sides = [
        Side(name, seat.verdict, seat.score) for name, seat in zip(names, trial.seats, strict=True)
    ]
    played = {"frames": frames, "stride": stride, "ending": trial_ending(game, batch, sides)}
    return describe(game, rules, names, trial.trial) | played


def _packed(rows: Rows) -> str:
    """A row for each seat of each frame, as little-endian float32 in base64."""
    return b64encode(array("f", rows.tolist())).decode()


def sample_animation(game_name: str) -> Animation:
    game = find_game(game_name)
    seats = [
        {"name": bot, "house": bot, "score": 0, "verdict": "ok"} for bot in game.words.front_bots
    ]
    trial = RecordedTrial.parse({"trial": 0, "seats": seats})
    rules = {"steps": min(game.rules({}).steps, SAMPLE_STEPS)}
    replay = Replay(
        game=game.name, rules_version=game.rules_version, rules=rules, seed=1, trials=[trial]
    )
    return animation_of(replay, trial) | {"ending": None}  # it loops, and its scores are not kept
