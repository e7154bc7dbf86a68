"""`simplerace compare`."""

import json
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Annotated

from typer import Argument, Exit, Option

import simplerace
from simplerace._comparing import ComparisonResult
from simplerace_cli import replays
from simplerace_cli.outputs import check_output
from simplerace_cli.practice import options as flags
from simplerace_cli.practice import runs
from simplerace_cli.practice.options import command_for_trial
from simplerace_cli.practice.printing import print_seed
from simplerace_cli.practice.runs import Result
from simplerace_cli.terminal import (
    GameName,
    print_csv,
    print_table,
    require_one_format,
    say,
    warn,
)
from simplerace_games import DEFAULT_GAME
from simplerace_protocol import MAX_LANES
from simplerace_protocol.messages import Play
from simplerace_server.play.scoring import with_interval

WORSE = 3  # the exit code; 1 is an error, and 2 a mistake in the command


def _replay_of_b(replay: Path | None) -> Path | None:
    return replay and replay.with_stem(f"{replay.stem}-b")


def _play_both(a: str, b: str, request: Play, options: runs.Options) -> list[Result]:
    """Play two bots on the same trials. B's replay gets -b in its name."""
    runs.require_bots([a, b], options.game)
    first = runs.run([a], request, options)
    return [first, runs.run([b], request, replace(options, replay=_replay_of_b(options.replay)))]


def compare(
    a: Annotated[str, Argument(metavar="A", help=flags.BOT)],
    b: Annotated[
        str, Argument(metavar="B", help="The bot to compare it with, such as its earlier version.")
    ],
    trials: flags.Trials = None,
    game: GameName = DEFAULT_GAME,
    seed: flags.Seed = None,
    lanes: flags.Lanes = MAX_LANES,
    job_count: flags.Jobs = None,
    server: flags.ServerAddress = None,
    as_json: Annotated[bool, Option("--json", help="Print only the figures, as JSON.")] = False,
    as_csv: flags.AsCsv = False,
    trial: Annotated[
        list[int] | None,
        Option(
            metavar="N",
            help="Play only this trial of an earlier run, and show both bots together in "
            "the viewer. Give that run's --seed too. You can repeat this option.",
        ),
    ] = None,
    debug: flags.Debug = False,
    rule: flags.RuleChanges = None,
    map_file: flags.MapFile = None,
    replay: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Save the replay of A in this file, and that of B in a file with -b added to the "
            "name.",
            dir_okay=False,
        ),
    ] = None,
    fail_if_worse: Annotated[
        bool,
        Option(
            "--fail-if-worse",
            help=f"Exit with code {WORSE} if A is worse than B by more than chance explains.",
        ),
    ] = False,
) -> None:
    """Play two bots on the same trials, and say which is better.

    Use it to find out whether a change has improved your bot. It also lists the trials in which the
    two differ most.
    """
    require_one_format(as_json, as_csv)
    for output in (replay, _replay_of_b(replay)):
        check_output(output, "replay", [a, b, map_file])
    shows = trial is not None and not (server or as_json or as_csv)
    options = flags.options(
        game, lanes, job_count, server=server, debug=debug, replay=replay, record=shows
    )
    request = flags.request(
        options.game, rule, map_file, mode="score", trials=trials, seed=seed, trial=trial
    )
    with flags.explaining_failure(request, options):
        results = _play_both(a, b, request, options)
    first, second = (each.evaluation() for each in results)
    if first.name == second.name:  # two versions of a bot, in different folders
        first.name, second.name = a, b
    found = simplerace.compare(first, second)
    names = found["bots"]
    for each in found["most_different"]:
        each["command"] = command_for_trial(results[0].match.seed, each["trial"])
    if as_json:
        print(json.dumps(found))
    elif as_csv:
        print_csv(list(found.rows[0]), (each.values() for each in found.rows))
    else:
        _print(found, results[0])
    for name, result in zip(names, results, strict=True):
        if late := result.outcomes[0].done.late_steps:
            warn(f"{name} was late at {late:,} steps, so a part of the difference is its speed.")
    if shows:
        replays.show(" and ".join(names), [each.replay() for each in results], names)
    if fail_if_worse and found["verdict"] == "b":
        if as_json or as_csv:
            warn(found["summary"])
        raise Exit(WORSE)


def _print(found: ComparisonResult, first: Result) -> None:
    names, rows = found["bots"], []
    for name, figures in [*found["conditions"].items(), ("All", found)]:
        own = [each for each in found.rows if name in (each["condition"], "All")]
        means = (f"{fmean(each[side] for each in own):.2f}" for side in "ab")
        sign = "+" if figures["difference"] > 0 else ""
        difference = sign + with_interval(figures["difference"], figures["ci95"])
        rows.append([name, len(own), *means, difference])
    headings = ["Condition", "Trials", *names, "Difference"]
    print_table(headings, rows if len(found["conditions"]) > 1 else rows[:1])
    lower = "" if first.match.game.higher_wins else " Lower scores win."
    say(f"\nThe difference is {names[0]} minus {names[1]}, and ± is its 95% interval.{lower}")
    say(found["summary"])
    if found["trials"] > 1 and found["most_different"]:
        say("\nThese trials differ most. Each command shows both bots' runs together.")
        for each in found["most_different"]:
            scores = f"{names[0]} scored {each['a']:g} and {names[1]} {each['b']:g}"
            say(f"  In trial {each['trial']} ({each['condition']}), {scores}:")
            say(f"    {each['command']}")
    print_seed(first.outcomes[0].done)
