"""Who sits in an environment's second seat."""

from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

from simplerace._encoding import Encoding
from simplerace_games.game import Game, Rows
from simplerace_protocol.errors import UserError

if TYPE_CHECKING:
    from simplerace_bots.playing import WeightsPlayer
    from simplerace_bots.weights import Weights

MIX = "mix"

Opponent: TypeAlias = str | PathLike[str] | Callable[[Any], Any] | None
Found: TypeAlias = "str | Weights | Callable[[Any], Any] | None"  # a str is a house bot


def find_opponents(game: Game, opponent: Opponent) -> list[Found]:
    """Find the opponents among which the episodes take turns."""
    if not opponent:
        return [None]
    if opponent == MIX and MIX not in game.house_bots:
        return list(game.conditions.values())
    if game.seats == 1:
        raise UserError("bad_opponent", f"{game.name} has one seat", "leave out the opponent")
    if isinstance(opponent, type):
        raise UserError(
            "bad_opponent", "an opponent is a function from observations to actions, not a class"
        )
    if callable(opponent) or (isinstance(opponent, str) and opponent in game.house_bots):
        return [opponent]
    from simplerace_bots.playing import find_weights

    return [find_weights(opponent, game)]


def player_of(
    opponent: Found, encoding: Encoding, rules: Any, lanes: int, *, is_vector: bool
) -> "WeightsPlayer | FunctionPlayer | None":
    """Make the second seat's player, or None if the batch plays that seat, or nobody does."""
    if opponent is None or isinstance(opponent, str):
        return None
    if callable(opponent):
        return FunctionPlayer(opponent, encoding, is_vector)
    from simplerace_bots.playing import WeightsPlayer

    return WeightsPlayer(opponent, rules, lanes)


class FunctionPlayer:
    """A function as an opponent, which sees and acts just as the learner does."""

    def __init__(self, function: Callable[[Any], Any], encoding: Encoding, is_vector: bool) -> None:
        self._function, self._encoding, self._is_vector = function, encoding, is_vector

    def act(self, sensors: Rows, actions: Rows) -> None:
        seen = self._encoding.observe(sensors)
        chosen = self._function(seen if self._is_vector else seen[0])
        self._encoding.write(chosen, actions, is_flat=self._encoding.looks_flat(chosen, len(seen)))

    def restart(self, lane: int) -> None:
        """Do nothing, as a function keeps nothing for a trial."""
