"""`simplerace check`, and the checks of a bot: the protocol's awkward cases, and its speed."""

import asyncio
import logging
import math
import re
import secrets
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.checks import Report, protocol_cases
from simplerace_cli.checks.games import check_game
from simplerace_cli.checks.protocol_cases import Actions, Case, Mistake, ScriptedServer
from simplerace_cli.practice import copying, launching, playing
from simplerace_cli.practice.launching import BotFailed
from simplerace_cli.practice.runs import NO_DEADLINE
from simplerace_cli.terminal import GameName, note, print_check, say
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_games.columns import columns_of
from simplerace_games.game import Game
from simplerace_protocol.errors import UserError
from simplerace_server.launch.starting import Program
from simplerace_server.play.match import Block, Match
from simplerace_server.play.practice import BotResult, Plan

log = logging.getLogger(__name__)
TIMEOUT_SECONDS = 5.0
SPEED_TRIALS = 10
SPEED_STEPS = 300
DOWNLOADS = re.compile(
    r"\b(mvnw?|gradlew?|curl|wget|(pip3?|npm|yarn|composer) (install|ci)|go get)\b"
)


def check(
    bot: Annotated[
        str | None,
        Argument(
            metavar="[BOT]",
            help="The bot: a .py file, a folder, a zip, a weights file or the name of a "
            "built-in bot.",
        ),
    ] = None,
    game: GameName = DEFAULT_GAME,
    league: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="Check against this league's game, time limit, languages and packages. With its "
            "folder or its league.toml in place of its address, only the first two are used.",
        ),
    ] = None,
    step_ms: Annotated[
        float | None,
        Option(
            min=0.01,
            metavar="MS",
            help="The time limit for one step, in milliseconds. By default this is the "
            "league's, or else the game's.",
        ),
    ] = None,
) -> None:
    """Check that a bot follows the protocol and is fast enough.

    The bot is tried on the awkward things that a server may do, such as splitting a message. With
    no bot, this checks the game that --game names, which is useful if you wrote that game.
    """
    cap = step_ms or find_game(game).cap_ms
    if league and re.match(r"https?://|[\w.-]+:\d+(/|$)", league):
        from simplerace_cli.checks import leagues  # it loads the league's package

        offered = leagues.fetch_environment(league)
        game, cap = offered.game, step_ms or offered.step_ms
        if bot and Path(bot).exists():
            leagues.check_fit(Path(bot), offered, print_check)
    elif league:
        from simplerace_league import settings

        path = Path(league)
        theirs = settings.parse_settings(
            (path / settings.FILE if path.is_dir() else path).read_bytes(),
            path if path.is_dir() else path.parent,
        )
        game, cap = theirs.game, step_ms or theirs.step_ms
    if bot is None:
        say(f"Checking the game {game}. To check a bot, name it.")
        check_game(find_game(game), print_check)
        return
    try:
        check_bot(bot, find_game(game), cap, print_check)
    except BotFailed as failure:
        note(failure.output)
        raise


def check_bot(bot: str, game: Game, cap_ms: float, report: Report) -> None:
    with ExitStack() as cleanup:
        program = launching.find_program(bot, game.name, cleanup, as_handed_in=True)
        if program.waits_for:
            raise UserError(
                "bot_not_launchable",
                "check must start the bot itself, which it cannot do for legacy:PORT",
                "try that client with `simplerace race` instead",
            )
        launching.run_until_signalled(_check(program, game, cap_ms, report))


async def _check(program: Program, game: Game, cap_ms: float, report: Report) -> None:
    if tool := DOWNLOADS.search(program.build or ""):
        report(None, f"A league has no network, so the build fails there if {tool[0]} downloads.")
    await launching.build(program)
    usual: Actions | None = None
    for case in protocol_cases.CASES_FOR[program.protocol]:
        name = case.__name__.replace("_", " ")
        try:
            actions = await _try_case(program, game, case)
            if case is protocol_cases.plain:
                usual = actions if actions == await _try_case(program, game, case) else None
            if usual and actions != usual[: len(actions)]:
                raise Mistake("it drove the same trial differently from before")
        except Mistake as mistake:
            has_remedy = program.protocol and case is protocol_cases.plain
            report(False, f"{name}: {mistake}." + ("" if has_remedy else f"\n    {case.__doc__}"))
            raise UserError(
                "check_failed",
                f"{program.name} failed the case '{name}'",
                "the line that begins with NO says why",
            ) from None
        report(True, name)
    if usual is None:
        report(None, "It acts at random, so its drives could not be compared with each other.")
    await _time(program, game, cap_ms, report)


async def _try_case(program: Program, game: Game, case: Case) -> Actions:
    async with launching.started(program, debug=False) as bot:
        process = bot.process
        reader, writer = await launching.wait_for_hello(program, bot, bot.streams(), debug=False)
        try:
            with closing(writer):
                server = ScriptedServer(game, reader, writer, TIMEOUT_SECONDS)
                actions = await protocol_cases.run_case(case, server, bot.token)
            if program.protocol == "legacy":  # those protocols do not say how a client ends
                return actions
            await asyncio.wait([process.exit], timeout=TIMEOUT_SECONDS)
            if not process.exit.done():
                end = (
                    "the end of its input"
                    if program.protocol
                    else "the message done and the end of its connection"
                )
                raise Mistake(f"it kept running after {end}; make it exit there")
            if code := process.exit.result():
                raise Mistake(f"it exited with code {code} after its last trial; exit with code 0")
        except Mistake:
            await process.wait_for_output(launching.FINAL_OUTPUT_SECONDS)
            if process.log.size:
                output = copying.with_own_paths(process.log.text(), program)
                log.info("%s", output.rstrip()[-2000:])
            if fault := process.gateway_fault:
                raise Mistake(fault.message) from None
            raise
    return actions


async def _play_in_every_seat(program: Program, game: Game) -> BotResult:
    """Play a few trials in each seat, with a house bot in the others."""
    each = math.ceil(SPEED_TRIALS / game.seats)
    blocks = [
        Block(
            range(seat * each, (seat + 1) * each),
            tuple(0 if other == seat else 1 for other in range(game.seats)),
        )
        for seat in range(game.seats)
    ]
    steps = columns_of(game.rules_type)["steps"]
    rules = game.rules({"steps": min(max(SPEED_STEPS, steps.low), steps.high)})
    match = Match(game, rules, secrets.randbits(128), blocks, NO_DEADLINE)
    planned = Plan(match, [next(iter(game.house_bots))], standard=False)
    try:
        (outcome,), _ = await playing.play_locally([program], planned, [], debug=False)
    except BotFailed as failure:
        if failure.trial is None or game.seats == 1:
            raise
        cause = f"in seat {failure.trial // each}, {failure.cause}"
        raise BotFailed(failure.code, cause, failure.remedy, output=failure.output) from None
    return outcome


async def _time(program: Program, game: Game, cap_ms: float, report: Report) -> None:
    outcome = await _play_in_every_seat(program, game)
    if game.seats > 1:
        report(True, "every seat")
    speed = outcome.ms_a_step or 0
    share = f"{speed:.3f} ms a step on this machine, {speed / cap_ms:.0%} of a cap of {cap_ms:g} ms"
    if speed > cap_ms:
        report(
            False, f"speed: {share}.\n    In that league it would be late, and lose those steps."
        )
        raise UserError(
            "bot_too_slow",
            f"{program.name} is too slow for the cap of {cap_ms:g} ms",
            "make it do less in each step",
        )
    report(True, f"speed: {share}")
    if speed > cap_ms / 2:
        report(None, "On a slower machine it could be late. Aim for half the cap.")
