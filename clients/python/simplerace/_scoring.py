"""A score or a race by the server's own match loop, with the bots in this process."""

from collections.abc import Sequence
from contextvars import copy_context
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from simplerace._bots import kind_of
from simplerace._local import LocalBot, finish
from simplerace._notebook import NotebookReplay
from simplerace_games import find_game
from simplerace_games.game import counted
from simplerace_protocol import MAX_LANES
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Play, to_wire
from simplerace_protocol.records import MAX_NAME, TrialResult
from simplerace_server.clock import Clock
from simplerace_server.play.match import Match, Player, play
from simplerace_server.play.practice import BotResult, plan, welcome
from simplerace_server.play.replay import Recorder, Replay
from simplerace_server.play.scoring import summarise, trial_rows, with_interval


class Evaluation(dict[str, Any]):
    """The keys of `score --json`, with `rows` for the trials and a `replay` if one was recorded."""

    def __init__(
        self,
        name: str,
        match: Match,
        outcome: BotResult,
        replay: Replay | None = None,
        opponent: str | None = None,
    ) -> None:
        super().__init__(to_wire(outcome.done))
        self.name, self.opponent = name, opponent
        self.rows = trial_rows(match, outcome.trials)
        self.replay = NotebookReplay.of(replay) if replay else None
        # What `evaluate` needs to play these trials again.
        self.options: dict[str, Any] = {
            "game": match.game.name,
            "seed": hex(match.seed),
            "rules": match.rules._asdict(),
            "trials": len(self.rows) // len({each["condition"] for each in self.rows}),
        }

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        score, trials = with_interval(self["mean"], self["ci95"]), counted(self["trials"], "trial")
        text = f"{self.name} scored {score} in {trials}"
        if self.opponent:
            text += f", and {self.opponent} scored {self['opponent_mean']:.2f}"
        printer.text(f"{text}. The seed was {self.options['seed']}.")


def evaluate(
    bot: Any,
    opponent: Any,
    arrays: bool,
    game_name: str,
    request: dict[str, Any],
    lanes: int,
    replay: bool | str | PathLike[str] | None,
) -> Evaluation:
    if not 1 <= lanes <= MAX_LANES:
        raise UserError("bad_option", f"lanes was {lanes}", f"use 1 to {MAX_LANES}")
    game = find_game(game_name)
    is_house = isinstance(opponent, str) and opponent in game.house_bots
    bots = [bot] if opponent is None or is_house else [bot, opponent]
    path = _path_to_save(replay, bots)
    if opponent is None:
        request = request | {"mode": "score"}
    elif is_house:
        request = request | {"opponent": opponent}
    planned = plan(game, Play.parse(request), [name_of(each) for each in bots])
    match = replace(planned.match, max_lanes=lanes)
    recorder = Recorder() if replay else None
    if recorder:
        match = match.with_notes()
    trials = play_here(match, [*bots, *planned.house], arrays, recorder)
    result = Evaluation(
        name_of(bot),
        match,
        BotResult(summarise(match, trials, standard=planned.standard), trials),
        recorder.replay() if recorder else None,
        None if opponent is None else name_of(opponent),
    )
    if path and result.replay:
        result.replay.save(path)
    return result


def _path_to_save(replay: bool | str | PathLike[str] | None, bots: Sequence[Any]) -> Path | None:
    """Refuse a bad path before the trials are played."""
    if not replay or replay is True:
        return None
    path = Path(replay).resolve()
    weights = [Path(each).resolve() for each in bots if isinstance(each, str | PathLike)]
    if path.is_dir() or not path.parent.is_dir() or path in weights:
        raise UserError(
            "bad_option",
            f"the replay cannot be saved as {replay}",
            "name a file that is not a bot, in a folder that exists",
        )
    return path


def name_of(bot: Any) -> str:
    name = Path(bot).stem if isinstance(bot, str | PathLike) else getattr(bot, "__name__", "")
    return name[:MAX_NAME] or "bot"


def play_here(
    match: Match, bots: Sequence[Any], arrays: bool, recorder: Recorder | None
) -> list[TrialResult]:
    """Play the match in this process, and return the first bot's results."""
    players = [_player_of(each, arrays, match) for each in bots]
    match.game.compile(match.steps)
    playing = play(match, players, Clock(), [recorder] if recorder else [])
    # In a context of its own, so that `simulate` forgets the changed rules afterwards.
    return copy_context().run(finish, playing)[0]


def _player_of(bot: Any, arrays: bool, match: Match) -> Player:
    game, name = match.game, name_of(bot)
    if isinstance(bot, str) and bot in game.house_bots:
        return Player(bot, house=bot)
    if isinstance(bot, str | PathLike):
        bot, arrays = game.trained_bot(bot).as_bot(), False
    player = LocalBot(kind_of(bot, arrays)(bot, to_wire(welcome(game))), match)
    player.name = name
    return player
