"""What the pages say of this game."""

from collections.abc import Sequence

from simplerace_games.game import Words
from simplerace_games.rover.batch import RUNS_COUNTED, RoverBatch
from simplerace_games.rover.rows import CRATER, HOME, MARTIAN, TIMEOUT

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
    amount=_amount,
    ending=_ending,
    front_bots=["swerver"],
)
