"""From the bots and flags on a command line to their results."""

import secrets
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

from simplerace_cli import jobs, launching, practice_runs
from simplerace_cli.launching import BotFailed
from simplerace_cli.practice_options import Options
from simplerace_cli.terminal import note, progress_bar, require_one_format, warn
from simplerace_errors import UserError
from simplerace_protocol import MAX_CLIENT_BYTES
from simplerace_protocol.address import parse_address
from simplerace_protocol.messages import MAX_STEP_MS, Play
from simplerace_server.budget import Cap
from simplerace_server.clock import run_loop
from simplerace_server.launch import Program
from simplerace_server.match import Match
from simplerace_server.practice import Outcome, Plan, plan
from simplerace_server.replay import RecordedTrial, Replay, replay_of

LONG_RUN_STEPS = 300_000
NO_DEADLINE = Cap(step_ms=10**9)


class Result(NamedTuple):
    bots: list[Program]
    request: Play
    match: Match
    outcomes: list[Outcome]  # one for each bot
    recorded: list[RecordedTrial]
    printed: int  # bytes, by the first bot

    def replay(self) -> Replay:
        return replay_of(self.match, self.recorded)


Report = Callable[[Result], None]


def practise(
    bots: list[str],
    requested: dict[str, Any],
    options: Options,
    report: Report = lambda _: None,
    also_needed: Sequence[str] = (),
) -> Result:
    """`report` comes before the check on one lane. A mistyped `also_needed` is refused at once."""
    requested = dict(requested)
    require_one_format(options.as_json, options.as_csv)
    if options.replay and options.server:
        raise UserError("--replay needs a server of our own; leave out --server")
    if options.server and len(requested["rules"].get("map", "")) > MAX_CLIENT_BYTES - 500:
        raise UserError("a map for --server must be under 3.5 KiB; leave out --server")
    if options.replay and not options.replay.parent.is_dir():
        raise UserError(f"there is no folder {options.replay.parent} for the replay; make it first")
    if requested["seed"] is None and not requested.get("room"):
        if requested["trial"] is not None:
            raise UserError("--trial repeats a trial of an earlier run; give that run's --seed too")
        requested["seed"] = secrets.randbits(128)
    if any(bot.startswith("legacy:") for bot in bots):
        requested |= {
            "step_ms": 1000,
            "reserve_ms": 10_000,
        }  # such clients start cold, and take breaks
    if options.debug:
        requested["step_ms"] = MAX_STEP_MS
    request = Play.parse(requested)
    with ExitStack() as cleanup:
        for bot in also_needed:
            launching.find_program(bot, options.game.name, cleanup)
        found = [launching.find_program(bot, options.game.name, cleanup) for bot in bots]
        names = [program.name for program in found]
        if request.opponent and request.opponent not in options.game.house_bots:
            alone = request.model_copy(update={"opponent": None})
            planned = plan(options.game, alone, [*names, request.opponent])
        else:
            planned = plan(options.game, request, names)
        match = replace(planned.match, max_lanes=1 if options.debug else options.lanes)
        if options.debug:
            match = replace(match, cap=NO_DEADLINE)
        try:
            # On a loop of its own: a fork would inherit a loop's watch on its child processes.
            run_loop(launching.until_terminated(_build(found)))
            return run_loop(
                launching.until_terminated(
                    _play(found, request, planned._replace(match=match), options, report)
                )
            )
        except BotFailed as failure:
            if failure.output:
                note(failure.output)
            if options.replay:
                note("No replay is saved of a run that failed.")
            if failure.played and request.seed is not None and not options.debug:
                trial = request.trial if failure.trial is None else failure.trial
                note(f"To repeat it: {command_for_trial(request.seed, trial)} --debug")
            raise


async def _build(bots: list[Program]) -> None:
    for bot in bots:
        await launching.build(bot)


async def _play(
    bots: list[Program], request: Play, planned: Plan, options: Options, report: Report
) -> Result:
    match, debug, first = planned.match, options.debug, bots[0]
    if options.server:
        address = parse_address(options.server)
        with progress_bar(hidden=debug) as bar:
            advance = partial(bar.advance, bar.add_task(first.name, total=match.steps))
            outcome = await practice_runs.play_there(
                bots, address, match.game, request, match.max_lanes, advance, debug
            )
        report(result := Result(bots, request, match, [outcome], [], 0))
        return result
    if match.steps >= LONG_RUN_STEPS and not find_spec("numba"):
        note("This is several times faster with compiled rules: pip install numba")
    one_job = debug or match.realtime or any(bot.waits_for or bot.needs_usual_port for bot in bots)
    count = 1 if one_job else options.jobs or jobs.worthwhile(match)
    has_lanes = match.lanes > 1 and any(len(block.trials) > 1 for block in match.blocks)
    repeat = request.mode == "score" and has_lanes and bool(first.folder)
    async with jobs.played(
        bots,
        planned,
        count,
        record=options.records or bool(options.replay),
        repeat=repeat,
        debug=debug,
    ) as (played, on_one_lane):
        result = Result(bots, request, match, played.outcomes, played.recorded, played.printed)
        report(result)
        if options.replay:
            options.replay.write_bytes(result.replay().to_bytes())
        if repeat and played.most_lanes > 1 and not played.outcomes[0].done.late_steps:
            await _check_lanes(first, played, on_one_lane)
    return result


async def _check_lanes(bot: Program, earlier: jobs.Played, on_one_lane: jobs.Repeat) -> None:
    """Compare every action of each condition's first trial with that trial played alone."""
    try:
        again = await on_one_lane()
    except BotFailed as failure:
        warn(f"when a few trials were repeated on one lane, {failure}.")
        return
    if differing := [trial.trial for trial in again.recorded if trial not in earlier.recorded]:
        remedy = "keep it on self, or use --lanes 1"
        if bot.protocol == "lines":
            remedy = "keep it by the trial's number, or say lanes = 1 in bot.toml"
        warn(
            f"{bot.name} drove trial {differing[0]} differently on one lane. Many trials are "
            f"played at once, so state in a global or class variable mixes them up: {remedy}. "
            "A bot that acts at random differs too, which is harmless."
        )


def command_for_trial(seed: int, trial: int | None) -> str:
    """The command that was typed, narrowed to one trial if that is known."""
    kept, words = [], iter(sys.argv[1:])
    replaced = ("--seed", "--trial", "--lanes", "--jobs")
    for word in words:
        if word in replaced:
            next(words, None)
        elif word.partition("=")[0] not in (*replaced, "--json", "--csv", "--debug"):
            kept.append(word)
    shown = str(seed) if seed < 2**32 else hex(seed)
    only = [] if trial is None else ["--trial", str(trial)]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(["simplerace", *kept, "--seed", shown, *only])
