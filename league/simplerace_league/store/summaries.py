"""A finished run's trials never change, so what they add up to is stored with it."""

import json

from simplerace_games.game import Game
from simplerace_league.contest.ranking import score_of
from simplerace_league.ladder.rules import match_score
from simplerace_league.records import QUALIFYING, Run, TrialScore
from simplerace_league.store.database import Database
from simplerace_league.store.reading import Reader


def summary_of(game: Game, run: Run, sides: list[list[TrialScore]]) -> str:
    """The score of a qualifying run, the result of a match, or else nothing."""
    found = {}
    if run.kind in QUALIFYING:
        found = vars(score_of(game, sides[0]))
    elif len(sides) == 2:
        found = match_score(game, sides)._asdict()
    return json.dumps(found, separators=(",", ":"))


def store_if_finished(db: Database, game: Game, run_id: int) -> None:
    read = Reader(db, game)
    run = read.run(run_id)
    if run and not run.left:
        sides = [read.trials(run, side) for side in range(len(run.entries))]
        db.rows("UPDATE runs SET summary = ? WHERE id = ?", summary_of(game, run, sides), run.id)


def fill_in(db: Database, game: Game) -> None:
    """Give a summary to each run that an older release finished."""
    for (run_id,) in db.rows("SELECT id FROM runs WHERE summary IS NULL"):
        store_if_finished(db, game, run_id)
    db.rows("DELETE FROM metadata WHERE key = 'lacks_summaries'")
