"""`simplerace score` and `simplerace race`."""

from typing import Annotated

from typer import Argument, Option

from simplerace_cli.practice import launching, reports, runs
from simplerace_cli.practice import options as flags
from simplerace_cli.terminal import GameName, note, require_one_format
from simplerace_games import DEFAULT_GAME
from simplerace_protocol import MAX_LANES
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Play


def score(
    bot: Annotated[str, Argument(metavar="BOT", help=flags.BOT)],
    trials: flags.Trials = None,
    game: GameName = DEFAULT_GAME,
    seed: flags.Seed = None,
    lanes: flags.Lanes = MAX_LANES,
    job_count: flags.Jobs = None,
    server: flags.ServerAddress = None,
    as_json: flags.AsJson = False,
    as_csv: flags.AsCsv = False,
    trial: flags.OneTrial = None,
    debug: flags.Debug = False,
    rule: flags.RuleChanges = None,
    map_file: flags.MapFile = None,
    replay: flags.ReplayFile = None,
) -> None:
    """Measure a bot's score.

    The bot plays many trials in each of the game's conditions. The mean of these is its
    CompetitionScore, by which a league ranks it.
    """
    options = flags.options(game, lanes, job_count, server=server, debug=debug, replay=replay)
    request = flags.request(
        options.game, rule, map_file, mode="score", trials=trials, seed=seed, trial=trial
    )
    _run([bot], request, options, as_json, as_csv)


def race(
    bot: Annotated[str, Argument(metavar="BOT", help=flags.BOT)],
    opponents: Annotated[
        list[str] | None,
        Argument(
            metavar="BOT",
            help="Its opponents. Leave them out to race alone. With --server, you can name a "
            "team of that server's league.",
        ),
    ] = None,
    trials: Annotated[
        int | None, Option(metavar="N", help="How many trials to play. The default is 1.")
    ] = None,
    realtime: Annotated[
        bool,
        Option("--realtime", help="Play in real time, at the speed at which a person would watch."),
    ] = False,
    room: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Meet an opponent on the --server. The two bots that name the same room race each "
            "other.",
        ),
    ] = None,
    replay: flags.ReplayFile = None,
    game: GameName = DEFAULT_GAME,
    seed: flags.Seed = None,
    lanes: flags.Lanes = MAX_LANES,
    job_count: flags.Jobs = None,
    server: flags.ServerAddress = None,
    as_json: flags.AsJson = False,
    as_csv: flags.AsCsv = False,
    trial: flags.OneTrial = None,
    debug: flags.Debug = False,
    rule: flags.RuleChanges = None,
    map_file: flags.MapFile = None,
) -> None:
    """Race a bot alone or against other bots."""
    opponent, *others = opponents or [""]
    if others and server:
        raise UserError(
            "too_many_bots",
            "at most two bots can race on another server",
            "leave out --server to race more",
        )
    if room and (opponent or not server):
        raise UserError(
            "conflicting_options",
            "--room is for meeting an opponent on a server",
            "name only your own bot, and give that server with --server",
        )
    options = flags.options(game, lanes, job_count, server=server, debug=debug, replay=replay)
    is_team = server and opponent and not launching.is_local(opponent, game)
    server_drives = is_team or (opponent in options.game.house_bots and not others)
    request = flags.request(
        options.game,
        rule,
        map_file,
        opponent=opponent if server_drives else None,
        room=room,
        clock="realtime" if realtime else None,
        trials=trials,
        seed=seed,
        trial=trial,
    )
    bots = [bot, opponent, *others] if opponent and not server_drives else [bot]
    _run(bots, request, options, as_json, as_csv)


def _run(
    bots: list[str], request: Play, options: runs.Options, as_json: bool, as_csv: bool
) -> None:
    def report(result: runs.Result) -> None:
        names, outcome = [each.name for each in result.bots], result.outcomes[0]
        if as_json:
            reports.print_json(outcome)
        elif as_csv:
            reports.print_trials(outcome, result.match)
        elif request.mode == "score":
            reports.print_score(names[0], outcome, result.match)
        elif len(names) > 2:
            reports.print_many_bots(names, result.outcomes)
        else:
            reports.print_race([*names, request.opponent or "opponent"], outcome)
        if result.printed:
            note(f"{names[0]} printed {result.printed:,} bytes; --debug shows what it prints.")
        if not options.debug:
            reports.warn_if_slow(outcome, options.game.cap_ms, is_score=request.mode == "score")

    require_one_format(as_json, as_csv)
    with flags.explaining_failure(request, options):
        runs.run(bots, request, options, report)
