"""Playing a weights file: as a bot, or straight on a batch's buffers."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy

from simplerace import Trial
from simplerace._bots import PlaysAllLanes
from simplerace_bots import builtin
from simplerace_bots.builtin import shipped_path
from simplerace_bots.method import check_fit, find_method
from simplerace_bots.policy import Array, aligned_zeros, drive, rule_values
from simplerace_bots.weights import MAX_BYTES, Weights, read_weights
from simplerace_games.game import Game
from simplerace_protocol.errors import UserError


def trained_bot(bot: str | PathLike[str], game: Game) -> "WeightsBot":
    """Read the weights of a built-in bot, or of a file."""
    names = builtin.descriptions(game.name)
    path = shipped_path(bot) if isinstance(bot, str) and bot in names else Path(bot)
    if not path.is_file():
        if bot in names:
            raise UserError(
                "program_only", f"{bot} plays only as a program", f"use `simplerace score {bot}`"
            )
        raise UserError(
            "no_such_bot",
            f"{str(bot)!r:.80} is no weights file or built-in bot",
            f"choose from {', '.join(names)}",
        )
    try:
        with path.open("rb") as stream:
            file = read_weights(stream.read(MAX_BYTES))
        check_fit(file, game.name)
    except UserError as error:
        raise error.within(f"in {bot}") from None
    return WeightsBot(file)


class WeightsPlayer:
    """Plays weights on a batch. It holds only names and numbers, so it can be pickled."""

    def __init__(self, file: Weights, rules: Any, lanes: int) -> None:
        self._method, self._weights = file.method, aligned_zeros(1, len(file.weights))
        self._weights[0] = file.weights
        self._rules = rule_values(rules)
        self._memory = aligned_zeros(lanes, find_method(file.method).policy.memory)

    def act(self, sensors: Any, actions: Any) -> None:
        """Reads one flat buffer, and writes the other."""
        buffers = numpy.frombuffer(sensors), numpy.frombuffer(actions)
        drive(find_method(self._method).policy)(self._rules, *buffers, self._weights, self._memory)

    def restart(self, lane: int) -> None:
        self._memory[lane] = 0


@dataclass(frozen=True)
class WeightsBot:
    file: Weights

    def as_player(self, rules: Any, lanes: int) -> WeightsPlayer:
        return WeightsPlayer(self.file, rules, lanes)

    def as_bot(self) -> type:
        """Make a bot for `run`, and compile it before any clock starts."""
        game = find_method(self.file.method).policy.game
        as_player = self.as_player

        class Bot(PlaysAllLanes):
            def start(self, trial: Trial) -> None:
                self.rules = game.rules(trial.rules)
                self.player: WeightsPlayer | None = None

            def act(self, s: Any) -> Array:
                sensors = numpy.ascontiguousarray(numpy.stack(s, axis=1))
                self.player = self.player or as_player(self.rules, len(sensors))
                actions = numpy.empty((len(sensors), len(game.actions)))
                self.player.act(sensors, actions)
                return actions.T

        warm = Bot()
        warm.start(Trial(0, 0, {}))
        warm.act(numpy.ones((len(game.sensors), 1)))
        return Bot
