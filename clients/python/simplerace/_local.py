"""A score by the server's own match loop, with the bot in this process."""

from collections.abc import Coroutine
from contextvars import copy_context
from dataclasses import replace
from os import PathLike
from typing import Any, TypeVar

from simplerace._bots import LaneBots, kind_of
from simplerace._connection import SimpleraceError
from simplerace_games import find_game
from simplerace_games.game import Game, Rows
from simplerace_protocol import MAX_LANES, Fault
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Play, to_wire
from simplerace_server.clock import Clock
from simplerace_server.play.frames import frames_of
from simplerace_server.play.match import Match, Player, play
from simplerace_server.play.practice import plan, welcome
from simplerace_server.play.scoring import summarise

Result = TypeVar("Result")


class LocalBot(Player):
    """The SDK's bots, given the messages that a connection would bring them."""

    def __init__(self, bots: LaneBots, match: Match) -> None:
        super().__init__("bot")
        self._bots, self._match, self._frames = bots, match, frames_of(match.game.name)

    def start(self, trials: range, seat: int, sensors: Rows, actions: Rows) -> None:
        self._count, self._sensors, self._actions = len(trials), sensors, actions
        public = self._match.game.public_rules(self._match.rules)
        self._bots.start({"trial": trials[0], "lanes": len(trials), "seat": seat, **public})

    def ask(self, step: int) -> None:
        reply = self._bots.answer(self._frames.frame(step, step, self._sensors))
        try:
            self._actions[:] = self._frames.actions(reply, self._count)
        except Fault as fault:
            raise SimpleraceError(fault.code, fault.message) from None


def score(
    bot: Any, arrays: bool, game_name: str, request: dict[str, Any], lanes: int
) -> dict[str, Any]:
    if not 1 <= lanes <= MAX_LANES:
        raise UserError("bad_option", f"lanes was {lanes}", f"use 1 to {MAX_LANES}")
    game = find_game(game_name)
    planned = plan(game, Play.parse(request), ["bot"])
    match = replace(planned.match, max_lanes=lanes)
    house = [Player(name, house=name) for name in planned.house]
    player = _player_of(bot, arrays, game, match)
    game.compile(match.steps)
    # In a context of its own, so that `simulate` forgets the changed rules afterwards.
    results = copy_context().run(_finish, play(match, [player, *house], Clock()))
    return to_wire(summarise(match, results[0], standard=planned.standard))


def _player_of(bot: Any, arrays: bool, game: Game, match: Match) -> Player:
    if isinstance(bot, str) and bot in game.house_bots:
        return Player(bot, house=bot)
    if isinstance(bot, str | PathLike):
        bot = game.trained_bot(bot).as_bot()
    return LocalBot(kind_of(bot, arrays)(bot, to_wire(welcome(game))), match)


def _finish(match: Coroutine[Any, Any, Result]) -> Result:
    """Run a match with no event loop, as local players never wait. It works in a notebook."""
    try:
        while True:
            match.send(None)
    except StopIteration as ended:
        return ended.value  # type: ignore[no-any-return]
