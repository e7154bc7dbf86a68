"""`simplerace score` and `simplerace race`."""

from typing import Annotated

from typer import Argument, Context, Option

from simplerace_cli.outputs import check_output
from simplerace_cli.practice import launching, rematch, runs
from simplerace_cli.practice import options as flags
from simplerace_cli.practice.printing import (
    print_json,
    print_many_bots,
    print_race,
    print_score,
    print_trials,
    warn_if_slow,
)
from simplerace_cli.terminal import (
    GameName,
    note,
    require_one_format,
)
from simplerace_games import DEFAULT_GAME
from simplerace_protocol import MAX_LANES
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Play
from simplerace_server.play.match import distinct_names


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
    trial: flags.ChosenTrials = None,
    debug: flags.Debug = False,
    rule: flags.RuleChanges = None,
    map_file: flags.MapFile = None,
    replay: flags.ReplayFile = None,
) -> None:
    """Measure a bot's score.

    The bot plays many trials in each of the game's conditions. The mean of these is its
    CompetitionScore, by which a league ranks it.
    """
    require_one_format(as_json, as_csv)
    check_output(replay, "replay", [bot, map_file])
    options = flags.options(game, lanes, job_count, server=server, debug=debug, replay=replay)
    request = flags.request(
        options.game, rule, map_file, mode="score", trials=trials, seed=seed, trial=trial
    )
    _run([bot], request, options, as_json, as_csv)


def race(
    context: Context,
    bot: Annotated[str, Argument(metavar="BOT", help=flags.BOT)],
    opponents: Annotated[
        list[str] | None,
        Argument(
            metavar="BOT",
            help="Its opponents. Leave them out to race alone. With --server, you can name a "
            "team of that server's league. Name a replay to play its trials against the recorded "
            "actions.",
        ),
    ] = None,
    trials: Annotated[
        int | None,
        Option(
            metavar="N",
            help="How many trials to play. The default is 1. In a round robin it is the "
            "game's standard number for each pair, which is 500 in simplerace.",
        ),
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
    every_pair: Annotated[
        bool,
        Option(
            "--round-robin",
            help="Race every pair of the bots on the same trials, and print a table of their mean "
            "scores. With --csv there is a row for each pair.",
        ),
    ] = False,
    side: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The side of the replay that your bot replaces. By default this is the side for "
            "which it was downloaded, or else the one with your bot's name, or else its first bot.",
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
    trial: flags.ChosenTrials = None,
    debug: flags.Debug = False,
    rule: flags.RuleChanges = None,
    map_file: flags.MapFile = None,
) -> None:
    """Race a bot alone, against other bots, or against a replay."""
    require_one_format(as_json, as_csv)
    opponent, *others = opponents or [""]
    check_output(replay, "replay", [bot, opponent, *others, map_file])
    clock = "realtime" if realtime else None
    elsewhere = {"--server": server, "--room": room}
    if any(map(rematch.is_replay, [bot, opponent, *others])):
        if others or rematch.is_replay(bot):
            raise UserError(
                "misplaced_replay",
                "a replay can only be the one opponent of a bot",
                "name your bot, and then the replay",
            )
        recorded = rematch.read(opponent)
        is_other_game = game != recorded.game and flags.was_typed(context, "game")
        flags.refuse_options(
            "a replay is played on your machine, with its own game, seed, rules and trials",
            {"--seed": seed, "--rule": rule, "--map": map_file, "--trials": trials}
            | {"--game": is_other_game or None, "--round-robin": every_pair or None}
            | elsewhere,
        )
        options = flags.options(
            recorded.game, lanes, job_count, debug=debug, replay=replay, against=recorded, side=side
        )
        request = Play.parse({"trial": trial, "clock": clock})
        _run([bot], request, options, as_json, as_csv)
        return
    flags.refuse_options("only a replay has a side to replace", {"--side": side})
    if every_pair:
        from simplerace_cli.practice import round_robin  # it loads the league's package

        flags.refuse_options(
            "a round robin is played on your machine, and saves no replay",
            {"--replay": replay, **elsewhere},
        )
        options = flags.options(game, lanes, job_count, debug=debug)
        trials = options.game.standard_trials if trials is None else trials
        request = flags.request(
            options.game, rule, map_file, clock=clock, trials=trials, seed=seed, trial=trial
        )
        with flags.explaining_failure(request, options):
            round_robin.run([bot, *(opponents or [])], request, options, as_json, as_csv)
        return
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
        clock=clock,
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
        if options.against:
            rematch.report(result, options.against, options.side, as_json, as_csv)
        elif as_json:
            print_json(outcome)
        elif as_csv:
            print_trials(outcome, result.match)
        elif request.mode == "score":
            print_score(names[0], outcome, result.match)
        elif len(names) > 2:
            print_many_bots(distinct_names(names), result.outcomes)
        else:
            rivals = [request.opponent] if request.opponent else []
            print_race([*distinct_names(names + rivals), "opponent"], outcome)
        if result.printed:
            note(f"{names[0]} printed {result.printed:,} bytes; --debug shows what it prints.")
        if not options.debug:
            warn_if_slow(outcome, options.game.cap_ms, is_score=request.mode == "score")

    with flags.explaining_failure(request, options):
        runs.run(bots, request, options, report)
