"""Shock hockey, after Blair and Sklar (1998)."""

from collections.abc import Sequence
from math import sqrt
from pathlib import Path

from simplerace_games.game import Assignment, Batch, Game, Learning, Words
from simplerace_games.hockey.batch import HockeyBatch, step_lanes
from simplerace_games.hockey.contacts import HALF_BLADE, HALF_LENGTH, HALF_WIDTH
from simplerace_games.hockey.house import HOUSE_BOTS
from simplerace_games.hockey.rows import Action, Rules, Sensors
from simplerace_games.jit import jitable

__all__ = ["GAME", "Action", "Rules", "Sensors"]


def _amount(score: float) -> str:
    return {1: "a goal", 0: "no goal", -1: "no goal, and conceded one"}[int(score)]


def _ending(batch: Batch, names: Sequence[str]) -> list[str]:
    scores = [batch.scores(seat)[0] for seat in range(len(names))]
    if not any(scores):
        return ["The time ran out before the puck went into a goal."]
    if -1 in scores:
        return [f"The puck went into the goal that {names[scores.index(-1)]} defended."]
    return ["The puck went into the far goal before the time was up."]


WORDS = Words(
    title="Shock hockey",
    headline=["Two skates.", "One puck."],
    aim="Push the puck into the other goal, on a rink with hardly any friction. "
    "The first goal wins, and a player who is alone shoots at an empty goal.",
    key={
        "Bars": "the players, in the colours of their names",
        "Disc with a yellow trail": "the puck",
        "Boxes at the ends": "the goals; each player defends the one of its own colour",
    },
    driving="You shoot at the top goal. Your blade turns by itself to face that goal.",
    score_label="Goals",
    total_label="Goal difference",
    amount=_amount,
    ending=_ending,
    front_bots=["striker"],  # two house bots block each other, and seldom score
)


# How the bots that `simplerace new` writes play, which is as Python's starter does.
STARTER = (
    Assignment(
        "middle",
        "(left_x + right_x) / 2",
        note="Line up below the puck, and then drive up through it. The goal is at (0, 0.75).",
    ),
    Assignment("aside", "abs(middle - puck_x)"),
    Assignment("ahead", "0.1", when="aside < 0.03", otherwise="-0.15"),
    Assignment("x", "puck_x"),
    Assignment("y", "puck_y + ahead"),
    Assignment(
        "tilt",
        "0.07 * x",
        note="Each skate is pulled to its own place, which tilts the blade towards the goal.",
    ),
    Assignment("left_force_x", "2 * (x - 0.075 - left_x) - left_vx"),
    Assignment("left_force_y", "2 * (y - tilt - left_y) - left_vy"),
    Assignment("right_force_x", "2 * (x + 0.075 - right_x) - right_vx"),
    Assignment("right_force_y", "2 * (y + tilt - right_y) - right_vy"),
)


FAST = 2.0  # m/s


@jitable
def observe(s: Sensors) -> tuple[float, ...]:
    """Scale what a learner sees."""
    x, y = (s.left_x + s.right_x) / 2, (s.left_y + s.right_y) / 2
    blade = 2 * HALF_BLADE
    return (
        s.puck_x / HALF_WIDTH, s.puck_y / HALF_LENGTH, s.puck_vx / FAST, s.puck_vy / FAST,
        x / HALF_WIDTH, y / HALF_LENGTH, (s.puck_x - x) / HALF_WIDTH, (s.puck_y - y) / HALF_LENGTH,
        (s.right_y - s.left_y) / blade, (s.right_x - s.left_x) / blade,
        s.left_vx / FAST, s.left_vy / FAST, s.right_vx / FAST, s.right_vy / FAST,
        s.opponent_present, s.opponent_left_x / HALF_WIDTH, s.opponent_left_y / HALF_LENGTH,
        s.opponent_right_x / HALF_WIDTH, s.opponent_right_y / HALF_LENGTH,
    )  # fmt: skip


@jitable
def potential(s: Sensors) -> tuple[float]:
    dx, dy = s.puck_x - (s.left_x + s.right_x) / 2, s.puck_y - (s.left_y + s.right_y) / 2
    to_go = HALF_LENGTH - s.puck_y
    return (-0.2 * sqrt(dx * dx + dy * dy) - 0.5 * sqrt(s.puck_x * s.puck_x + to_go * to_go),)


LEARNING = Learning(observe, potential, score="score")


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
    weights_module="simplerace_bots.playing",
    standard_scores={
        "chaser": 0.13,
        "striker": 0.35,
        "elman": 0.58,
        "linear-mirrored": 0.62,
    },
    shipped_bots={
        "elman": "A recurrent network, evolved solo. After Alan Blair and Elizabeth Sklar.",
        "linear-mirrored": "A network with no hidden units, evolved solo. After the same paper.",
    },
)
