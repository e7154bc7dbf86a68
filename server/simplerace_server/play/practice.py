"""From a `play` request to a match, and from that match to each bot's `done`."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from importlib.metadata import version
from itertools import groupby
from typing import Any, NamedTuple

from simplerace_games.game import Game, counted
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Done, Play, Welcome
from simplerace_protocol.records import TrialResult
from simplerace_server.clock import Clock
from simplerace_server.connection import Connection
from simplerace_server.play.blocks import pairing_blocks, rotating_blocks, score_blocks
from simplerace_server.play.budget import Cap
from simplerace_server.play.lockstep import LockstepBot
from simplerace_server.play.match import Block, Match, Player, Watcher, play
from simplerace_server.play.remote import RealtimeBot, Remote
from simplerace_server.play.scoring import summarise

VERSION = version("simplerace")
MAX_STEPS = 30_000_000  # trials × steps
MAX_REALTIME_HOURS = 2


class Plan(NamedTuple):
    match: Match
    house: list[str]  # the players after the connected ones
    standard: bool
    recorded: Sequence[Callable[[], Player]] = ()  # each makes a player of a replay; they come last

    def opponents(self) -> list[Player]:
        """New players for the seats that the user's bots do not take."""
        house = [Player(name, house=name) for name in self.house]
        return house + [make() for make in self.recorded]


class BotResult(NamedTuple):
    """What one bot was told."""

    done: Done
    trials: list[TrialResult]
    ms_a_step: float | None = None


def welcome(game: Game) -> Welcome:
    return Welcome(
        server=VERSION, game=game.name, sensors=list(game.sensors), actions=list(game.actions)
    )


def plan(game: Game, request: Play, names: Sequence[str]) -> Plan:
    """Turn a request into a match, or refuse it if it does not fit the game or the limits."""
    usual_rules = game.rules({})
    nulls = {key for key in usual_rules._fields if request.rules.get(key) is None}
    rules = game.rules({key: value for key, value in request.rules.items() if key not in nulls})
    usual_trials = game.standard_trials if request.mode == "score" else 1
    trials = request.trials or usual_trials
    house: list[str] = []
    if request.mode == "score":
        blocks, house = score_blocks(game, trials)
    else:
        trials = request.trials or max(request.trial or [0]) + 1
        game.check_house_bot(request.opponent)
        house = [request.opponent] if request.opponent else []
        lineup = (0, 1) if house else (0,)
        if len(names) + len(house) + bool(request.room and len(names) == 1) > game.seats:
            raise UserError(
                "too_many_bots",
                f"{game.name} has room for at most {counted(game.seats, 'bot')}",
                "race fewer bots",
            )
        blocks = [Block(range(trials), lineup)]
        if len(names) > 1:
            blocks = (
                pairing_blocks(trials, names)
                if len(names) == 2
                else rotating_blocks(trials, len(names))
            )
    seed = secrets.randbits(128) if request.seed is None else request.seed
    standard = rules == usual_rules and trials == usual_trials and request.trial is None
    return Plan(match_of(game, rules, seed, blocks, request), house, standard)


def match_of(game: Game, rules: Any, seed: int, blocks: list[Block], request: Play) -> Match:
    """Make a match with the request's clock, of those of the trials that it chooses."""
    if request.trial:
        blocks = _only(request.trial, blocks)
    realtime = request.clock == "realtime"
    match = Match(game, rules, seed, blocks, Cap(request.step_ms, request.reserve_ms), realtime)
    most = MAX_REALTIME_HOURS * 3600 * game.steps_per_second if realtime else MAX_STEPS
    if match.steps > most:
        raise UserError(
            "too_many_steps",
            f"these trials have {match.steps:,} steps in all, which is over the limit of {most:,}",
            "ask for fewer or shorter trials",
        )
    return match


def _only(chosen: Sequence[int], blocks: list[Block]) -> list[Block]:
    for trial in chosen:
        if not any(trial in block.trials for block in blocks):
            raise UserError(
                "no_such_trial",
                f"there is no trial {trial}",
                f"use 0 to {blocks[-1].trials.stop - 1}, or ask for more trials",
            )
    return [
        block._replace(trials=trials)
        for block in blocks
        for trials in consecutive([trial for trial in chosen if trial in block.trials])
    ]


def consecutive(trials: Sequence[int]) -> list[range]:
    """Join rising indexes into as few ranges as hold them."""
    groups = groupby(enumerate(trials), lambda numbered: numbered[1] - numbered[0])
    runs = ([trial for _, trial in group] for _, group in groups)
    return [range(run[0], run[-1] + 1) for run in runs]


async def run(
    planned: Plan,
    entrants: Sequence[Connection | str],
    watchers: Sequence[Watcher] = (),
) -> list[BotResult]:
    """Play the match, then send each bot its `done` and end its connection.

    An entrant is a connection, or the name of a house bot, which the game itself drives.
    """
    match = planned.match
    bot_type = RealtimeBot if match.realtime else LockstepBot
    bots = [
        Player(each, house=each) if isinstance(each, str) else bot_type(each, match)
        for each in entrants
    ]
    players = [*bots, *planned.opponents()]
    clock = next((each.clock for each in entrants if not isinstance(each, str)), None) or Clock()
    # In a task of its own, so that no step has to resume all its callers.
    results = await asyncio.create_task(play(match, players, clock, watchers))
    outcomes = []
    for bot, trials in zip(bots, results, strict=False):
        done = summarise(match, trials, standard=planned.standard)
        if isinstance(bot, Remote):
            bot.connection.send_model(done)
            bot.connection.finish()
        speed = bot.ms_a_step if isinstance(bot, LockstepBot) else None
        outcomes.append(BotResult(done, trials, speed))
    return outcomes
