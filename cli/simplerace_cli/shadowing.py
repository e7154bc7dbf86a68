"""`simplerace replay --bot`: a bot gets a replay's sensors, and its actions are compared."""

from collections.abc import Callable, Container, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from simplerace_cli.practice import launching
from simplerace_cli.practice.launching import BotFailed
from simplerace_cli.practice.playing import LocalEntrant, StepCounter
from simplerace_cli.practice.runs import NO_DEADLINE
from simplerace_cli.terminal import note, step_progress
from simplerace_games import find_game
from simplerace_games.game import counted
from simplerace_protocol import MAX_NOTED_LANES
from simplerace_server.clock import Clock
from simplerace_server.launch.playing import Entrant, play_entrants
from simplerace_server.play.replay import Replay, own_seats
from simplerace_server.play.shadow import Shadow, ShadowedTrial


class Shadowed(NamedTuple):
    bot: str
    trials: list[ShadowedTrial]
    failure: BotFailed | None  # which ended the run


def shadow(
    replay: Replay, bot: str, side: str | None, noted: Container[int], *, debug: bool
) -> Shadowed:
    """Give the bot the sensors of a side, with no time limit, until the end or until it fails."""
    with ExitStack() as cleanup:
        program = launching.find_program(bot, replay.game, cleanup)
        watcher = Shadow(replay, own_seats(replay, side, bot=program.name))
        match = watcher.match(NO_DEADLINE, 1 if debug else MAX_NOTED_LANES, noted)
        launching.run_until_signalled(launching.build(program))
        entrants = [LocalEntrant(program, debug), *map(Entrant, watcher.other_players())]
        advance = cleanup.enter_context(step_progress(program.name, match.steps, hidden=debug))
        try:
            watchers = [watcher, StepCounter(advance)]
            launching.run_until_signalled(play_entrants(match, entrants, Clock(), watchers))
        except BotFailed as failure:
            last = [each for each in watcher.unfinished() if each.recorded.trial == failure.trial]
            return Shadowed(program.name, watcher.finished + last, failure)
    return Shadowed(program.name, watcher.finished, None)


def report(shadowed: Shadowed, game: str, tell: Callable[[str], None]) -> None:
    """Say of each trial where the bot first decides otherwise."""
    names = list(find_game(game).actions)
    for trial in shadowed.trials:
        number, side = trial.recorded.trial, trial.side
        text = f"Trial {number}: {shadowed.bot} "
        if found := trial.difference:
            text += (
                f"first decides otherwise at step {found.step}, with "
                f"{_action(names, found.chosen)} where {side.name} had "
                f"{_action(names, found.recorded)}."
            )
        elif shadowed.failure and shadowed.failure.trial == number:
            text += f"decides as {side.name} did, until it fails."
        elif trial.failed_from is not None:
            text += f"decides as {side.name} did, for as long as that acted."
        else:
            text += f"decides as {side.name} did throughout."
        if trial.failed_from is not None:
            text += f" {side.name} failed, and has no action from step {trial.failed_from} on."
        if side.late_steps:
            late = counted(len(side.late_steps), "late step")
            text += f" This leaves out {late}, from step {side.late_steps[0]}."
        tell(text)


def explain_failure(
    failure: BotFailed, file: Path, bot: str, side: str | None, *, debug: bool
) -> None:
    """Show what the bot printed, and the command that stops in the trial in which it failed."""
    if failure.output:
        note(failure.output)
    if failure.trial is not None and not debug:
        words = ["simplerace", "replay", str(file), "--bot", bot, "--trial", str(failure.trial)]
        if side:
            words += ["--side", side]
        note(f"To repeat it: {launching.command_line(words)} --debug")


def _action(names: Sequence[str], values: Sequence[float]) -> str:
    return " ".join(f"{name}={value:z.9g}" for name, value in zip(names, values, strict=True))
