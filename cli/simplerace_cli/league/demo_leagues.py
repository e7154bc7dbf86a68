"""Whole leagues of built-in bots: a demonstration, and the competition of 2007."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from simplerace_bots import builtin
from simplerace_cli.league.folders import opened
from simplerace_games import find_game
from simplerace_league import commands
from simplerace_league.commands import ORGANISER, Bot
from simplerace_league.service import League
from simplerace_league.settings import Settings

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
    """With all its entries in, and nothing played yet. With no folder, it is not kept."""
    for bot in bots:
        builtin.command(game, bot)  # refuses one that cannot play here
    with ExitStack() as stack:
        folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        keys = {"game": game, "trials": trials, "finals_trials": trials}
        commands.create(folder, Settings.parse(keys | settings))
        league = stack.enter_context(opened(folder))
        for bot in bots:
            commands.add_entry(league, ORGANISER, bot, Bot("builtin", bot), league.now())
        commands.close(league, ORGANISER)
        yield league
