"""simplerace, as the engine of the 2007 competition played it."""

from collections.abc import Sequence
from pathlib import Path

from simplerace_games.game import Assignment, Batch, Game, OlderProtocol, Words, counted
from simplerace_games.simplerace.batch import RaceBatch, spread, start_lanes, step_lanes
from simplerace_games.simplerace.faults import FAULTS
from simplerace_games.simplerace.house import HOUSE_BOTS
from simplerace_games.simplerace.learning import LEARNING
from simplerace_games.simplerace.rows import Action, Rules, Sensors


def _amount(score: float) -> str:
    return counted(score, "waypoint")


def _ending(batch: Batch, names: Sequence[str]) -> list[str]:
    taken = (f"{name} took {_amount(batch.scores(seat)[0])}." for seat, name in enumerate(names))
    return ["The time is up.", *taken]


WORDS = Words(
    title="Waypoint race",
    headline=["Two cars.", "One waypoint."],
    aim="Take more waypoints than the other car before the time is up. "
    "This is the car game of the 2007 IEEE CEC competition.",
    key={
        "Yellow circle": "the waypoint, which the first car to reach it takes",
        "Dashed circle": "the waypoint that comes next",
        "Cars": "the players, in the colours of their names",
        "Car in a dashed ring": "one that has left the picture, far along the dashed line",
    },
    driving="Up drives forward, and down backward. Left and right steer.",
    score_label="Waypoints taken",
    total_label="Waypoints taken",
    amount=_amount,
    ending=_ending,
    ending_has_scores=True,
    front_bots=["gp", "combined"],
)


# How the bots that `simplerace new` writes play, which is as Python's starter does.
STARTER = (
    Assignment("passes", "passed + opponent_passed"),
    Assignment("on_waypoint", "0", "passes > 0", "on_waypoint + 1", is_kept=True),
    Assignment(
        "limit",
        "7 / 3",
        when="on_waypoint > 100",
        otherwise="7",
        note="Too many steps on one waypoint mean that we circle it. Slowing tightens the turn.",
    ),
    Assignment("motor", "1", when="speed < limit"),
    Assignment("steer", "-1", when="angle_to_waypoint > 0", otherwise="1"),
)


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
    weights_module="simplerace_bots.playing",
    standard_scores={
        "greedy": 10.7,
        "sensible": 11.66,
        "neat": 14.4,
        "ctrnn": 16.4,
        "gp": 16.84,
        "force-field": 18.8,
        "critic": 20.2,
        "fuzzy-planner": 21.1,
        "champion": 26.9,
    },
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
