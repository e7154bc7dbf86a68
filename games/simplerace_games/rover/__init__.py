"""The Mars rover of the ICFP Programming Contest 2008."""

from pathlib import Path

from simplerace_games.game import Game, Maps, OlderProtocol
from simplerace_games.rover.batch import PAUSE, RUNS_COUNTED, RoverBatch, frames_in_a_run
from simplerace_games.rover.house import HOUSE_BOTS
from simplerace_games.rover.learning import LEARNING
from simplerace_games.rover.rows import CRATER, Action, Rules, Sensors, Thing
from simplerace_games.rover.run import score_of
from simplerace_games.rover.words import WORDS
from simplerace_games.rover.worlds import GENERATED, runs_and_limit
from simplerace_protocol.errors import UserError

__all__ = ["GAME", "Action", "Rules", "Sensors", "Thing"]

LONGEST_TRIAL_MINUTES = 240


def _steps_of(name_or_text: str) -> dict[str, int]:
    runs, limit = runs_and_limit(name_or_text)
    if runs * limit > LONGEST_TRIAL_MINUTES * 60_000:
        raise UserError(
            "bad_map",
            f"the map's runs last over {LONGEST_TRIAL_MINUTES} minutes in all",
            "lower its timeLimit",
        )
    return {"steps": runs * (PAUSE + frames_in_a_run(limit)) + 1}


def _worst_score(rules: Rules) -> int:
    runs, limit = runs_and_limit(rules.map)
    return min(runs, RUNS_COUNTED) * score_of(CRATER, 0, limit)


GAME = Game(
    name="rover",
    words=WORDS,
    learning=LEARNING,
    script=Path(__file__).with_name("viewer.js"),
    python_starter=Path(__file__).parent / "python_starter/bot.py",
    rules_version=1,
    steps_per_second=10,
    seats=1,
    higher_wins=False,
    worst_score=_worst_score,
    sensor_type=Sensors,
    action_type=Action,
    rules_type=Rules,
    house_bots=HOUSE_BOTS,
    conditions={"solo": None},
    standard_trials=20,
    older_protocol=OlderProtocol("the 2008 protocol", "simplerace_bots.gateways.rover", 17676),
    batch=RoverBatch,
    kernels=[],
    maps=Maps([GENERATED], _steps_of, lambda secret: None),
    object_type=Thing,
    cap_ms=50,
    bots_module="simplerace_bots.rover",
    shipped_bots={
        "planner": "Estimates its own handling, and searches two stages of controls.",
    },
)
