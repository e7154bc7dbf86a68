"""From the bots that a user names, and a request, to their results."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from simplerace_cli.practice import jobs, launching, playing
from simplerace_cli.practice.jobs import ShowProgress
from simplerace_cli.practice.launching import BotFailed, run_until_signalled
from simplerace_games.game import Game
from simplerace_protocol import MAX_CLIENT_BYTES
from simplerace_protocol.address import parse_address
from simplerace_protocol.errors import UserError
from simplerace_protocol.extras import has_extra, missing_extra
from simplerace_protocol.messages import MAX_STEP_MS, Play
from simplerace_server.launch.starting import Program
from simplerace_server.play.budget import Cap
from simplerace_server.play.match import Match
from simplerace_server.play.practice import BotResult, Plan, plan
from simplerace_server.play.rematch import plan_rematch
from simplerace_server.play.replay import RecordedTrial, Replay, own_seats, replay_of

if TYPE_CHECKING:
    from simplerace._scoring import Evaluation

log = logging.getLogger(__name__)
LONG_RUN_STEPS = 300_000
NO_DEADLINE = Cap(step_ms=10**9)


@dataclass(frozen=True, kw_only=True)
class Options:
    game: Game
    lanes: int
    jobs: int | None
    progress: ShowProgress
    server: str | None = None
    debug: bool = False
    replay: Path | None = None
    record: bool = False  # keep every trial, also with no file to save them in
    against: Replay | None = None  # whose trials and opponents are played
    side: str | None = None  # of that replay, which the bot replaces


class Result(NamedTuple):
    bots: list[Program]
    match: Match
    outcomes: list[BotResult]  # one for each bot
    recorded: list[RecordedTrial]
    printed: int  # bytes, by the first bot

    def replay(self) -> Replay:
        return replay_of(self.match, self.recorded)

    def evaluation(self) -> "Evaluation":
        """The first bot's result, as the SDK's `compare` and `explain` take it."""
        from simplerace._scoring import Evaluation  # `score` and `race` need none of the SDK

        replay = self.replay() if self.recorded else None
        return Evaluation(self.bots[0].name, self.match, self.outcomes[0], replay)


Report = Callable[[Result], None]


def require_bots(names: Sequence[str], game: Game) -> None:
    """Refuses a mistyped name before any run begins."""
    with ExitStack() as cleanup:
        for name in names:
            launching.find_program(name, game.name, cleanup)


def run(
    bots: list[str], request: Play, options: Options, report: Report = lambda _: None
) -> Result:
    """Find, build and play the bots.

    `report` is called as soon as the result is known, before the check on one lane.
    """
    _check_options(request, options)
    if any(bot.startswith("legacy:") for bot in bots):  # these start slowly, and pause
        request = request.model_copy(update={"step_ms": 1000.0, "reserve_ms": 10_000.0})
    if options.debug:
        request = request.model_copy(update={"step_ms": float(MAX_STEP_MS)})
    with ExitStack() as cleanup:
        as_handed_in = request.mode == "score" and not options.debug
        found = [
            launching.find_program(bot, options.game.name, cleanup, as_handed_in=as_handed_in)
            for bot in bots
        ]
        planned = _plan([program.name for program in found], request, options)
        # On a loop of its own: a fork would inherit a loop's watch on its child processes.
        run_until_signalled(_build(found))
        return run_until_signalled(_play(found, request, planned, options, report))


def _check_options(request: Play, options: Options) -> None:
    if options.replay and options.server:
        raise UserError(
            "conflicting_options",
            "a replay cannot be recorded on another server",
            "leave out --server",
        )
    if options.server and len(request.rules.get("map", "")) > MAX_CLIENT_BYTES - 500:
        raise UserError(
            "map_too_large",
            "the map is too large to send to a server, which takes up to 3.5 KiB",
            "leave out --server",
        )


def _plan(names: list[str], request: Play, options: Options) -> Plan:
    if request.opponent and request.opponent not in options.game.house_bots:  # a league's team
        names = [*names, request.opponent]
        request = request.model_copy(update={"opponent": None})
    if options.against:
        seats = own_seats(options.against, options.side, bot=names[0])
        planned = plan_rematch(options.against, seats, request)
    else:
        planned = plan(options.game, request, names)
    match = replace(planned.match, max_lanes=options.lanes)
    if options.replay or options.record:
        match = match.with_notes()
    if options.debug:
        match = replace(match, max_lanes=1, cap=NO_DEADLINE)
    return planned._replace(match=match)


async def _build(bots: list[Program]) -> None:
    for bot in bots:
        await launching.build(bot)


async def _play(
    bots: list[Program], request: Play, planned: Plan, options: Options, report: Report
) -> Result:
    match, debug, first = planned.match, options.debug, bots[0]
    if options.server:
        address = parse_address(options.server)
        with options.progress(first.name, match.steps) as advance:
            outcome = await playing.play_on_server(
                bots, address, match.game, request, match.max_lanes, advance, debug
            )
        report(result := Result(bots, match, [outcome], [], 0))
        return result
    if match.steps >= LONG_RUN_STEPS and not has_extra("fast"):
        log.info("Note: %s.", missing_extra("fast", "this takes several times longer"))
    one_job = debug or match.realtime or any(bot.waits_for or bot.needs_usual_port for bot in bots)
    count = 1 if one_job else options.jobs or jobs.default_count(match)
    has_lanes = match.lanes > 1 and any(len(block.trials) > 1 for block in match.blocks)
    repeat = request.mode == "score" and has_lanes and bool(first.folder)
    async with jobs.played(
        bots,
        planned,
        count,
        options.progress,
        record=options.record or bool(options.replay),
        repeat=repeat,
        debug=debug,
    ) as (played, on_one_lane):
        result = Result(bots, match, played.outcomes, played.recorded, played.printed)
        report(result)
        if options.replay:
            options.replay.write_bytes(result.replay().to_bytes())
        if repeat and played.most_lanes > 1 and not played.outcomes[0].done.late_steps:
            await _check_lanes(first, played, on_one_lane)
    return result


def _actions(trial: RecordedTrial) -> list[bytes | None]:
    return [seat.actions for seat in trial.seats]


async def _check_lanes(bot: Program, earlier: jobs.Played, on_one_lane: jobs.Repeat) -> None:
    """Compare every action of each condition's first trial with that trial played alone."""
    try:
        again = await on_one_lane()
    except BotFailed as failure:
        log.warning("when a few trials were repeated on one lane, %s.", failure)
        return
    actions = {trial.trial: _actions(trial) for trial in earlier.recorded}
    if differing := [
        each.trial for each in again.recorded if _actions(each) != actions[each.trial]
    ]:
        remedy = "keep it on self, or use --lanes 1"
        if bot.protocol == "lines":
            remedy = "keep it by the trial's number, or say lanes = 1 in bot.toml"
        log.warning(
            f"{bot.name} drove trial {differing[0]} differently on one lane, where it was played "
            "alone. Usually many trials are played at once, so state in a global or class "
            f"variable mixes them up: {remedy}. "
            "A bot that acts at random differs too, which is harmless."
        )
