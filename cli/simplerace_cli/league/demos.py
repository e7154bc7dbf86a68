"""`simplerace league demo` and `simplerace league cec2007`."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_bots import builtin
from simplerace_cli.league.folders import opened
from simplerace_cli.league.playing import play_what_is_due
from simplerace_cli.terminal import GameName, note, print_table, say
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_league.contest.handing_in import Bot, add_entry
from simplerace_league.contest.phases import close, create, publish
from simplerace_league.contest.results import standings
from simplerace_league.people.callers import ORGANISER
from simplerace_league.settings import Settings
from simplerace_league.store.folder import League
from simplerace_server.play.scoring import with_interval

Keep = Annotated[
    Path | None,
    Argument(
        metavar="DIR",
        help="Keep the league in this new folder, with its results published. By default it "
        "is deleted afterwards.",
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
    with house_bots_league(folder, game, trials) as league:
        play_what_is_due(league)


def cec2007(folder: Keep = None, trials: Trials = None) -> None:
    """Play the competition of 2007 again.

    The entries are rebuilt as built-in bots. Their results are printed beside Tables 4 and 5 of the
    competition's paper.
    """
    with league_of_2007(folder, trials) as league:
        play_what_is_due(league)
        table = standings(league, ORGANISER)
    say("\nTable 4: CompetitionScore\n")
    rows = [
        [row.team, *TABLE_4[row.team], with_interval(row.score or 0, row.ci95)]
        for row in table.qualifying
    ]
    print_table(["Bot", "After", "2007", "Now"], rows, left=2)
    say("\nTable 5: head to head, among the finalists of then and of now\n")
    now = {}
    for pairing in table.pairings:
        sides = sorted(zip(pairing.teams, pairing.means, strict=True), key=_published_place)
        now[sides[0][0], sides[1][0]] = f"{sides[0][1]:.1f}/{sides[1][1]:.1f}"
    then = TABLE_5
    pairs = [[*pair, then.get(pair, "-"), now.get(pair, "-")] for pair in then | now]
    print_table(["Bot", "Against", "2007", "Now"], pairs, left=2)


def _published_place(side: tuple[str, float]) -> int:
    return list(TABLE_4).index(side[0])


FEWER_WITHOUT_NUMBA = 10  # without compiled rules, all the trials would take minutes
FINALISTS = 5  # so that the four of 2007 are among them
TABLE_4 = {
    "fuzzy-planner": ("Ho Duc Thang and Jon Garibaldi", 20.3),
    "hybrid": ("Tomoharu Nakashima", 19.5),
    "force-field": ("Chin Hiong Tan", 19.1),
    "critic": ("Itamar Elhanany and Shay Berant", 19.0),
    "fuzzy-mlp": ("Philip Hingston and his class", 18.7),
    "gp": ("Bob MacCallum", 16.9),
    "ctrnn": ("Thomas Haferlach", 16.5),
    "incremental": ("Aravind Gowrisankar", 15.4),
    "modular": ("Pete Burrow", 15.2),
    "neat": ("Matt Simmerson", 14.0),
    "sensible": ("the organisers", 11.6),
    "greedy": ("the organisers", 10.9),
    "combined": ("the organisers", 9.6),
}
TABLE_5 = {
    ("fuzzy-planner", "hybrid"): "17.6/11.2",
    ("fuzzy-planner", "force-field"): "19.2/19.1",
    ("fuzzy-planner", "critic"): "18.3/17.5",
    ("hybrid", "force-field"): "13.0/18.8",
    ("hybrid", "critic"): "13.7/18.5",
    ("force-field", "critic"): "19.4/19.4",
}


def house_bots_league(
    folder: Path | None, game: str, trials: int | None
) -> AbstractContextManager[League]:
    chosen = find_game(game)
    if not trials and not find_spec("numba"):
        trials = 2 * max(1, chosen.standard_trials // FEWER_WITHOUT_NUMBA // 2)
    ladder = {"on": chosen.seats > 1, "matches": 4}
    if trials:
        ladder["trials"] = 2 * max(1, trials // 20)
    bots = chosen.house_bots
    return _closed_league(folder, game, trials, bots, name="Demonstration", ladder=ladder)


def league_of_2007(folder: Path | None, trials: int | None) -> AbstractContextManager[League]:
    return _closed_league(
        folder, "simplerace", trials, TABLE_4, name="CEC 2007", finalists=FINALISTS
    )


@contextmanager
def _closed_league(
    folder: Path | None, game: str, trials: int | None, bots: Iterable[str], **settings: object
) -> Iterator[League]:
    """Make a league with all its entries in, for the caller to play. If kept, it is published."""
    for bot in bots:
        builtin.command(game, bot)  # refuses one that cannot play here
    with ExitStack() as stack:
        path = folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        keys = {"game": game, "trials": trials, "finals_trials": trials}
        create(path, Settings.parse(keys | settings))
        league = stack.enter_context(opened(path))
        for bot in bots:
            add_entry(league, ORGANISER, bot, Bot("builtin", bot), league.now())
        close(league, ORGANISER, confirm=True)
        yield league
        if folder:  # it has no provisional scores, so until now the public would see none at all
            publish(league, ORGANISER, confirm=True)
            note(f"The results are now published, and the league is in {folder}.")
