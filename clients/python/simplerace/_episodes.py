"""What the learning environments share: lanes of trials, with their rewards and ends."""

import math
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from typing import Any, TypeAlias, cast

import numpy
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from simplerace._encoding import (
    Array,
    Encoding,
    compile_learning,
    encoding_of,
    for_each_lane,
    learning_of,
)
from simplerace_games import find_game
from simplerace_games.game import Batch, Game, Restartable, Rows, SeatPlayer, TrainedBot
from simplerace_games.shapes import Shape, picture
from simplerace_protocol.errors import UserError

MOST_ENVS = 1_000_000
MIX = "mix"

Opponent: TypeAlias = str | PathLike[str] | Callable[[Any], Any] | None
FoundOpponent: TypeAlias = str | TrainedBot | Callable[[Any], Any] | None  # a str is a house bot
Seeds = int | Sequence[int | None] | None


@dataclass
class TrialSequence:
    """A seed's trials in order, as on a server. Several lanes may take turns at them."""

    seed: int
    taken: int = 0

    def take(self) -> tuple[int, int]:
        self.taken += 1
        return self.seed, self.taken - 1


@dataclass
class Group:
    """Lanes that one batch plays."""

    lanes: range
    batch: Batch
    opponent: SeatPlayer | None  # None if the batch plays the second seat
    is_playing: bool = True

    @property
    def place(self) -> slice:
        return slice(self.lanes.start, self.lanes.stop, self.lanes.step)


class Episodes:
    """Lanes of trials, in which the learners have the first seats.

    `lanes` is None for an environment that is no vector.
    """

    def __init__(
        self,
        lanes: int | None,
        *,
        game: str,
        rules: Mapping[str, object] | None,
        version: int,
        shaped: bool,
        discrete: bool,
        opponent: Opponent = None,
        learners: int = 1,
        most_steps: int | None = None,
    ) -> None:
        if lanes is not None and not 1 <= lanes <= MOST_ENVS:
            raise UserError("bad_option", f"num_envs was {lanes}", f"use 1 to {MOST_ENVS:,}")
        if most_steps is not None and most_steps < 1:
            raise UserError("bad_option", f"max_episode_steps was {most_steps}", "use 1 or more")
        self.game = find_game(game)
        self._rules = self.game.rules(rules or {})
        self._encoding = encoding_of(self.game, version)
        if learners > self.game.seats:
            raise UserError("bad_option", f"{game} has one seat", "use RaceEnv")
        if discrete and not self._encoding.choices:
            raise UserError(
                "bad_option", f"{game} has actions that are not whole", "leave out discrete"
            )
        if shaped and not learning_of(self.game).potential:
            raise UserError("bad_option", f"{game} has no shaped reward", "leave out shaped")
        self._opponents = _find_opponents(self.game, opponent)
        self._is_vector, self._lanes, self._learners = lanes is not None, lanes or 1, learners
        self._is_shaped, self._is_flat = shaped, discrete
        self._most_steps = min(self._rules.steps, most_steps or math.inf)
        self._trials = [TrialSequence(secrets.randbits(128))] * self._lanes
        self._groups: list[Group] = []
        compile_learning(self.game)
        self._sample = self.game.batch(self._rules, 0, [0], [None])

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        compile_learning(self.game)  # this may be a new process

    def observation_space(self) -> spaces.Box:
        return spaces.Box(*self._encoding.observation_bounds(self._sample.sensors[0]))

    def action_space(self) -> spaces.Space[Any]:
        encoding = self._encoding
        if self._is_flat:
            return spaces.Discrete(math.prod(encoding.choices))
        if encoding.choices:
            return spaces.MultiDiscrete(encoding.choices)
        return spaces.Box(*encoding.action_bounds())

    def reset(self, seeds: Seeds = None, mask: Array | None = None) -> None:
        """Begin the next trial on every lane, or on those that the mask has."""
        lanes = range(self._lanes) if mask is None else numpy.flatnonzero(mask).tolist()
        is_whole = len(lanes) == self._lanes
        if not is_whole:
            self._require_reset()
        self._take_seeds(seeds, lanes)
        trials = [self._trials[lane].take() for lane in lanes]
        if is_whole:
            self._groups = self._new_groups(trials)
            self.steps = numpy.zeros(self._lanes, int)
        else:
            for lane, trial in zip(lanes, trials, strict=True):
                self._restart(lane, trial)
            self.steps[lanes] = 0
        self._measure()

    def _take_seeds(self, seeds: Seeds, lanes: Sequence[int]) -> None:
        if seeds is None:
            return
        if isinstance(seeds, Integral):
            fresh: list[TrialSequence | None] = [_trials_of(seeds)] * self._lanes
        else:
            fresh = [None if each is None else _trials_of(each) for each in cast(Any, seeds)]
        if len(fresh) != self._lanes:
            raise UserError(
                "bad_seed", f"give one seed, or a list of {self._lanes}, not of {len(fresh)}"
            )
        for lane in lanes:
            self._trials[lane] = fresh[lane] or self._trials[lane]

    def _new_groups(self, trials: list[tuple[int, int]]) -> list[Group]:
        count = len(self._opponents) if isinstance(self._sample, Restartable) else self._lanes
        shares = (range(first, self._lanes, count) for first in range(min(count, self._lanes)))
        return [self._new_group(lanes, [trials[lane] for lane in lanes]) for lanes in shares]

    def _new_group(self, lanes: range, trials: list[tuple[int, int]]) -> Group:
        seed, first = trials[0]
        # Lanes with seeds of their own all start at trial 0, so there the lane sets the turn.
        is_shared = self._trials[lanes[0]] is self._trials[lanes[0] - 1]
        opponent = self._opponents[(first + (0 if is_shared else lanes[0])) % len(self._opponents)]
        house: list[str | None] = [None] * self._learners
        if opponent:
            house.append(opponent if isinstance(opponent, str) else None)
        batch = self.game.batch(self._rules, seed, [trial for _, trial in trials], house)
        self._encoding.spare_unused_sensors(batch, self._learners)
        for lane, trial in enumerate(trials):
            if trial[0] != seed:
                cast(Restartable, batch).restart(lane, *trial)
        player = _player_of(
            opponent, self._encoding, self._rules, len(lanes), is_vector=self._is_vector
        )
        return Group(lanes, batch, player)

    def _restart(self, lane: int, trial: tuple[int, int]) -> None:
        own, number = divmod(lane, len(self._groups))
        group = self._groups[number]
        if len(group.lanes) == 1:
            self._groups[number] = self._new_group(group.lanes, [trial])
            return
        cast(Restartable, group.batch).restart(own, *trial)
        group.is_playing = True
        if group.opponent:
            group.opponent.restart(own)

    def step(self, actions: Sequence[Any]) -> list[Array]:
        """Play one step with each learner's actions, and return each one's rewards."""
        if not any(group.is_playing for group in self._groups):
            raise ResetNeeded("no episode is under way; call reset")
        for seat, chosen in enumerate(actions):
            self._write(seat, chosen)
        for group in self._groups:
            if group.is_playing:
                if group.opponent:
                    group.opponent.act(group.batch.sensors[1], group.batch.actions[1])
                group.is_playing = group.batch.step()
        self.steps += 1
        before = self._values
        self._measure()
        return [now - then for now, then in zip(self._values, before, strict=True)]

    def _write(self, seat: int, chosen: Any) -> None:
        if len(self._groups) == 1:
            self._encoding.write(chosen, self._groups[0].batch.actions[seat], is_flat=self._is_flat)
            return
        if len(chosen) != self._lanes:
            raise UserError("bad_action", f"give actions for each of {self._lanes} lanes")
        for group in self._groups:
            rows = group.batch.actions[seat]
            self._encoding.write(chosen[group.place], rows, is_flat=self._is_flat)

    def _measure(self) -> None:
        """Note each lane's value, whose rise is the reward: its score, and any potential."""
        game, learning = self.game, learning_of(self.game)
        self.scores, self._values = [], []
        for seat in range(self._learners):
            if learning.score:
                scores = self._sensor(seat, learning.score)
            else:
                scores = self._joined([group.batch.scores(seat) for group in self._groups])
            values = scores if game.higher_wins else -scores
            if self._is_shaped and learning.potential:
                seen = (group.batch.sensors[seat] for group in self._groups)
                values = values + self._joined(
                    [for_each_lane(learning.potential, game, rows, float)[:, 0] for rows in seen]
                )
            self.scores.append(scores)
            self._values.append(values)

    def ends(self, seat: int) -> tuple[Array, Array]:
        """For each lane, whether the game ended its trial, and whether the time did."""
        self._require_reset()
        is_out_of_time = self.steps >= self._most_steps
        if "playing" not in self.game.sensors:
            return numpy.zeros(self._lanes, bool), is_out_of_time
        is_over = self._sensor(seat, "playing") == 0
        return is_over & (self.steps < self._rules.steps), is_out_of_time

    def observe(self, seat: int) -> Array:
        parts = [self._encoding.observe_seat(group.batch, seat) for group in self._groups]
        return parts[0] if len(parts) == 1 else self._joined(parts, numpy.float32)

    def info(self, seat: int) -> dict[str, Array]:
        return self._encoding.info(self.scores[seat])

    def picture(self, lane: int) -> Sequence[Shape]:
        self._require_reset()
        own, number = divmod(lane, len(self._groups))
        return picture(self._groups[number].batch, own)

    def _sensor(self, seat: int, name: str) -> Array:
        fields = self.game.sensor_type._fields
        column = slice(fields.index(name), None, len(fields))
        return self._joined([numpy.frombuffer(g.batch.sensors[seat])[column] for g in self._groups])

    def _joined(self, parts: Sequence[Any], kind: type = float) -> Array:
        """Join the groups' parts into one array, in the order of the lanes."""
        if len(parts) == 1:
            return numpy.array(parts[0], kind)
        whole: Array = numpy.empty((self._lanes, *numpy.shape(parts[0])[1:]), kind)
        for group, part in zip(self._groups, parts, strict=True):
            whole[group.place] = part
        return whole

    def _require_reset(self) -> None:
        if not self._groups:
            raise ResetNeeded("no episode is under way; call reset")


def _trials_of(seed: Any) -> TrialSequence:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise UserError("bad_seed", f"{seed!r:.40} is no seed", "use a whole number from 0 up")
    return TrialSequence(int(seed))


def _find_opponents(game: Game, opponent: Opponent) -> list[FoundOpponent]:
    """Find the opponents among which the episodes take turns."""
    if not opponent:
        return [None]
    if opponent == MIX and MIX not in game.house_bots:
        return list(game.conditions.values())
    if game.seats == 1:
        raise UserError("bad_opponent", f"{game.name} has one seat", "leave out the opponent")
    if isinstance(opponent, type):
        raise UserError(
            "bad_opponent", "an opponent is a function from observations to actions, not a class"
        )
    if callable(opponent) or (isinstance(opponent, str) and opponent in game.house_bots):
        return [opponent]
    return [game.trained_bot(opponent)]


def _player_of(
    opponent: FoundOpponent, encoding: Encoding, rules: Any, lanes: int, *, is_vector: bool
) -> SeatPlayer | None:
    """Make the second seat's player, or None if the batch plays that seat, or nobody does."""
    if opponent is None or isinstance(opponent, str):
        return None
    if callable(opponent):
        return FunctionPlayer(opponent, encoding, is_vector)
    return opponent.as_player(rules, lanes)


class FunctionPlayer:
    """A function as an opponent, which sees and acts just as the learner does."""

    def __init__(self, function: Callable[[Any], Any], encoding: Encoding, is_vector: bool) -> None:
        self._function, self._encoding, self._is_vector = function, encoding, is_vector

    def act(self, sensors: Rows, actions: Rows) -> None:
        seen = self._encoding.observe(sensors)
        chosen = self._function(seen if self._is_vector else seen[0])
        self._encoding.write(chosen, actions, is_flat=self._encoding.looks_flat(chosen, len(seen)))

    def restart(self, lane: int) -> None:
        """Do nothing, as a function keeps nothing for a trial."""
