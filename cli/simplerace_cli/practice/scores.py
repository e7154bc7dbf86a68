"""`simplerace score` and `simplerace race`, and their results for people and for programs."""

import json
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.outputs import check_output
from simplerace_cli.practice import launching, runs
from simplerace_cli.practice import options as flags
from simplerace_cli.terminal import (
    GameName,
    note,
    print_csv,
    print_table,
    require_one_format,
    say,
    warn,
)
from simplerace_games import DEFAULT_GAME
from simplerace_protocol import MAX_LANES
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Done, Play, to_wire
from simplerace_server.play.match import Match, distinct_names
from simplerace_server.play.practice import VERSION, BotResult
from simplerace_server.play.scoring import estimate, trial_rows, with_interval

MOST_ROWS = 20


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
    check_output(replay, "replay", [bot, map_file])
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
    check_output(replay, "replay", [bot, opponent, *others, map_file])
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

    require_one_format(as_json, as_csv)
    with flags.explaining_failure(request, options):
        runs.run(bots, request, options, report)


def print_json(outcome: BotResult) -> None:
    print(json.dumps(to_wire(outcome.done)))


def print_trials(outcome: BotResult, match: Match) -> None:
    rows = trial_rows(match, outcome.trials)
    print_csv(list(rows[0]), (each.values() for each in rows))


def print_score(name: str, outcome: BotResult, match: Match) -> None:
    rows = []
    for condition, group in groupby(outcome.trials, lambda each: match.condition_of(each.trial)):
        results = list(group)
        rivals = [each.opponent_score for each in results if each.opponent_score is not None]
        own = _mean([each.score for each in results])
        late = sum(each.late_steps for each in results)
        rows.append([condition, len(results), own, _mean(rivals) if rivals else None, late])
    print_table(["Condition", "Trials", name, "Opponent", "Late steps"], rows)
    done = outcome.done
    say("")
    if done.competition_score is not None:
        caveat = "" if done.standard else ", not comparable: the rules or trials were changed"
        caveat += "" if match.game.higher_wins else "; lower wins"
        say(f"CompetitionScore {with_interval(done.mean, done.ci95)} (95% interval){caveat}")
    if (milliseconds := outcome.ms_a_step) is not None:
        say(f"Time a step {milliseconds:.4f} ms (a league's default cap is {match.game.cap_ms} ms)")
    print_seed(done)


def print_race(names: Sequence[str], outcome: BotResult) -> None:
    trials = outcome.trials
    own = [each.score for each in trials]
    rivals = [each.opponent_score for each in trials if each.opponent_score is not None]
    columns = [own, rivals] if rivals else [own]
    rows: list[list[object]] = []
    if len(trials) <= MOST_ROWS:
        for each, *scores in zip(trials, *columns, strict=True):
            rows.append([each.trial, *(f"{score:g}" for score in scores), each.late_steps])
    if len(trials) > 1:
        rows.append([f"Mean of {len(trials)}", *map(_mean, columns), outcome.done.late_steps])
    print_table(["Trial", *names[: len(columns)], "Late steps"], rows)
    say("")
    if rivals and len(trials) > 1:
        lead = estimate([ours - theirs for ours, theirs in zip(own, rivals, strict=True)])
        unclear = ", which could be chance" if abs(lead.mean) <= (lead.ci95 or 0) else ""
        say(f"Difference {with_interval(lead.mean, lead.ci95)} (95% interval){unclear}")
    if faults := {each.opponent_verdict for each in trials} - {"ok", None}:
        say(f"The opponent failed ({faults.pop()}), and lost its unfinished trials")
    print_seed(outcome.done)


def print_many_bots(names: Sequence[str], outcomes: Sequence[BotResult]) -> None:
    rows = [
        [name, with_interval(each.done.mean, each.done.ci95), each.done.late_steps]
        for name, each in zip(names, outcomes, strict=True)
    ]
    print_table(["Bot", "Mean score", "Late steps"], rows)
    say("")
    print_seed(outcomes[0].done)


def warn_if_slow(outcome: BotResult, cap_ms: float, *, is_score: bool) -> None:
    """Warn of late steps, and of a score that is above the cap.

    A short race says more about the machine's load than about the bot's speed.
    """
    if late := outcome.done.late_steps:
        warn(f"{late:,} steps were late: the bot's answer did not come in time to drive them.")
    if is_score and (milliseconds := outcome.ms_a_step or 0) > cap_ms:
        warn(
            f"{milliseconds:.2f} ms a step is above a league's default cap of {cap_ms} ms, "
            "where the bot would be late and lose those steps. Few trials or a busy machine "
            "overstate it."
        )


def _mean(scores: Sequence[float]) -> str:
    summary = estimate(scores)
    return with_interval(summary.mean, summary.ci95)


def print_seed(done: Done) -> None:
    if done.seed:
        say(f"Seed {done.seed}, rules version {done.rules_version}, simplerace {VERSION}")
