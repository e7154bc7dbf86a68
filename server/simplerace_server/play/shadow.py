"""A bot shadows one side of a replay: it gets that side's sensors, and its actions move nothing."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

from simplerace_games import find_game
from simplerace_games.game import Rows
from simplerace_protocol.errors import UserError
from simplerace_protocol.records import TrialResult
from simplerace_server.play.budget import Cap
from simplerace_server.play.match import Block, Match, Player, Watcher
from simplerace_server.play.replay import (
    RecordedTrial,
    Replay,
    Seat,
    batches,
    packed_notes,
    recorded_actions,
)


class Difference(NamedTuple):
    step: int
    recorded: Sequence[float]
    chosen: Sequence[float]


@dataclass
class ShadowedTrial:
    recorded: RecordedTrial
    seat: int
    difference: Difference | None = None  # the first
    failed_from: int | None = None  # if the side had failed, the step after its last action
    notes: bytes | None = None

    @property
    def side(self) -> Seat:
        return self.recorded.seats[self.seat]

    def with_new_notes(self) -> RecordedTrial:
        seats = list(self.recorded.seats)
        seats[self.seat] = self.side.model_copy(update={"notes": self.notes})
        return self.recorded.model_copy(update={"seats": seats})


class Shadow(Watcher):
    """Makes the match that the bot plays, as its first player, and watches it."""

    def __init__(self, replay: Replay, seats: Sequence[int]) -> None:
        self._replay, self._game = replay, find_game(replay.game)
        self._seats = {each.trial: seat for each, seat in zip(replay.trials, seats, strict=True)}
        self._recorded = {each.trial: each for each in replay.trials}
        self.finished: list[ShadowedTrial] = []
        self._playing: list[ShadowedTrial] = []
        for trial, seat in zip(replay.trials, seats, strict=True):
            if house := trial.seats[seat].house:
                raise UserError(
                    "no_such_side",
                    f"{house} is a house bot, whose actions are not recorded",
                    "choose another side",
                )

    def match(self, cap: Cap, max_lanes: int, noted: Container[int]) -> Match:
        blocks = []
        for alike in batches(self._replay.trials, len(self._replay.trials)):
            for seat, group in groupby(alike, lambda each: self._seats[each.trial]):
                trials = list(group)
                lineup = list(range(1, len(trials[0].seats)))
                lineup.insert(seat, 0)
                blocks.append(Block(range(trials[0].trial, trials[-1].trial + 1), tuple(lineup)))
        game = replace(self._game, batch=self._batch, kernels=())
        rules = game.rules(self._replay.rules)
        return Match(game, rules, self._replay.seed, blocks, cap, max_lanes=max_lanes, noted=noted)

    def other_players(self) -> list[Player]:
        """Fill the other seats. Like house bots, they are driven by the batch."""
        return [Player("recorded", "recorded") for _ in range(self._game.seats - 1)]

    def _batch(self, rules: Any, seed: int, trials: Sequence[int], house: object) -> "_Batch":
        self._playing = [ShadowedTrial(self._recorded[each], self._seats[each]) for each in trials]
        return _Batch(self._replay, self._playing, lambda: self._bot.verdict == "ok")

    def started(self, match: Match, trials: range, seated: list[Player], batch: object) -> None:
        self._bot = seated[self._seats[trials[0]]]

    def ended(self, results: list[list[TrialResult]]) -> None:
        self.finished += self.unfinished()
        self._playing = []

    def unfinished(self) -> list[ShadowedTrial]:
        """The trials that are being played, with their notes so far."""
        for lane, trial in enumerate(self._playing):
            trial.notes = packed_notes(self._bot.notes.of_lane.get(lane))
        return self._playing


class _Batch:
    """Plays the recording, and beside it the same trials with the bot's actions.

    The two are alike until the bot first differs. So comparing their actions after a step allows
    for the game's rounding, and for lanes that have ended.
    """

    def __init__(
        self, replay: Replay, lanes: Sequence[ShadowedTrial], is_alive: Callable[[], bool]
    ) -> None:
        game, trials = find_game(replay.game), [each.recorded for each in lanes]
        numbers = range(trials[0].trial, trials[-1].trial + 1)
        rules, house = game.rules(replay.rules), [seat.house for seat in trials[0].seats]
        self._real = game.batch(rules, replay.seed, numbers, house)
        self._changed = game.batch(rules, replay.seed, numbers, house)
        self._recordings = recorded_actions(replay, trials)
        self.sensors = self._real.sensors
        self.actions = [each[:] for each in self._real.actions]
        self._lanes, self._seat, self._is_alive = lanes, lanes[0].seat, is_alive
        self._width, self._step = len(game.actions), 0
        self._alike = set(range(len(lanes)))
        self._late: dict[int, list[int]] = {}  # the lanes at each step
        self._failed: dict[int, set[int]] = {}
        for lane, trial in enumerate(lanes):
            for step in trial.side.late_steps or ():
                self._late.setdefault(step, []).append(lane)
            if trial.side.verdict != "ok":
                trial.failed_from = self._steps_acted(lane)
                self._failed.setdefault(trial.failed_from, set()).add(lane)

    def _steps_acted(self, lane: int) -> int:
        recording, size = self._recordings[self._seat], len(self.actions[0])
        steps = range(len(recording) // size, 0, -1)
        acted = (n for n in steps if any(recording[self._row((n - 1) * len(self._lanes) + lane)]))
        return next(acted, 0)

    def _row(self, number: int) -> slice:
        return slice(number * self._width, (number + 1) * self._width)

    def step(self) -> bool:
        size = len(self.actions[0])
        for seat, recording in self._recordings.items():
            now = recording[self._step * size : (self._step + 1) * size]
            self._real.actions[seat][:] = self._changed.actions[seat][:] = now
        playing = self._real.step()
        self._alike -= self._failed.get(self._step, set())
        if self._alike and self._is_alive():
            self._compare(self._real.actions[self._seat], self._changed.actions[self._seat])
        self._step += 1
        return playing

    def _compare(self, recorded: Rows, chosen: Rows) -> None:
        chosen[:] = self.actions[self._seat]
        for row in map(self._row, self._late.get(self._step, ())):
            chosen[row] = recorded[row]
        self._changed.step()
        for lane in [] if chosen == recorded else list(self._alike):
            row = self._row(lane)
            if chosen[row] != recorded[row]:
                self._lanes[lane].difference = Difference(self._step, recorded[row], chosen[row])
                self._alike.remove(lane)

    def scores(self, seat: int) -> Sequence[float]:
        return self._real.scores(seat)
