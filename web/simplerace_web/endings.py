"""How a trial or a match ended, in words: a headline, and the lines that say why."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

from simplerace_games.game import Batch, Game, counted


class Ending(TypedDict):
    headline: str
    lines: list[str]


class Side(NamedTuple):
    name: str
    verdict: str
    total: float = 0
    trials: int = 1


def of_trial(game: Game, batch: Batch, sides: Sequence[Side]) -> Ending:
    """`batch` is finished, and the trial is its first lane."""
    failures, first = _failures(sides), sides[0]
    if len(sides) > 1:
        headline = _winner(game, sides)
    elif failures:
        headline = f"{first.name} did not finish"
    else:
        headline = f"{first.name} scored {game.words.amount(first.total)}"
    lines = game.words.ending(batch, [side.name for side in sides])
    return Ending(headline=headline, lines=failures + lines)


def of_trials(game: Game, sides: Sequence[Side]) -> Ending:
    """Only those who played the same trials can be compared."""
    lines = [
        f"{side.name} had a mean score of {side.total / side.trials:,.2f} "
        f"in {counted(side.trials, 'trial')}."
        for side in sides
    ]
    is_contest = len(sides) > 1 and len({side.trials for side in sides}) == 1
    headline = _winner(game, sides) if is_contest else f"{sides[0].name} finished"
    return Ending(headline=headline, lines=_failures(sides) + lines)


def cut_short(sides: Sequence[Side], by_shutdown: bool) -> Ending:
    why = ["The server was shut down."] if by_shutdown else _failures(sides)
    return Ending(headline="The match was cut short", lines=why or ["The server had an error."])


def _winner(game: Game, sides: Sequence[Side]) -> str:
    best = (max if game.higher_wins else min)(side.total for side in sides)
    winners = [side.name for side in sides if side.total == best]
    return f"{winners[0]} won" if len(winners) == 1 else "It is a draw"


def _failures(sides: Sequence[Side]) -> list[str]:
    def cause(verdict: str) -> str:
        return "left or crashed" if verdict == "closed" else f"failed ({verdict.replace('_', ' ')})"

    return [
        f"{side.name} {cause(side.verdict)}, and so got the worst score."
        for side in sides
        if side.verdict != "ok"
    ]
