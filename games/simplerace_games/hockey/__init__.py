"""Shock hockey, after Blair and Sklar (1998)."""

from pathlib import Path

from simplerace_games.game import Game
from simplerace_games.hockey.batch import HockeyBatch, step_lanes
from simplerace_games.hockey.house import HOUSE_BOTS
from simplerace_games.hockey.learning import LEARNING
from simplerace_games.hockey.rows import Action, Rules, Sensors
from simplerace_games.hockey.starter import STARTER
from simplerace_games.hockey.words import WORDS

__all__ = ["GAME", "Action", "Rules", "Sensors"]

GAME = Game(
    name="hockey",
    words=WORDS,
    learning=LEARNING,
    script=Path(__file__).with_name("viewer.js"),
    python_starter=Path(__file__).parent / "python_starter/bot.py",
    rules_version=1,
    steps_per_second=100,
    seats=2,
    higher_wins=True,
    worst_score=lambda rules: -1,
    sensor_type=Sensors,
    action_type=Action,
    rules_type=Rules,
    house_bots=HOUSE_BOTS,
    conditions={"solo": None, "striker": "striker"},
    standard_trials=500,
    batch=HockeyBatch,
    kernels=[step_lanes],
    starter=STARTER,
    bots_module="simplerace_bots.hockey",
    shipped_bots={
        "elman": "A recurrent network, evolved solo. After Alan Blair and Elizabeth Sklar.",
        "linear-mirrored": "A network with no hidden units, evolved solo. After the same paper.",
    },
)
