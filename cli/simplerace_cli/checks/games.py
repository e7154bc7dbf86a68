"""The checks of a game. Each says what to change if it fails."""

import hashlib
import math
import os
import re
import subprocess
import sys
import time
from array import array
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, NamedTuple

from simplerace import evaluate
from simplerace_cli.checks import Report
from simplerace_games import find_game
from simplerace_games.columns import Column, columns_of
from simplerace_games.game import Batch, Game, Restartable, Rows, counted
from simplerace_games.registry import describe_error
from simplerace_games.shapes import COLOURS, Shape, bounds, picture
from simplerace_protocol.errors import UserError
from simplerace_server.clock import Clock, run_loop
from simplerace_server.play.match import Block, Match, Player, play
from simplerace_server.play.replay import Recorder, Replay, recompute
from simplerace_server.play.scoring import estimate

SEED = 1
STEPS = 6000  # at most, for one look at a game
SHORT_STEPS = 500  # of a trial that is only compared with another
FEW_STEPS = 20
FAIRNESS_STEPS = 150_000
MAX_SHAPES = 2000
SLOW_SCORE_SECONDS = 30
RANDOMNESS = (
    "Take all randomness from the `random` that you are given, and none from the random module or "
    "the clock. House bots must not be random."
)


class Failed(Exception):
    """What went wrong, and what to change."""


class Remark(Exception):
    """Something that the game's author should know, and need not change."""


class Record(NamedTuple):
    """Of one trial."""

    sensors: list[Rows]  # for each seat, the rows of all steps
    actions: list[Rows]
    scores: list[float]


def _random_action(column: Column, random: Random) -> float:
    value = random.choice([column.low, column.high, random.uniform(column.low, column.high)])
    return (value if column.kind == "number" else round(value)) if column.for_learners else 0


class RandomPlayer(Player):
    """Its actions depend only on the trial and the seat. It holds each for a while, to get far."""

    def __init__(self, game: Game) -> None:
        super().__init__("random")
        self._columns = list(game.actions.values())

    def start(self, trials: Sequence[int], seat: int, sensors: Rows, actions: Rows) -> None:
        self._actions = actions
        self._randoms = [Random(f"{trial} {seat}") for trial in trials]
        self._held: list[list[float]] = [[] for _ in trials]

    def ask(self, step: int) -> None:
        for held, random in zip(self._held, self._randoms, strict=True):
            if not held or random.random() < 0.1:
                held[:] = (_random_action(each, random) for each in self._columns)
        self._actions[:] = array("d", [value for held in self._held for value in held])


def _trials(game: Game, steps: int = STEPS, most: int = 20) -> range:
    return range(max(2, min(most, steps // game.rules({}).steps // max(1, game.seats // 2))))


def _batches(game: Game, trials: Sequence[int]) -> list[Sequence[int]]:
    lanes = game.lanes(len(trials))
    return [trials[first : first + lanes] for first in range(0, len(trials), lanes)]


def _play(
    game: Game,
    trials: Sequence[int],
    house: Sequence[str | None],
    *,
    is_idle: bool = False,
    is_whole: bool = False,
    watch: Callable[[Batch], object] = lambda _: None,
) -> list[Record]:
    """Play and record trials.

    The seats that no house bot has act at random, unless they are idle.
    """
    rules, records = game.rules({}), []
    if not is_whole and game.rules_type().steps > SHORT_STEPS:
        rules = rules._replace(
            steps=max(SHORT_STEPS, int(columns_of(game.rules_type)["steps"].low))
        )
    for some in _batches(game, trials):
        batch = game.batch(rules, SEED, some, house)
        players = [] if is_idle else [seat for seat, name in enumerate(house) if not name]
        players_of = {seat: RandomPlayer(game) for seat in players}
        for seat, player in players_of.items():
            player.start(some, seat, batch.sensors[seat], batch.actions[seat])
        buffers = [*batch.sensors, *batch.actions]
        recordings = [[array("d") for _ in buffers] for _ in some]
        watch(batch)
        for step in range(rules.steps):
            for player in players_of.values():
                player.ask(step)
            playing = batch.step()
            watch(batch)
            for lane, own in enumerate(recordings):
                for recording, rows in zip(own, buffers, strict=True):
                    width = len(rows) // len(some)
                    recording.extend(rows[lane * width : (lane + 1) * width])
            if not playing:
                break
        else:
            raise Failed(
                "a trial lasted longer than the rule `steps` allows. Return False from the last "
                "step."
            )
        if list(map(id, buffers)) != list(map(id, [*batch.sensors, *batch.actions])):
            raise Failed("the batch replaced its sensors or actions. Change them in place.")
        scores = [batch.scores(seat) for seat in range(len(house))]
        records += [
            Record(own[: len(house)], own[len(house) :], [each[lane] for each in scores])
            for lane, own in enumerate(recordings)
        ]
    return records


def _lineups(game: Game) -> list[list[str | None]]:
    full: list[list[str | None]] = [[name] * min(game.seats, 2) for name in game.house_bots]
    return [[None], [None] * game.seats, *full]


def all_zeros_is_a_legal_action(game: Game) -> None:
    for name, column in game.actions.items():
        if not column.accepts(0):
            raise Failed(
                f"{name} must be {column.wanted}, but a late bot gets 0. "
                "Shift its range so that 0 is in it, and means to do nothing."
            )
    _play(game, _trials(game, most=2), [None] * game.seats, is_idle=True)


def sensors_keep_their_ranges(game: Game) -> None:
    for house in _lineups(game):
        for record in _play(game, _trials(game), house, is_whole=True):
            for rows in record.sensors:
                if found := _out_of_range(game.sensors, rows):
                    raise Failed(f"{found}. Widen its Column, or clamp it where you sense it.")
        for rows in game.batch(game.rules({}), SEED, [0], house).sensors:
            if found := _out_of_range(game.sensors, rows):
                raise Failed(f"at the start, {found}. Widen its Column, or change the start.")


def _out_of_range(columns: dict[str, Column], rows: Rows) -> str | None:
    for at, (name, column) in enumerate(columns.items()):
        for value in set(rows[at :: len(columns)]):
            if not math.isfinite(value) or not column.accepts(value):
                return f"{name} was {value}, and must be {column.wanted}"
    return None


def house_bots_and_scores_are_legal(game: Game) -> None:
    worst, sign = game.worst_score(game.rules({})), 1 if game.higher_wins else -1
    for house in _lineups(game):
        for record in _play(game, _trials(game, most=5), house, is_idle=True, is_whole=True):
            if found := _out_of_range(game.actions, record.actions[0]):
                raise Failed(f"for {house[0]}, {found}. Correct that house bot.")
            for score in record.scores:
                if not math.isfinite(score):
                    raise Failed(f"a score was {score}. Always return a finite number.")
                if sign * score < sign * worst:
                    raise Failed(
                        f"a bot scored {score:g}, and one that crashes would get {worst:g}. "
                        "Give make_game a worst_score that no bot can fall short of."
                    )


def each_rule_works_at_its_limits(game: Game) -> None:
    for name, column in columns_of(game.rules_type).items():
        for value in filter(column.accepts, filter(math.isfinite, (column.low, column.high))):
            rules = game.rules({name: value})
            try:
                batch = game.batch(rules, SEED, [0], _lineups(game)[-1])
                all(batch.step() for _ in range(FEW_STEPS))
            except Exception as error:
                raise Failed(
                    f"with {name} = {value:g}, the game raised {describe_error(error)}. "
                    "Narrow the range in that rule's Column, or handle that value."
                ) from None


def fingerprint(game: Game) -> str:
    records = [_play(game, range(2), house) for house in _lineups(game)[1:]]
    return hashlib.sha256(repr(records).encode()).hexdigest()


def the_same_seed_gives_the_same_result(game: Game) -> None:
    first = fingerprint(game)
    if first != fingerprint(game):
        raise Failed(f"a trial went differently the second time. {RANDOMNESS}")
    for hash_seed in "12":
        command = [sys.executable, "-P", "-m", __name__, game.name]
        variables = os.environ | {"PYTHONHASHSEED": hash_seed}
        other = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        if first not in other.stdout:
            raise Failed(
                "a trial went differently in another process. The order of a set of strings "
                f"differs between processes, so sort it first. {RANDOMNESS}"
            )


def lanes_do_not_matter(game: Game) -> None:
    trials = _trials(game, most=4)
    for house in _lineups(game)[1:]:
        for trial, among in zip(trials, _play(game, trials, house), strict=True):
            (alone,) = _play(game, [trial], house)
            seen = zip(among.sensors, alone.sensors, strict=True)
            if among.scores != alone.scores or any(a[: len(b)] != b for a, b in seen):
                raise Failed(
                    f"trial {trial} went differently alone and among others. Keep all that "
                    "changes in the trial's own state, and nothing in a global or in a house bot."
                )
    batch, fresh = (game.batch(game.rules({}), SEED, [trial], [None]) for trial in (0, 1))
    if isinstance(batch, Restartable):
        batch.step()
        batch.restart(0, SEED, 1)
        if batch.sensors != fresh.sensors:
            raise Failed("restart gave other sensors than a new batch does. Reset the whole lane.")


def the_seats_are_fair(game: Game) -> None:
    """Tell the author if a seat has an advantage.

    A gap must be both far beyond chance, and over a twentieth of the scores.
    """
    trials = _trials(game, FAIRNESS_STEPS // len(game.house_bots), most=400)
    for name in game.house_bots if game.seats > 1 else ():
        first, *others = _scores(game, trials, [name] * game.seats)
        for seat, own in enumerate(others, 1):
            gap = estimate([a - b for a, b in zip(first, own, strict=True)])
            usual = sum(map(abs, first + own)) / len(first + own)
            if abs(gap.mean) > max(2 * (gap.ci95 or 0), usual / 20):
                raise Remark(
                    f"with {name} in every seat, seat 0 scored {sum(first) / len(first):.3g} and "
                    f"seat {seat} scored {sum(own) / len(own):.3g}. That is usual in a game of "
                    "turns, and bots are scored from every seat. In any other game, draw the "
                    "starting places at random, apply all actions at once, and settle ties at "
                    "random."
                )


def _scores(game: Game, trials: range, house: Sequence[str]) -> list[list[float]]:
    scores: list[list[float]] = [[] for _ in house]
    for some in _batches(game, trials):
        batch = game.batch(game.rules({}), SEED, some, house)
        while batch.step():
            pass
        for seat, own in enumerate(scores):
            own += batch.scores(seat)
    return scores


def a_replay_confirms(game: Game) -> None:
    bot = next(iter(game.house_bots))
    players = [RandomPlayer(game), Player(bot, house=bot)][: game.seats]
    block = Block(_trials(game, most=4), tuple(range(len(players))))
    recorder = Recorder()
    run_loop(play(Match(game, game.rules({}), SEED, [block]), players, Clock(), [recorder]))
    for trial, scores in recompute(Replay.from_bytes(recorder.replay().to_bytes())):
        if scores != [seat.score for seat in trial.seats]:
            raise Failed(f"the actions of trial {trial.trial} gave another score. {RANDOMNESS}")


def it_can_be_drawn(game: Game) -> None:
    if game.script:
        return
    for house in _lineups(game)[1:]:
        plain = _play(game, [0], house)
        drawn = _play(game, [0], house, watch=_check_picture)
        if drawn != plain and plain == _play(game, [0], house):  # or an earlier check has failed
            raise Failed("a trial went differently when it was drawn. Change nothing in draw.")


def _check_picture(batch: Batch) -> None:
    shapes: Sequence[Any] = picture(batch, 0)
    if len(shapes) > MAX_SHAPES:
        raise Failed(f"a picture had {len(shapes):,} shapes. Draw at most {MAX_SHAPES:,}.")
    for shape in shapes:
        if not isinstance(shape, Shape):
            raise Failed(f"draw gave {shape!r:.80}. Return a list of simplerace.games' shapes.")
        if shape.colour not in COLOURS and not re.fullmatch("#[0-9a-fA-F]{6}", str(shape.colour)):
            names = ", ".join(COLOURS)
            raise Failed(f'{shape.colour!r:.40} is not a colour. Use {names}, or "#rrggbb".')
        if len(getattr(shape, "points", "..")) < 2 or not all(map(math.isfinite, bounds(shape))):
            raise Failed(f"{shape!r:.80} cannot be placed. Give it finite numbers, or more points.")
    left, top, right, bottom = bounds(shapes[0])
    if left == right or top == bottom:
        raise Failed("the first shape has no area. Begin with the floor, which sets the view.")


def house_scores_are_true(game: Game) -> None:
    """Allow for rounding, and for a figure that was measured on another seed."""
    for bot in (name for name in game.house_bots if name in game.standard_scores):
        done, given = evaluate(bot, game=game.name, seed=SEED), game.standard_scores[bot]
        if abs(done["mean"] - given) > 3 * (done["ci95"] or 0) + 0.005:
            raise Failed(
                f"{bot} scored {done['mean']:.2f}, but house_scores says {given:g}. Correct that."
            )


CHECKS = [
    all_zeros_is_a_legal_action,
    sensors_keep_their_ranges,
    house_bots_and_scores_are_legal,
    each_rule_works_at_its_limits,
    the_same_seed_gives_the_same_result,
    lanes_do_not_matter,
    the_seats_are_fair,
    a_replay_confirms,
    it_can_be_drawn,
    house_scores_are_true,
]


def _seconds_a_trial(game: Game) -> float:
    trials, began = _trials(game, most=100), time.perf_counter()
    _scores(game, trials, game.sample_bots)
    return (time.perf_counter() - began) / len(trials)


def check_game(game: Game, report: Report) -> None:
    game.compile()
    failures = 0
    for case in CHECKS:
        name = case.__name__.replace("_", " ")
        try:
            case(game)
        except Remark as remark:
            report(None, f"The seats differ: {remark}")
        except Failed as failure:
            report(False, f"{name}: {failure}")
            failures += 1
        except Exception as error:
            report(False, f"the game stopped with an error: {describe_error(error)}.")
            raise UserError(
                "check_failed", f"{game.name} cannot be played", "correct that error first"
            ) from None
        else:
            report(True, name)
    seconds = _seconds_a_trial(game)
    whole = seconds * game.standard_trials * len(game.conditions)
    report(None, f"speed: {1 / seconds:,.1f} trials a second, so a score takes {whole:,.1f} s")
    if whole > SLOW_SCORE_SECONDS:
        report(None, "Students will wait for that. Use fewer trials or steps, or the batch form.")
    if failures:
        raise UserError(
            "check_failed",
            f"{game.name} failed {counted(failures, 'check')}",
            "the lines with NO say what to change",
        )


if __name__ == "__main__":
    checked = find_game(sys.argv[1])
    checked.compile()
    print(fingerprint(checked))
