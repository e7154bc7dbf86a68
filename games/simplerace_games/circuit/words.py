"""What the pages say of this game."""

from collections.abc import Sequence

from simplerace_games.circuit.car import WRECKED
from simplerace_games.circuit.rows import Sensors
from simplerace_games.game import Batch, Words, counted, first_lane


def _amount(score: float) -> str:
    return f"{score:,.0f} m"


def _race_of(name: str, s: Sensors) -> str:
    line = f"{name} covered {_amount(s.dist_raced)} and finished {counted(s.laps, 'lap')}"
    if s.laps:
        line += f", the best in {s.best_lap_time:.2f} s"
    if s.damage > WRECKED:
        return f"{line}. The car was then wrecked."
    return f"{line}. The fuel then ran out." if s.fuel <= 0 else f"{line}."


def _ending(batch: Batch, names: Sequence[str]) -> list[str]:
    return list(map(_race_of, names, first_lane(batch, Sensors)))


WORDS = Words(
    title="Circuit racing",
    headline=["Six gears.", "Nineteen rays."],
    aim="Cover the most track before the time is up. "
    "The cars have the sensors of the TORCS championship.",
    key={
        "Large picture": "the road around one car; each car has the colour of its name",
        "Small loop": "the whole track, with a dot for each car",
        "Yellow dashes": "the edge of the road, with a wall beyond the verge",
    },
    driving="Up accelerates. Down brakes, and then reverses. The gears change by themselves.",
    score_label="Distance covered",
    amount=_amount,
    ending=_ending,
    front_bots=["driver", "cruiser"],
)
