"""A race between every pair of some bots, and their table of mean scores."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import combinations
from typing import Any

from simplerace_cli.pairings import head_to_head_cells
from simplerace_cli.practice import launching, runs
from simplerace_cli.practice.printing import print_seed
from simplerace_cli.terminal import print_csv, print_table, say, warn
from simplerace_games.game import Game, counted
from simplerace_league.contest.ranking import Pairing, pairing_of
from simplerace_league.records import TrialScore
from simplerace_league.spreadsheet import as_text
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Play
from simplerace_server.play.match import distinct_names

MAX_BOTS = 32


def run(bots: list[str], request: Play, options: runs.Options, as_json: bool, as_csv: bool) -> None:
    """Play every pair on the same trials, and print the results. The request must have a seed."""
    if not 2 <= len(bots) <= MAX_BOTS:
        raise UserError(
            "too_many_bots" if len(bots) > MAX_BOTS else "too_few_bots",
            f"a round robin takes 2 to {MAX_BOTS} bots, not {len(bots)}",
            "name that many",
        )
    names = _names(bots, options.game)
    pairings = []
    for pair in combinations(range(len(bots)), 2):
        outcomes = runs.run([bots[each] for each in pair], request, options).outcomes
        two = [names[each] for each in pair]
        sides = [
            [
                TrialScore(
                    trial=each.trial,
                    score=each.score,
                    late_steps=each.late_steps,
                    verdict=each.verdict,
                )
                for each in outcome.trials
            ]
            for outcome in outcomes
        ]
        pairings.append(pairing_of(options.game, two, sides))
        for name, outcome in zip(two, outcomes, strict=True):
            if late := outcome.done.late_steps:
                warn(f"{name} was late at {late:,} steps of the race of {' and '.join(two)}.")
    done, rows = outcomes[0].done, list(map(_row, pairings))
    if as_json:
        run_keys = {"seed": done.seed, "rules_version": done.rules_version}
        print(json.dumps({"bots": names, "pairs": rows, **run_keys}))
    elif as_csv:
        print_csv(list(rows[0]), (map(as_text, row.values()) for row in rows))
    else:
        _print(names, pairings, options.game)
        print_seed(done)


def _names(bots: list[str], game: Game) -> list[str]:
    """Name the bots as a race does, or by their paths if that does not tell them apart."""
    with ExitStack() as cleanup:
        names = [launching.find_program(bot, game.name, cleanup).name for bot in bots]
    return names if len(set(names)) == len(set(bots)) == len(bots) else distinct_names(bots)


def _row(pairing: Pairing) -> dict[str, Any]:
    return {
        "bot": pairing.teams[0],
        "opponent": pairing.teams[1],
        "trials": pairing.trials,
        "mean": pairing.means[0],
        "opponent_mean": pairing.means[1],
        "difference": pairing.difference,
        "ci95": pairing.ci95,
        "level": pairing.level,
    }


def _print(names: list[str], pairings: Sequence[Pairing], game: Game) -> None:
    cells = head_to_head_cells(pairings)
    wins = dict.fromkeys(names, 0.0)
    for pairing in pairings:
        for name, won in zip(pairing.teams, pairing.wins, strict=True):
            wins[name] += won
    rows = [
        [number, name, *(cells.get((name, rival), "-") for rival in names), f"{wins[name]:g}"]
        for number, name in enumerate(names, 1)
    ]
    rivals = (f"v {number}" for number in range(1, len(names) + 1))
    print_table(["#", "Bot", *rivals, "Wins"], rows, left=2)
    lower = "" if game.higher_wins else " Lower scores win."
    trials = counted(pairings[0].trials, "trial")
    say(f"\nEach cell has the mean scores of {trials}, the row's bot first.{lower}")
    if any(pairing.level for pairing in pairings):
        say("A difference that could be chance is marked with ≈.")
