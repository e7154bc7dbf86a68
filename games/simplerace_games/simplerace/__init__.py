"""simplerace, as the engine of the 2007 competition played it."""

from pathlib import Path

from simplerace_games.game import Game, OlderProtocol
from simplerace_games.simplerace.batch import RaceBatch, spread, start_lanes, step_lanes
from simplerace_games.simplerace.faults import FAULTS
from simplerace_games.simplerace.house import HOUSE_BOTS
from simplerace_games.simplerace.learning import LEARNING
from simplerace_games.simplerace.rows import Action, Rules, Sensors
from simplerace_games.simplerace.starter import STARTER
from simplerace_games.simplerace.words import WORDS

GAME = Game(
    name="simplerace",
    words=WORDS,
    learning=LEARNING,
    script=Path(__file__).with_name("viewer.js"),
    rules_version=1,
    steps_per_second=20,
    seats=2,
    higher_wins=True,
    worst_score=lambda rules: 0,
    sensor_type=Sensors,
    action_type=Action,
    rules_type=Rules,
    house_bots=HOUSE_BOTS,
    conditions={"solo": None, "sensible": "sensible", "combined": "combined"},
    standard_trials=500,
    older_protocol=OlderProtocol("the 2007 protocol", "simplerace_bots.gateways.simplerace", 6524),
    batch=RaceBatch,
    kernels=[spread, start_lanes, step_lanes],
    faults=FAULTS,
    starter=STARTER,
    bots_module="simplerace_bots.race",
    shipped_bots={
        "neat": "One NEAT network. After Matt Simmerson.",
        "modular": "One network picks the waypoint, another drives. After Pete Burrow.",
        "incremental": "NEAT, taught track by track. After Aravind Gowrisankar.",
        "ctrnn": "Three continuous-time recurrent networks. After Thomas Haferlach.",
        "fuzzy-mlp": "An MLP over four fuzzy systems. After Philip Hingston's class.",
        "critic": "A learned time to the waypoint. After Itamar Elhanany and Shay Berant.",
        "force-field": "Follows the field of three charges. After Chin Hiong Tan.",
        "hybrid": "Two networks, rules and simulation. After Tomoharu Nakashima.",
        "fuzzy-planner": "Fuzzy rules and a plan. After Ho Duc Thang and Jonathan Garibaldi.",
        "champion": "A short search over learned values. The strongest.",
    },
)
