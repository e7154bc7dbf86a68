"""What the viewer shows: sensors and actions, which hold no secret, and how a match ended."""

from array import array
from base64 import b64encode
from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any, NamedTuple, TypedDict

from simplerace_games.game import Batch, Game, RowAndObjects, Rows, counted
from simplerace_games.shapes import bounds, kind_of, picture, values_of

Animation = dict[str, Any]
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
        "shapes": [(kind_of(each), *map(_rounded, values_of(each))) for each in shapes],
        "scores": _scores(batch),
    }


def _rounded(value: Any) -> Any:
    if isinstance(value, str):
        return value
    return tuple(map(_rounded, value)) if isinstance(value, Iterable) else float(f"{value:.5g}")


def _short(value: float) -> float:
    return int(value) if value.is_integer() else round(value, 3)


def _packed(rows: Rows) -> str:
    """A row for each seat of each frame, as little-endian float32 in base64."""
    return b64encode(array("f", rows.tolist())).decode()


class Camera:
    """Makes an animation of one trial, which it sees at the start and after every step.

    Frames are packed, since JSON numbers would cost twenty times as much as playing them.
    """

    def __init__(self, game: Game, rules: Any) -> None:
        self._game, self._rules = game, rules
        self._stride = ceil(rules.steps / MOST_FRAMES)
        self._sensors, self._actions = array("d"), array("d")
        self._objects: list[Any] = []
        self._pictures: list[Animation] = []
        self._shapes: dict[object, int] = {}  # most are in many frames, so pictures hold numbers
        self.step = -1

    def see(self, batch: Batch) -> None:
        self._batch = batch
        self.step += 1
        if self.step and (self.step - 1) % self._stride == 0:  # the answers to the last frame
            self._keep_actions()
        if self.step % self._stride == 0:
            self._keep_sensors()

    def _keep_sensors(self) -> None:
        for row in self._batch.sensors:
            self._sensors.extend(row)
        if isinstance(seen := self._batch.sensors[0], RowAndObjects):
            self._objects.append(seen.objects)
        if not self._game.script:
            drawn, shapes = picture_of(self._batch), self._shapes
            numbers = [shapes.setdefault(each, len(shapes)) for each in drawn["shapes"]]
            self._pictures.append(drawn | {"shapes": numbers})

    def _keep_actions(self) -> None:
        for row in self._batch.actions:
            self._actions.extend(row)

    def finish(self, sides: Sequence[Side], trial: int) -> Animation:
        """Make the animation of the steps so far. The camera can go on afterwards."""
        kept: list[Any] = [self._sensors, self._actions, self._objects, self._pictures]
        lengths = [*map(len, kept)]
        if self.step % self._stride:
            self._keep_sensors()
        self._keep_actions()
        frames = {
            "sensors": _packed(self._sensors),
            "actions": _packed(self._actions),
            "objects": [*self._objects],
            "pictures": [*self._pictures],
            "shapes": list(self._shapes),
            "last_step": self.step,
        }
        for frames_of_a_kind, length in zip(kept, lengths, strict=True):
            del frames_of_a_kind[length:]
        ending = trial_ending(self._game, self._batch, sides)
        played = {"frames": frames, "stride": self._stride, "ending": ending}
        return describe(self._game, self._rules, [side.name for side in sides], trial) | played
