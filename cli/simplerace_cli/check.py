"""`simplerace check`."""

import asyncio
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_cli import conformance, game_checks, launching, practice_runs
from simplerace_cli.conformance import Actions, Case, Mistake, ScriptedServer
from simplerace_cli.launching import BotFailed
from simplerace_cli.practice_options import BOT
from simplerace_cli.practising import NO_DEADLINE
from simplerace_cli.terminal import GameName, note, say
from simplerace_errors import UserError
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_games.game import Game, counted
from simplerace_games.registry import describe_error
from simplerace_league import settings
from simplerace_protocol.messages import Play
from simplerace_server.clock import run_loop
from simplerace_server.launch import Program
from simplerace_server.practice import plan

TIMEOUT_SECONDS = 5.0
SLOW_SCORE_SECONDS = 30
SPEED_TRIALS, SPEED_STEPS = 10, 300


def check(
    bot: Annotated[str | None, Argument(metavar="[BOT]", help=BOT)] = None,
    game: GameName = DEFAULT_GAME,
    league: Annotated[
        Path | None, Option(metavar="DIR", help="A league, or its league.toml: use its cap.")
    ] = None,
    step_ms: Annotated[
        float | None,
        Option(min=0.01, metavar="MS", help="Or name the cap; the game's own unless given."),
    ] = None,
) -> None:
    """Play a bot through the protocol's awkward cases, and time it. With no bot, check the game."""
    cap = step_ms or find_game(game).cap_ms
    if league:
        theirs = settings.parse_settings(
            (league / settings.FILE if league.is_dir() else league).read_bytes(),
            league if league.is_dir() else league.parent,
        )
        game, cap = theirs.game, step_ms or theirs.step_ms
    if bot is None:
        _check_game(find_game(game))
        return
    with ExitStack() as cleanup:
        program = launching.find_program(bot, find_game(game).name, cleanup)
        if program.waits_for:
            raise UserError("check is for bots of this protocol; race a legacy client instead")
        try:
            run_loop(launching.until_terminated(_check(program, find_game(game), cap)))
        except BotFailed as failure:
            note(failure.output)
            raise


def _check_game(game: Game) -> None:
    say(f"Checking the game {game.name}. To check a bot, name it.")
    game.compile()
    failures = 0
    for case in game_checks.CHECKS:
        name = case.__name__.replace("_", " ")
        try:
            case(game)
        except game_checks.Failed as failure:
            say(f"NO  {name}: {failure}")
            failures += 1
        except Exception as error:
            say(f"NO  {name}: the game stopped with {describe_error(error)}.")
            raise UserError(f"{game.name} cannot be played; correct that error first") from None
        else:
            say(f"ok  {name}")
    seconds = game_checks.seconds_a_trial(game)
    whole = seconds * game.standard_trials * len(game.conditions)
    say(f"    speed: {1 / seconds:,.1f} trials a second, or {whole:,.1f} s of a whole score")
    if whole > SLOW_SCORE_SECONDS:
        say("    Students will wait for that. Use fewer trials or steps, or the batch form.")
    if failures:
        raise UserError(f"{game.name} failed {counted(failures, 'check')}")


async def _check(program: Program, game: Game, cap_ms: float) -> None:
    await launching.build(program)
    usual: Actions | None = None
    for case in conformance.CASES_FOR[program.protocol]:
        name = case.__name__.replace("_", " ")
        try:
            actions = await _try_case(program, game, case)
            if case is conformance.plain:
                usual = actions if actions == await _try_case(program, game, case) else None
            if usual and actions != usual[: len(actions)]:
                raise Mistake("it drove the same trial differently")
        except Mistake as mistake:
            is_told = program.protocol and case is conformance.plain
            say(f"NO  {name}: {mistake}." + ("" if is_told else f"\n    {case.__doc__}"))
            raise UserError(f"{program.name} failed the case '{name}'") from None
        say(f"ok  {name}")
    if usual is None:
        say("    It acts at random, so its drives could not be compared with each other.")
    await _time(program, game, cap_ms)


async def _try_case(program: Program, game: Game, case: Case) -> Actions:
    async with launching.started(program, debug=False) as bot:
        process = bot.process
        reader, writer = await launching.arrived(program, bot, bot.streams(), debug=False)
        try:
            with closing(writer):
                server = ScriptedServer(game, reader, writer, TIMEOUT_SECONDS)
                actions = await conformance.run_case(case, server, bot.token)
            if program.protocol == "legacy":  # those protocols do not say how a client ends
                return actions
            await asyncio.wait([process.exit], timeout=TIMEOUT_SECONDS)
            if not process.exit.done():
                end = (
                    "the end of its input"
                    if program.protocol
                    else "done and the end of its connection"
                )
                raise Mistake(f"it ran on after {end}; exit then")
            if code := process.exit.result():
                raise Mistake(f"it exited with code {code} at end or done")
        except Mistake:
            await launching.wait_for_output(process)
            if process.log.size:
                note(process.log.text().rstrip()[-2000:])
            if complaint := process.gateway_fault:
                raise Mistake(complaint.message) from None
            raise
    return actions


async def _time(program: Program, game: Game, cap_ms: float) -> None:
    opponent = next(iter(game.house_bots)) if game.seats > 1 else None
    request = Play(opponent=opponent, trials=SPEED_TRIALS, rules={"steps": SPEED_STEPS})
    planned = plan(game, request, [program.name])
    planned = planned._replace(match=replace(planned.match, cap=NO_DEADLINE))
    (outcome,), _ = await practice_runs.play_here([program], planned, [], debug=False)
    speed = outcome.ms_a_step or 0
    share = f"{speed:.3f} ms a step on this machine, {speed / cap_ms:.0%} of a cap of {cap_ms:g} ms"
    if speed > cap_ms:
        say(f"NO  speed: {share}.\n    In that league it would be late, and lose those steps.")
        raise UserError(f"{program.name} does not fit the cap")
    say(f"ok  speed: {share}")
    if speed > cap_ms / 2:
        say("    On a slower machine it could be late. Aim for half the cap.")
