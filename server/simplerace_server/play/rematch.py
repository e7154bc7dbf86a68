"""A rematch plays a replay's trials again, with a bot in place of one of its sides."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from simplerace_games import find_game
from simplerace_games.game import Game, Rows
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Play
from simplerace_server.play.match import Block, Player, distinct_names
from simplerace_server.play.practice import Plan, consecutive, match_of
from simplerace_server.play.replay import Replay, Seat, actions_of


class RecordedBot(Player):
    """A side of a replay. It repeats its actions and its failures, unless it is a house bot."""

    def __init__(
        self, name: str, house: str | None, game: Game, steps: int, seats: Mapping[int, Seat]
    ) -> None:
        super().__init__(name, house)
        self.is_entrant = False
        self._game, self._steps, self._seats = game, steps, seats

    def start(self, trials: range, seat: int, sensors: Rows, actions: Rows) -> None:
        lanes = [self._seats[trial] for trial in trials]
        self.verdict = lanes[0].verdict  # a block ends where this changes
        if not self.house:
            self._actions, self._recording = actions, actions_of(self._game, self._steps, lanes)

    def ask(self, step: int) -> None:
        size = len(self._actions)
        self._actions[:] = self._recording[step * size : (step + 1) * size]


class _Side(NamedTuple):
    name: str
    house: str | None


class _Seating(NamedTuple):
    lineup: tuple[int, ...]
    verdicts: list[str]  # of the opponents


def plan_rematch(replay: Replay, own_seats: Sequence[int], request: Play) -> Plan:
    """Plan a replay's trials with player 0 in these seats, one for each trial.

    The request gives the clock and its limits, and may choose among the trials.
    """
    sides: dict[_Side, dict[int, Seat]] = {}
    seatings: dict[int, _Seating] = {}
    for trial, own in zip(replay.trials, own_seats, strict=True):
        others = [seat for number, seat in enumerate(trial.seats) if number != own]
        lineup = []
        for name, seat in zip(distinct_names([each.name for each in others]), others, strict=True):
            side = _Side(name, seat.house)
            sides.setdefault(side, {})[trial.trial] = seat
            lineup.append(1 + list(sides).index(side))
        lineup.insert(own, 0)
        seatings[trial.trial] = _Seating(tuple(lineup), [seat.verdict for seat in others])
    if missing := set(request.trial or []) - seatings.keys():
        raise UserError(
            "no_such_trial",
            f"the replay has no trial {min(missing)}",
            f"its first is {min(seatings)}, and its last {max(seatings)}",
        )
    blocks = [
        Block(trials, seating.lineup)
        for seating, alike in groupby(sorted(seatings), seatings.__getitem__)
        for trials in consecutive(list(alike))
    ]
    game = find_game(replay.game)
    rules = game.rules(replay.rules)
    recorded = [
        partial(RecordedBot, side.name, side.house, game, rules.steps, seats)
        for side, seats in sides.items()
    ]
    match = match_of(game, rules, replay.seed, blocks, request)
    return Plan(match, house=[], standard=False, recorded=recorded)


class RecordedScores(NamedTuple):
    score: float
    opponent_score: float | None  # the best of the others, as in a trial's result


def recorded_scores(replay: Replay, own_seats: Sequence[int]) -> dict[int, RecordedScores]:
    """What the side in these seats and its opponent scored, by the trial's index."""
    best = max if find_game(replay.game).higher_wins else min
    scores = {}
    for trial, own in zip(replay.trials, own_seats, strict=True):
        others = [seat.score for number, seat in enumerate(trial.seats) if number != own]
        scores[trial.trial] = RecordedScores(trial.seats[own].score, best(others, default=None))
    return scores
