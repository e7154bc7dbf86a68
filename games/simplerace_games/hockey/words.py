"""What the pages say of this game."""

from collections.abc import Sequence

from simplerace_games.game import Batch, Words


def _amount(score: float) -> str:
    return {1: "a goal", 0: "no goal", -1: "an own goal"}[int(score)]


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
    amount=_amount,
    ending=_ending,
    front_bots=["striker"],  # two house bots block each other, and seldom score
)
