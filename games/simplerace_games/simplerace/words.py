"""What the pages say of this game."""

from collections.abc import Sequence

from simplerace_games.game import Batch, Words, counted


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
    },
    driving="Up drives forward, and down backward. Left and right steer.",
    score_label="Waypoints taken",
    amount=_amount,
    ending=_ending,
    front_bots=["gp", "combined"],
)
