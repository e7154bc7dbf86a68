"""A game's sensors and actions in the form that a learner uses. It needs only numpy."""

import math
from typing import Any

import numpy
from numpy.typing import NDArray

from simplerace_games.game import Game, Rows, counted
from simplerace_games.learning import for_each_lane, learning_of
from simplerace_protocol.errors import UserError

Array = NDArray[Any]
_LOWEST, _HIGHEST = numpy.float32(-1), numpy.float32(1)  # of an observation


class Encoding:
    """Version 1 has the game's own units. In version 2, observations and float actions are ±1."""

    def __init__(self, game: Game, version: int) -> None:
        if version not in (1, 2):
            raise UserError(
                "bad_option",
                f"there is no version {version!r:.40} of the environment",
                "use 1 or 2",
            )
        if game.object_type and version == 1:
            raise UserError(
                "bad_option",
                f"{game.name} has a list of objects, which is no fixed observation",
                "use version=2",
            )
        self.game, self.version = game, version
        actions = [each for each in game.actions.values() if each.for_learners]
        self.low, self.high = numpy.array([(each.low, each.high) for each in actions], float).T
        self._is_whole = numpy.array([each.kind != "number" for each in actions])
        # The number of values of each action, if all are whole.
        self.choices = [int(n) for n in self.high - self.low + 1] if self._is_whole.all() else []

    def observe(self, sensors: Rows) -> Array:
        lanes = len(sensors) // len(self.game.sensors)
        if self.version == 1:
            return numpy.frombuffer(sensors).reshape(lanes, -1).astype(numpy.float32)
        rows = for_each_lane(learning_of(self.game).observe, self.game, sensors, numpy.float32)
        return rows.clip(_LOWEST, _HIGHEST, out=rows)

    def looks_flat(self, chosen: Any, lanes: int) -> bool:
        """Whether there is one number for each lane, which stands for all its actions."""
        return len(self.choices) > 1 and not _is_pair(chosen) and numpy.size(chosen) == lanes

    def write(self, chosen: Any, actions: Rows, *, is_flat: bool = False) -> None:
        """Puts a learner's choices for all lanes into a seat's buffer."""
        table = numpy.frombuffer(actions).reshape(-1, len(self.game.actions))[:, : len(self.low)]
        lanes, width = len(table), 1 if is_flat else len(self.low)
        if _is_pair(chosen):
            raise UserError(
                "bad_action", "give the actions alone, such as model.predict(observations)[0]"
            )
        chosen = numpy.asarray(chosen)
        if chosen.size != lanes * width:
            raise UserError(
                "bad_action", f"give {counted(width, 'action')} for each of {lanes} lanes"
            )
        if is_flat:
            rest = chosen.ravel()
            for column in range(len(self.choices) - 1, 0, -1):
                rest, table[:, column] = numpy.divmod(rest, self.choices[column])
            table[:, 0] = rest
        else:
            table[:] = chosen.reshape(table.shape)
        if self.choices:
            for column, lowest in enumerate(self.low):  # learners count choices from 0
                table[:, column] += lowest
        else:
            if self.version == 1:
                table *= 1 - 1e-7  # float32's 0.2 is above float64's
            else:
                spread = self.low + (table + 1) / 2 * (self.high - self.low)
                table[:] = spread.clip(self.low, self.high)
            table[:, self._is_whole] = table[:, self._is_whole].round()
        try:
            self.game.check_actions(actions)
        except UserError:
            raise UserError(
                "bad_action", f"an action is outside {self._allowed(is_flat)}"
            ) from None

    def _allowed(self, is_flat: bool) -> str:
        if is_flat:
            return f"Discrete({math.prod(self.choices)})"
        if self.choices:
            return f"MultiDiscrete({numpy.array(self.choices)})"
        return f"Box({self.low}, {self.high})" if self.version == 1 else "Box(-1, 1)"


def _is_pair(chosen: Any) -> bool:
    """Say whether it is the actions and None, as Stable-Baselines3's `predict` returns."""
    return type(chosen) is tuple and len(chosen) == 2 and chosen[1] is None
