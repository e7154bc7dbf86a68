"""`simplerace score` and `simplerace race`."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from simplerace_cli import launching, reports
from simplerace_cli.practice_options import (
    BOT,
    AsCsv,
    AsJson,
    Debug,
    Jobs,
    Lanes,
    MapFile,
    OneTrial,
    Options,
    ReplayFile,
    RuleChanges,
    Seed,
    ServerAddress,
    Trials,
    parse_rules,
)
from simplerace_cli.practising import Result, practise
from simplerace_cli.terminal import GameName, note
from simplerace_errors import UserError
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_protocol import MAX_LANES


def score(
    bot: Annotated[str, Argument(metavar="BOT", help=BOT)],
    trials: Trials = None,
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
    options = Options(find_game(game), lanes, job_count, server, as_json, as_csv, debug, replay)
    practise(
        [bot],
        request | {"rules": parse_rules(options.game, rule, map_file)},
        options,
        partial(_report, options),
    )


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
    options = Options(find_game(game), lanes, job_count, server, as_json, as_csv, debug, replay)
    a_team = server and opponent and not launching.is_here(opponent, game)  # of the server's league
    on_the_server = a_team or (opponent in options.game.house_bots and not others)
    request = {
        "opponent": opponent if on_the_server else None,
        "room": room,
        "clock": "realtime" if realtime else None,
        "trials": trials,
        "seed": seed,
        "trial": trial,
        "rules": parse_rules(options.game, rule, map_file),
    }
    practise(
        [bot, opponent, *others] if opponent and not on_the_server else [bot],
        request,
        options,
        partial(_report, options),
    )


def _report(options: Options, result: Result) -> None:
    bots, request, match, outcomes, _, printed = result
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
