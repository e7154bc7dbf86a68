"""`simplerace score` and `simplerace race`."""

import secrets
import shlex
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from simplerace_cli import jobs, launching, practice_runs, reports
from simplerace_cli.launching import BotFailed
from simplerace_cli.terminal import GameName, note, progress_bar, require_one_format, warn
from simplerace_errors import UserError
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_games.game import Game
from simplerace_protocol import MAX_CLIENT_BYTES, MAX_LANES
from simplerace_protocol.address import parse_address
from simplerace_protocol.messages import MAX_STEP_MS, Play
from simplerace_server.budget import Cap
from simplerace_server.clock import run_loop
from simplerace_server.launch import Program
from simplerace_server.maps import read_map
from simplerace_server.match import Match
from simplerace_server.practice import Outcome, Plan, plan
from simplerace_server.replay import replay_of

BOT = "A built-in name, a .py file, weights, a folder or zip with a bot.toml, or legacy:PORT."
LONG_RUN_STEPS = 300_000
MAX_JOBS = 128
NO_DEADLINE = Cap(step_ms=10**9)

Seed = Annotated[str | None, Option(metavar="N", help="Repeats a run. Random unless given.")]
Lanes = Annotated[
    int, Option(min=1, max=MAX_LANES, metavar="N", help="Play at most so many trials at once.")
]
Jobs = Annotated[
    int | None,
    Option(
        "--jobs",
        min=1,
        max=MAX_JOBS,
        metavar="N",
        help="Share the trials among so many processes. A long run uses every core.",
    ),
]
ServerAddress = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Play on this server; tls://HOST:PORT for TLS.")
]
AsJson = Annotated[bool, Option("--json", help="Print only the `done` message.")]
AsCsv = Annotated[bool, Option("--csv", help="Print only a row for each trial.")]
OneTrial = Annotated[int | None, Option(metavar="N", help="Play just this trial of the seed.")]
Debug = Annotated[
    bool, Option("--debug", help="One lane, no deadline; prints and breakpoints work.")
]
RuleChanges = Annotated[
    list[str] | None, Option("--rule", metavar="KEY=VALUE", help="Change a rule; may be repeated.")
]
MapFile = Annotated[str | None, Option("--map", metavar="FILE", help="Or a built-in map's name.")]
ReplayFile = Annotated[Path | None, Option(metavar="FILE", help="Save a replay.", dir_okay=False)]


def score(
    bot: Annotated[str, Argument(metavar="BOT", help=BOT)],
    trials: Annotated[
        int | None, Option(metavar="N", help="For each condition; 500 is standard.")
    ] = None,
    game: GameName = DEFAULT_GAME,
    seed: Seed = None,
    lanes: Lanes = MAX_LANES,
    job_count: Jobs = None,
    server: ServerAddress = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    trial: OneTrial = None,
    debug: Debug = False,
    rule: RuleChanges = None,
    map_file: MapFile = None,
    replay: ReplayFile = None,
) -> None:
    """Measure a bot's CompetitionScore."""
    request = {"mode": "score", "trials": trials, "seed": seed, "trial": trial}
    options = _Options(find_game(game), lanes, job_count, server, as_json, as_csv, debug, replay)
    _practise([bot], request | {"rules": _parse_rules(options.game, rule, map_file)}, options)


def race(
    bot: Annotated[str, Argument(metavar="BOT", help=BOT)],
    opponents: Annotated[
        list[str] | None, Argument(metavar="BOT", help="Other bots. With none, solo.")
    ] = None,
    trials: Annotated[int | None, Option(metavar="N", help="1 unless given.")] = None,
    realtime: Annotated[bool, Option("--realtime", help="Keep the game's own pace.")] = False,
    room: Annotated[
        str | None, Option(metavar="NAME", help="Race whoever names this room on --server.")
    ] = None,
    replay: ReplayFile = None,
    game: GameName = DEFAULT_GAME,
    seed: Seed = None,
    lanes: Lanes = MAX_LANES,
    job_count: Jobs = None,
    server: ServerAddress = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    trial: OneTrial = None,
    debug: Debug = False,
    rule: RuleChanges = None,
    map_file: MapFile = None,
) -> None:
    """Race a bot alone, against another, or in a room."""
    opponent, *others = opponents or [""]
    if others and server:
        raise UserError("more than two bots race only on a server of our own; leave out --server")
    if room and (opponent or not server):
        raise UserError("--room takes one bot, and the --server on which its opponent joins")
    options = _Options(find_game(game), lanes, job_count, server, as_json, as_csv, debug, replay)
    a_team = server and opponent and not launching.is_here(opponent, game)  # of the server's league
    on_the_server = a_team or (opponent in options.game.house_bots and not others)
    request = {
        "opponent": opponent if on_the_server else None,
        "room": room,
        "clock": "realtime" if realtime else None,
        "trials": trials,
        "seed": seed,
        "trial": trial,
        "rules": _parse_rules(options.game, rule, map_file),
    }
    _practise(
        [bot, opponent, *others] if opponent and not on_the_server else [bot], request, options
    )


@dataclass(frozen=True)
class _Options:
    game: Game
    lanes: int
    jobs: int | None
    server: str | None
    as_json: bool
    as_csv: bool
    debug: bool
    replay: Path | None


def _parse_rules(game: Game, changes: list[str] | None, map_file: str | None) -> dict[str, Any]:
    chosen = {"map": read_map(game, map_file, Path())} if map_file else {}
    try:
        pairs = (change.split("=") for change in changes or [])
        return {key.strip(): float(value) for key, value in pairs} | chosen
    except ValueError:
        raise UserError("write --rule as KEY=NUMBER, such as --rule steps=500") from None


def _practise(bots: list[str], wishes: dict[str, Any], options: _Options) -> None:
    require_one_format(options.as_json, options.as_csv)
    if options.replay and options.server:
        raise UserError("--replay needs a server of our own; leave out --server")
    if options.server and len(wishes["rules"].get("map", "")) > MAX_CLIENT_BYTES - 500:
        raise UserError("a map for --server must be under 3.5 KiB; leave out --server")
    if options.replay and not options.replay.parent.is_dir():
        raise UserError(f"there is no folder {options.replay.parent} for the replay; make it first")
    if wishes["seed"] is None and not wishes.get("room"):
        if wishes["trial"] is not None:
            raise UserError("--trial repeats a trial of an earlier run; give that run's --seed too")
        wishes["seed"] = secrets.randbits(128)
    if any(bot.startswith("legacy:") for bot in bots):
        wishes |= {
            "step_ms": 1000,
            "reserve_ms": 10_000,
        }  # such clients start cold, and take breaks
    if options.debug:
        wishes["step_ms"] = MAX_STEP_MS
    request = Play.parse(wishes)
    with ExitStack() as cleanup:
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
            run_loop(
                launching.until_terminated(
                    _play(found, request, planned._replace(match=match), options)
                )
            )
        except BotFailed as failure:
            if failure.output:
                note(failure.output)
            if options.replay:
                note("No replay is saved of a run that failed.")
            if failure.played and request.seed is not None and not options.debug:
                trial = request.trial if failure.trial is None else failure.trial
                note(f"To repeat it: {_repeat_command(request.seed, trial)}")
            raise


async def _build(bots: list[Program]) -> None:
    for bot in bots:
        await launching.build(bot)


async def _play(bots: list[Program], request: Play, planned: Plan, options: _Options) -> None:
    match, debug, first = planned.match, options.debug, bots[0]
    if options.server:
        address = parse_address(options.server)
        with progress_bar(hidden=debug) as bar:
            advance = partial(bar.advance, bar.add_task(first.name, total=match.steps))
            outcome = await practice_runs.play_there(
                bots, address, match.game, request, match.max_lanes, advance, debug
            )
        _report(bots, request, match, [outcome], 0, options)
        return
    if match.steps >= LONG_RUN_STEPS and not find_spec("numba"):
        note("This is several times faster with compiled rules: pip install numba")
    one_job = debug or match.realtime or any(bot.awaits for bot in bots)
    count = 1 if one_job else options.jobs or jobs.worthwhile(match)
    has_lanes = match.lanes > 1 and any(len(leg.trials) > 1 for leg in match.legs)
    repeat = request.mode == "score" and has_lanes and bool(first.folder)
    async with jobs.played(
        bots, planned, count, record=bool(options.replay), repeat=repeat, debug=debug
    ) as (played, on_one_lane):
        _report(bots, request, match, played.outcomes, played.printed, options)
        if options.replay:
            options.replay.write_bytes(replay_of(match, played.recorded).to_bytes())
        if repeat and played.most_lanes > 1 and not played.outcomes[0].done.late_steps:
            await _check_lanes(first, played, on_one_lane)


def _report(
    bots: list[Program],
    request: Play,
    match: Match,
    outcomes: list[Outcome],
    printed: int,
    options: _Options,
) -> None:
    outcome = outcomes[0]
    if options.as_json:
        reports.print_json(outcome)
    elif options.as_csv:
        reports.print_csv(outcome, match)
    elif request.mode == "score":
        reports.print_score(bots[0].name, outcome, match)
    elif len(bots) > 2:
        reports.print_field([bot.name for bot in bots], outcomes)
    else:
        reports.print_race([*(bot.name for bot in bots), request.opponent or "opponent"], outcome)
    if printed:
        note(f"{bots[0].name} printed {printed:,} bytes; --debug shows what it prints.")
    if not options.debug:
        reports.warn_if_slow(outcome, match.game.cap_ms, is_score=request.mode == "score")


async def _check_lanes(bot: Program, earlier: jobs.Played, on_one_lane: jobs.Repeat) -> None:
    """Compare every action of each condition's first trial with that trial played alone."""
    try:
        again = await on_one_lane()
    except BotFailed as failure:
        warn(f"when a few trials were repeated on one lane, {failure}.")
        return
    if differing := [trial.trial for trial in again.recorded if trial not in earlier.recorded]:
        warn(
            f"{bot.name} drove trial {differing[0]} differently on one lane. Many trials are "
            "played at once, so state in a global or class variable mixes them up: keep it on "
            "self, or use --lanes 1. A bot that acts at random differs too, which is harmless."
        )


def _repeat_command(seed: int, trial: int | None) -> str:
    """The command that was typed, narrowed to one trial if that is known."""
    kept, words = [], iter(sys.argv[1:])
    replaced = ("--seed", "--trial", "--lanes", "--jobs")
    for word in words:
        if word in replaced:
            next(words, None)
        elif word.partition("=")[0] not in (*replaced, "--json", "--csv"):
            kept.append(word)
    shown = str(seed) if seed < 2**32 else hex(seed)
    only = [] if trial is None else ["--trial", str(trial)]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(["simplerace", *kept, "--seed", shown, *only, "--debug"])
