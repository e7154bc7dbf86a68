"""Recorded sensors, which every bot is shown alike. Its actions are noted, and move nothing.

Two bots that drive for themselves part ways at their first difference, however small. Here a small
change to a bot changes only a few of its answers.
"""

import json
import random
from array import array
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from simplerace_games import find_game
from simplerace_games.game import Game, RowAndObjects, Rows, zero_rows
from simplerace_league.records import ANSWERS_CAP_FACTOR, RunSettings
from simplerace_server.play.match import Block

MAX_LATE_SHARE = 0.02
STEPS = 6000
STEPS_OF_A_SLOW_GAME = 1500  # one whose bots may think for more than 1 ms
HELD_STEPS = (3, 25)  # of a random action


class RecordedTrial(NamedTuple):
    """The start of one trial."""

    rows: list[Rows]  # the sensors before each step
    last_row: Rows  # shown while the other lanes of a batch go on


class Recording(NamedTuple):
    # By trial. The last repeats the first, to show whether a bot is random.
    clips: list[RecordedTrial]
    blocks: list[Block]

    @property
    def repeated_steps(self) -> int:
        return len(self.clips[0].rows)


def recording_of(game: Game, settings: RunSettings, seed: int) -> Recording:
    return _recording_of(game.name, json.dumps(settings.rules), seed)


@lru_cache(maxsize=2)
def _recording_of(name: str, rules: str, seed: int) -> Recording:
    game = find_game(name)
    return record(game, game.rules(json.loads(rules)), seed)


def why_left_out(problem: str | None, late_steps: int, answers: Sequence[bytes]) -> str | None:
    """Why a bot's answers cannot be compared."""
    if problem or not answers:
        return f"it failed: {problem}"
    if late_steps > MAX_LATE_SHARE * len(answers[0]):
        return f"it was too often late, even with {ANSWERS_CAP_FACTOR} times the cap"
    return None


def record(game: Game, rules: Any, seed: int) -> Recording:
    """Record each house bot in each condition, and a driver that acts at random."""
    drivers = [*reversed(list(game.house_bots)), None]
    steps = (STEPS if game.cap_ms <= 1 else STEPS_OF_A_SLOW_GAME) // len(game.conditions)
    length = steps // len(drivers)
    clips: list[RecordedTrial] = []
    blocks = []
    for opponent in game.conditions.values():
        first, left = len(clips), length * len(drivers)
        while left > 0 and len(clips) - first < 10 * len(drivers):
            for driver in drivers:
                seats: list[str | None] = [driver, opponent] if opponent else [driver]
                clips.append(_drive(game, rules, seed, len(clips), seats, length))
                left -= len(clips[-1].rows)
        blocks.append(Block(range(first, len(clips)), (0,)))
    return Recording([*clips, clips[0]], [*blocks, Block(range(len(clips), len(clips) + 1), (0,))])


def _drive(
    game: Game, rules: Any, seed: int, trial: int, seats: list[str | None], length: int
) -> RecordedTrial:
    batch, chance = game.batch(rules, seed, [trial], seats), random.Random(seed + trial)
    rows: list[Rows] = []
    change_at, playing = 0, True
    while playing and len(rows) < length:
        if seats[0] is None and len(rows) == change_at:
            batch.actions[0][:] = _random_action(game, chance)
            change_at += chance.randint(*HELD_STEPS)
        rows.append(_copied(batch.sensors[0]))
        playing = batch.step()
    return RecordedTrial(rows, _copied(batch.sensors[0]))


def _random_action(game: Game, chance: random.Random) -> Rows:
    row = zero_rows(1, game.action_type)
    for at, column in enumerate(game.actions.values()):
        if column.for_learners and column.kind == "number":
            row[at] = chance.uniform(column.low, column.high)
        elif column.for_learners:
            row[at] = chance.randint(int(column.low), int(column.high))
    return row


def _copied(row: Rows) -> Rows:
    copied = copy(row)
    if isinstance(copied, RowAndObjects):
        copied.objects = list(copied.objects)
    return copied


class Playback:
    """Shows a bot the recording through `game` in place of the real one, and notes its actions."""

    def __init__(self, game: Game, recording: Recording) -> None:
        self.game = replace(game, batch=self._batch)
        self._clips = recording.clips
        self._actions = [array("d") for _ in recording.clips]

    def answers(self) -> list[bytes]:
        """For each of the game's actions, its value at every step, from 0 to 255 over its range."""
        actions = array("d", b"".join(each.tobytes() for each in self._actions))
        columns = self.game.actions.values()
        return [
            bytes(
                int(255 * (value - column.low) / (column.high - column.low) + 0.25)
                for value in actions[at :: len(columns)]
            )
            for at, column in enumerate(columns)
        ]

    def _batch(self, rules: Any, seed: int, trials: Sequence[int], house: object) -> "_Batch":
        for trial in trials:  # it may have been begun in a batch that was dropped
            del self._actions[trial][:]
        return _Batch(self.game, [(self._clips[each], self._actions[each]) for each in trials])


class _Batch:
    def __init__(self, game: Game, lanes: list[tuple[RecordedTrial, Rows]]) -> None:
        self._lanes, self._width, self._step = lanes, len(game.actions), 0
        self.sensors: list[Rows] = [RowAndObjects("d") if game.object_type else array("d")]
        self.actions = [zero_rows(len(lanes), game.action_type)]
        self._show()

    def step(self) -> bool:
        for lane, (clip, noted) in enumerate(self._lanes):
            if self._step < len(clip.rows):
                noted.extend(self.actions[0][lane * self._width : (lane + 1) * self._width])
        self._step += 1
        self._show()
        return any(self._step < len(clip.rows) for clip, _ in self._lanes)

    def scores(self, seat: int) -> Sequence[float]:
        return [0.0] * len(self._lanes)

    def _show(self) -> None:
        shown = self.sensors[0]
        del shown[:]
        for clip, _ in self._lanes:
            row = clip.rows[self._step] if self._step < len(clip.rows) else clip.last_row
            shown.extend(row)
            if isinstance(shown, RowAndObjects) and isinstance(row, RowAndObjects):
                shown.objects = row.objects
