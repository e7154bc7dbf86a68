"""What the learning environments share: a game's batches as numpy arrays, and its spaces."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import numpy
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from simplerace_errors import UserError
from simplerace_games import find_game
from simplerace_games.game import Staggered, column

Array = NDArray[Any]


class Episodes:
    """After a seed, they are that seed's trials in order, as on a server."""

    def __init__(
        self, game: str, rules: Mapping[str, object] | None, house: Sequence[str | None], lanes: int
    ) -> None:
        self._game, self._house, self._lanes = find_game(game), house, lanes
        if self._game.object_type:
            raise UserError(f"{game} has no environment: a list of objects is no fixed observation")
        self._rules = self._game.rules(rules or {})
        self._game.check_house_bot(house[-1])
        self._game.compile()
        self._seed, self._next_trial = secrets.randbits(128), 0
        self.is_playing = False
        self._actions = actions = [c for c in self._game.actions.values() if c.for_learners]
        self._is_discrete = all(each.kind != "number" for each in actions)
        self._is_whole = [each.kind == "whole" for each in actions]
        self._lowest = numpy.array([each.low for each in actions])

    def observation_space(self) -> spaces.Box:
        low, high = numpy.array([(c.low, c.high) for c in self._game.sensors.values()], "f").T
        return spaces.Box(low, high)

    def action_space(self) -> spaces.Space[Array]:
        low, high = numpy.array([(c.low, c.high) for c in self._actions], "f").T
        return spaces.MultiDiscrete(high - low + 1) if self._is_discrete else spaces.Box(low, high)

    def begin(self, seed: int | None) -> None:
        if seed is not None:
            self._seed, self._next_trial = seed, 0
        trials = range(self._next_trial, self._next_trial + self._lanes)
        self._next_trial, self.is_playing = trials.stop, True
        self._batch = self._game.batch(self._rules, self._seed, trials, self._house)
        self._steps = numpy.zeros(self._lanes, int)
        self._scores = [numpy.zeros(self._lanes) for house in self._house if not house]

    def restart(self, lanes: Array) -> None:
        """Begin the next trials on these lanes, which have ended."""
        if not isinstance(self._batch, Staggered):  # they all end together
            self.begin(None)
            return
        for lane in lanes.tolist():
            self._batch.restart(lane, self._next_trial)
            self._scores[0][lane] = 0
            self._next_trial += 1
        self._steps[lanes], self.is_playing = 0, True

    def ends(self, seat: int) -> tuple[Array, Array]:
        """For each lane, whether the game ended its trial, and whether the time did."""
        is_out_of_time = self._steps >= self._rules.steps
        if "playing" not in self._game.sensors:
            return numpy.zeros(self._lanes, bool), is_out_of_time
        playing = column(self._batch.sensors[seat], self._game.sensor_type, "playing")
        is_over = numpy.frombuffer(playing) == 0
        return is_over & ~is_out_of_time, is_out_of_time

    def observe(self, seat: int) -> Array:
        rows = numpy.frombuffer(self._batch.sensors[seat])
        return rows.reshape(self._lanes, -1).astype(numpy.float32)

    def step(self, actions: Sequence[Any]) -> list[Array]:
        """Takes each learner's actions, and returns by how much each one's scores got better."""
        if not self.is_playing:
            raise ResetNeeded("no episode is under way; call reset")
        for rows, chosen in zip(self._batch.actions, actions, strict=False):
            table = numpy.frombuffer(rows).reshape(self._lanes, -1)[:, : len(self._actions)]
            if numpy.size(chosen) != table.size:
                raise UserError(f"give {table.shape[1]} actions for each of {self._lanes} lanes")
            table[:] = numpy.reshape(chosen, table.shape)
            if self._is_discrete:
                table += self._lowest  # learners count choices from 0
            else:
                table *= 1 - 1e-7  # float32's 0.2 is above float64's
                table[:, self._is_whole] = table[:, self._is_whole].round()
            try:
                self._game.check_actions(rows)
            except UserError:
                raise UserError(f"an action is outside {self.action_space()}") from None
        self.is_playing = self._batch.step()
        self._steps += 1
        before = self._scores
        self._scores = [numpy.array(self._batch.scores(seat), float) for seat in range(len(before))]
        sign = 1 if self._game.higher_wins else -1
        return [sign * (now - then) for now, then in zip(self._scores, before, strict=True)]
