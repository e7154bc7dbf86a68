"""`simplerace league demo` and `simplerace league cec2007`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.league import demo_leagues as demos
from simplerace_cli.league.play import play_what_is_due
from simplerace_cli.terminal import GameName, print_table, say, with_interval
from simplerace_games import DEFAULT_GAME
from simplerace_league import queries
from simplerace_league.queries import ORGANISER

Keep = Annotated[
    Path | None,
    Argument(
        metavar="DIR",
        help="Keep the league in this new folder. By default it is deleted afterwards.",
    ),
]
Trials = Annotated[
    int | None,
    Option(
        metavar="N",
        help="How many trials to play in each condition, and for each pair of finalists.",
    ),
]


def demo(folder: Keep = None, game: GameName = DEFAULT_GAME, trials: Trials = None) -> None:
    """Play a demonstration league among the house bots."""
    with demos.house_bots_league(folder, game, trials) as league:
        play_what_is_due(league)


def cec2007(folder: Keep = None, trials: Trials = None) -> None:
    """Play the competition of 2007 again.

    The entries are rebuilt as built-in bots. Their results are printed beside Tables 4 and 5 of the
    competition's paper.
    """
    with demos.league_of_2007(folder, trials) as league:
        play_what_is_due(league)
        table = queries.standings(league, ORGANISER)
    say("\nTable 4: CompetitionScore\n")
    rows = [
        [row.team, *demos.TABLE_4[row.team], with_interval(row.score or 0, row.ci95)]
        for row in table.qualifying
    ]
    print_table(["Bot", "After", "2007", "Now"], rows, left=2)
    say("\nTable 5: head to head, among the finalists of then and of now\n")
    now = {}
    for pairing in table.pairings:
        sides = sorted(zip(pairing.teams, pairing.means, strict=True), key=_published_place)
        now[sides[0][0], sides[1][0]] = f"{sides[0][1]:.1f}/{sides[1][1]:.1f}"
    then = demos.TABLE_5
    pairs = [[*pair, then.get(pair, "-"), now.get(pair, "-")] for pair in then | now]
    print_table(["Bot", "Against", "2007", "Now"], pairs, left=2)


def _published_place(side: tuple[str, float]) -> int:
    return list(demos.TABLE_4).index(side[0])
