"""`simplerace compare`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

from typer import Argument, Option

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
    with_interval,
)
from simplerace_games import DEFAULT_GAME
from simplerace_protocol import MAX_LANES
from simplerace_protocol.messages import MAX_TRIALS, Play, to_wire
from simplerace_server.play.comparison import Comparison, Paired, compare_trials

TRIALS_LISTED = 6


def _replay_of_b(replay: Path | None) -> Path | None:
    return replay and replay.with_stem(f"{replay.stem}-b")


def compare_bots(
    a: str, b: str, request: Play, options: runs.Options
) -> tuple[Comparison, list[Result]]:
    """Play two bots on the same trials, and compare them.

    The request must have a seed. B's replay gets -b in its name.
    """
    runs.require_bots([a, b], options.game)
    first = runs.run([a], request, options)
    second = runs.run([b], request, replace(options, replay=_replay_of_b(options.replay)))
    trials = [
        Paired(one.trial, first.match.condition_of(one.trial) or "", one.score, other.score)
        for one, other in zip(first.outcomes[0].trials, second.outcomes[0].trials, strict=True)
    ]
    return compare_trials(trials, higher_wins=options.game.higher_wins), [first, second]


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
        found, results = compare_bots(a, b, request, options)
    names = _names(results, [a, b])
    if as_json:
        print(json.dumps(_as_json(found, results, names)))
    elif as_csv:
        rows = ([*each, each.difference] for each in found.trials)
        print_csv([*Paired._fields, "difference"], rows)
    else:
        _print(found, results, names)
    for name, result in zip(names, results, strict=True):
        if late := result.outcomes[0].done.late_steps:
            warn(f"{name} was late at {late:,} steps, so a part of the difference is its speed.")
    if shows:
        replays.show(" and ".join(names), [each.replay() for each in results], names)


def _names(results: Sequence[Result], typed: list[str]) -> list[str]:
    """Choose names that tell the bots apart.

    Two versions of a bot often have one name, in different folders.
    """
    short = [each.bots[0].name for each in results]
    return next(names for names in (short, typed, ["A", "B"]) if names[0] != names[1])


def _verdict(found: Comparison, names: Sequence[str]) -> str:
    lead, width = abs(found.difference.mean), found.difference.ci95
    if found.verdict == "same":
        return "The two bots scored the same in every trial."
    if found.verdict != "unclear":
        better, worse = names if found.verdict == "a" else names[::-1]
        return f"{better} is better than {worse}, by {with_interval(lead, width)} a trial."
    if width is None:
        return "That is too few trials to tell which bot is better."
    text = f"These trials cannot tell which is better, as {lead:.2f} ± {width:.2f} could be chance."
    if (needed := found.trials_needed()) > MAX_TRIALS:
        return f"{text} Any real difference is probably under {lead + width:.2f}."
    return f"{text} If the difference is real, --trials {needed} should show it."


def _as_json(found: Comparison, results: Sequence[Result], names: list[str]) -> dict[str, Any]:
    seed = results[0].match.seed
    return {
        "bots": names,
        "difference": found.difference.mean,
        "ci95": found.difference.ci95,
        "verdict": found.verdict,
        "summary": _verdict(found, names),
        "trials": len(found.trials),
        "seed": hex(seed),
        "conditions": {
            name: {"difference": each.mean, "ci95": each.ci95}
            for name, each in found.conditions.items()
        },
        "most_different": [
            each._asdict()
            | {"difference": each.difference, "command": command_for_trial(seed, each.trial)}
            for each in found.most_different(TRIALS_LISTED)
        ],
        "a": to_wire(results[0].outcomes[0].done),
        "b": to_wire(results[1].outcomes[0].done),
    }


def _print(found: Comparison, results: Sequence[Result], names: list[str]) -> None:
    rows = []
    for name, difference in [*found.conditions.items(), ("All", found.difference)]:
        own = [each for each in found.trials if name in (each.condition, "All")]
        means = (f"{fmean(getattr(each, side) for each in own):.2f}" for side in "ab")
        sign = "+" if difference.mean > 0 else ""
        rows.append(
            [name, len(own), *means, sign + with_interval(difference.mean, difference.ci95)]
        )
    headings = ["Condition", "Trials", *names, "Difference"]
    print_table(headings, rows if len(found.conditions) > 1 else rows[:1])
    lower = "" if results[0].match.game.higher_wins else " Lower scores win."
    say(f"\nThe difference is {names[0]} minus {names[1]}, and ± is its 95% interval.{lower}")
    say(_verdict(found, names))
    if len(found.trials) > 1 and (listed := found.most_different(TRIALS_LISTED)):
        say("\nThese trials differ most. Each command shows both bots' runs together.")
        for each in listed:
            scores = f"{names[0]} scored {each.a:g} and {names[1]} {each.b:g}"
            say(f"  In trial {each.trial} ({each.condition}), {scores}:")
            say(f"    {command_for_trial(results[0].match.seed, each.trial)}")
    print_seed(results[0].outcomes[0].done)
