"""The Mars rover of the ICFP Programming Contest 2008."""

from collections.abc import Sequence
from math import atan2, cos, hypot, radians, sin
from pathlib import Path

from simplerace_games.game import Game, Learning, Maps, OlderProtocol, Words
from simplerace_games.rover.batch import PAUSE, RUNS_COUNTED, RoverBatch, frames_in_a_run
from simplerace_games.rover.house import HOUSE_BOTS
from simplerace_games.rover.rows import (
    CRATER,
    HOME,
    MARTIAN,
    TIMEOUT,
    Action,
    Rules,
    Sensors,
    Thing,
)
from simplerace_games.rover.run import score_of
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


OUTCOMES = {
    HOME: "got home",
    TIMEOUT: "ran out of time",
    MARTIAN: "was caught by a Martian",
    CRATER: "fell into a crater",
}


def _amount(score: float) -> str:
    return f"{score:,.0f} ms"


def _ending(batch: RoverBatch, names: Sequence[str]) -> list[str]:
    scores = batch.run_scores
    best = sorted(range(len(scores)), key=scores.__getitem__)[:RUNS_COUNTED]
    lines = [
        f"Run {run + 1} {OUTCOMES[outcome]}: {_amount(scores[run])}"
        + (", which counts." if run in best else ".")
        for run, outcome in enumerate(batch.run_outcomes)
    ]
    if len(scores) < len(batch.world.runs):
        lines.append("The trial ended early, and each unfinished run counts as out of time.")
    return [*lines, "The score is the sum of the best three runs, and lower is better."]


WORDS = Words(
    title="Mars rover",
    headline=["Five runs.", "One way home."],
    aim="Get the rover home quickly, as in the ICFP contest of 2008. The best three runs count. "
    "A run that fails, or is still to come, costs more than the time limit.",
    key={
        "Red arrow": "the rover, which sees only what is in the blue oval",
        "Yellow circle": "home",
        "Grey discs": "boulders, off which it bounces",
        "Brown rings": "craters, which end a run",
        "Green arrows": "Martians, which end a run",
    },
    driving="Up accelerates, and down brakes. Left and right turn the rover.",
    score_label="Time of the best three runs",
    total_label="Time in milliseconds",
    amount=_amount,
    ending=_ending,
    front_bots=["swerver"],
)


NEAREST = 8  # objects
KINDS = ("boulder", "crater", "martian")


def _towards(s: Sensors, x: float, y: float) -> tuple[float, float]:
    angle = atan2(y - s.y, x - s.x) - radians(s.heading)
    return sin(angle), cos(angle)


def observe(s: Sensors) -> tuple[float, ...]:
    """Scale what a learner sees."""

    def gap(thing: Thing) -> float:
        return hypot(thing.x - s.x, thing.y - s.y) - thing.radius

    view = max(s.front_view, s.rear_view, 1)
    row = [s.running, s.speed / (s.max_speed or 1), s.pedal, s.steering / 2]
    row += *_towards(s, 0, 0), hypot(s.x, s.y) / s.size
    things = sorted((each for each in s.objects if each.kind in KINDS), key=gap)[:NEAREST]
    for each in things:
        row += *_towards(s, each.x, each.y), gap(each) / view, each.radius / view
        row += (each.kind == kind for kind in KINDS)
    return (*row, *[0, 0, 1, 0, 0, 0, 0] * (NEAREST - len(things)))


def potential(s: Sensors) -> tuple[float]:
    """The way home at full speed, in the score's milliseconds."""
    return (-1000 * s.running * hypot(s.x, s.y) / (s.max_speed or 1),)


LEARNING = Learning(observe, potential, score="score")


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
    weights_module="simplerace_bots.playing",
    standard_scores={
        "beeline": 52973.5,
        "swerver": 29043.5,
        "planner": 27886,
    },
    shipped_bots={
        "planner": "Estimates its own handling, and searches two stages of controls.",
    },
)
