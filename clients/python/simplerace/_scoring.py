"""A score by the server's own match loop, with the bot in this process."""

from contextvars import copy_context
from dataclasses import replace
from os import PathLike
from typing import Any

from simplerace._bots import kind_of
from simplerace._local import LocalBot, finish
from simplerace_games import find_game
from simplerace_games.game import Game
from simplerace_protocol import MAX_LANES
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Play, to_wire
from simplerace_server.clock import Clock
from simplerace_server.play.match import Match, Player, play
from simplerace_server.play.practice import plan, welcome
from simplerace_server.play.scoring import summarise


def score(
    bot: Any, arrays: bool, game_name: str, request: dict[str, Any], lanes: int
) -> dict[str, Any]:
    if not 1 <= lanes <= MAX_LANES:
        raise UserError("bad_option", f"lanes was {lanes}", f"use 1 to {MAX_LANES}")
    game = find_game(game_name)
    planned = plan(game, Play.parse(request), ["bot"])
    match = replace(planned.match, max_lanes=lanes)
    player = _player_of(bot, arrays, game, match)
    game.compile(match.steps)
    # In a context of its own, so that `simulate` forgets the changed rules afterwards.
    results = copy_context().run(finish, play(match, [player, *planned.opponents()], Clock()))
    return to_wire(summarise(match, results[0], standard=planned.standard))


def _player_of(bot: Any, arrays: bool, game: Game, match: Match) -> Player:
    if isinstance(bot, str) and bot in game.house_bots:
        return Player(bot, house=bot)
    if isinstance(bot, str | PathLike):
        bot = game.trained_bot(bot).as_bot()
    return LocalBot(kind_of(bot, arrays)(bot, to_wire(welcome(game))), match)
