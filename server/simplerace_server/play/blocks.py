"""Who sits where in which trials."""

from collections.abc import Sequence
from itertools import pairwise

from simplerace_games.game import Game
from simplerace_server.play.match import Block


def score_blocks(game: Game, trials: int) -> tuple[list[Block], list[str]]:
    """A qualifying score for player 0, and the house bots that are players 1 and up."""
    house = [opponent for opponent in game.conditions.values() if opponent]
    seats = game.seats if game.scores_every_seat else 1
    blocks = []
    for number, (condition, opponent) in enumerate(game.conditions.items()):
        rivals = [1 + house.index(opponent)] if opponent else []
        for seat, own in enumerate(_shares(range(number * trials, (number + 1) * trials), seats)):
            lineup = (*rivals * seat, 0) if seat else (0, *rivals)
            if own:
                blocks.append(Block(own, lineup, condition))
    return blocks, house


def pairing_blocks(trials: int, names: Sequence[str]) -> list[Block]:
    """Give each of two bots half of the trials in each seat.

    Names decide who begins, so only an odd trial depends on arrival.
    """
    if names[0] <= names[1]:
        half = (trials + 1) // 2
        return [Block(range(half), (0, 1)), Block(range(half, trials), (1, 0))]
    return [Block(range(trials // 2), (1, 0)), Block(range(trials // 2, trials), (0, 1))]


def rotating_blocks(trials: int, players: int) -> list[Block]:
    """The trials are shared among the seatings, and in each the first moves to the back."""
    return [
        Block(own, (*range(turn, players), *range(turn)))
        for turn, own in enumerate(_shares(range(trials), players))
    ]


def _shares(trials: range, count: int) -> list[range]:
    cuts = [-(-len(trials) * share // count) for share in range(count + 1)]
    return [trials[start:stop] for start, stop in pairwise(cuts)]
