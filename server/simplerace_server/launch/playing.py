"""The one way from bots to their scores: start them, play, and find the trials in which they fail.

A failure ends all lanes of a batch, and does not say which one caused it. So that batch is dropped,
and new processes play its trials on fewer lanes. A trial fails only if it fails alone.
"""

import math
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from simplerace_protocol.messages import Done
from simplerace_protocol.records import TrialResult
from simplerace_server.clock import Clock
from simplerace_server.launch.verdicts import STUCK, Failure, Moment
from simplerace_server.play.lockstep import LockstepBot
from simplerace_server.play.match import (
    Block,
    Match,
    Player,
    Watcher,
    distinct_names,
    play_batch,
    results_of,
)
from simplerace_server.play.rematch import RecordedBot
from simplerace_server.play.remote import Remote
from simplerace_server.play.scoring import summarise

# A bot that fails in this many trials from the start of a block fails the others unplayed.
OPENING_TRIALS = 10
OPENING_TRIALS_IF_STUCK = 3  # as each of those takes ten seconds or more

PARTS = 8  # of a failed batch; halving would need more starts, which cost more than batches do
SAMPLE_SHARE = 0.1  # of a time budget, after which a batch's pace is believed


class Entrant:
    """One side of a match. As it stands it has no process, like a house bot."""

    can_repeat = True  # whether it can play a trial again, and know nothing of the first time

    def __init__(self, player: Player) -> None:
        self.player = player

    async def start(self) -> None:
        """Start a new process, without waiting for it."""

    async def seat(self, match: Match) -> Player:
        """Wait for its hello. A bot that does not start is a player with a verdict already."""
        return self.player

    async def diagnose(self, moment: Moment | None) -> Failure | None:
        """Say why its process failed. `moment` is None if no one trial is to blame."""
        return None

    async def finish(self, done: Done) -> None:
        """Tell it that the match is over."""

    async def stop(self) -> None:
        """End its process, if it has one."""


class Connected(Entrant):
    """A bot that somebody else runs, and so is never started again."""

    can_repeat = False


class Opening(NamedTuple):
    """For a block that was cut from a longer one, how that one begins."""

    first_trial: int
    verdicts: Sequence[Sequence[str]] = ()  # for each side, those known, from the first trial on


@dataclass
class EntrantResult:
    """What one entrant did in a match."""

    trials: list[TrialResult] = field(default_factory=list)
    failure: Failure | None = None  # the first
    started: bool = False  # whether it ever gave a valid action in time
    ms_a_step: float | None = None


async def play_entrants(
    match: Match,
    entrants: Sequence[Entrant],
    clock: Clock,
    watchers: Sequence[Watcher] = (),
    *,
    standard: bool = False,
    stop_at_failure: bool = False,
    seconds: float | None = None,
    opening: Opening | None = None,
) -> list[EntrantResult]:
    """Play a match, and end its processes. There is an entrant for each player of the lineups.

    With `seconds`, it plays the first trials that fit in about that time, and at least one.
    """
    async with AsyncExitStack() as stack:
        for entrant in entrants:
            stack.push_async_callback(entrant.stop)
        for watcher in watchers:
            stack.callback(watcher.closed)
        playing = _Playing(match, entrants, clock, watchers, seconds, stop_at_failure)
        for block in match.blocks:
            if not await playing.play_block(block, opening):
                break
        await playing.finish(standard)
    return [seat.side for seat in playing.seats]


class _Seat:
    """An entrant, and its present process."""

    def __init__(self, entrant: Entrant, name: str) -> None:
        self.entrant, self.player, self.side = entrant, entrant.player, EntrantResult()
        self.name = name  # in this match, whatever its processes call themselves
        self.needs_start = True
        self.is_new = True  # its process has played nothing
        self.opening: list[str] = []  # its verdicts in the first trials of the block
        self.is_suspect = False  # it failed in this block, and has yet to finish a trial there
        self._timed_trials = 0

    @property
    def is_given_up(self) -> bool:
        if isinstance(self.player, RecordedBot):  # what it did before each failure still counts
            return False
        stuck = sum(verdict in (*STUCK, "too_slow") for verdict in self.opening)
        are_enough = len(self.opening) >= OPENING_TRIALS or stuck >= OPENING_TRIALS_IF_STUCK
        return self.entrant.can_repeat and are_enough and "ok" not in self.opening

    @property
    def is_undecided(self) -> bool:
        return "ok" not in self.opening and not self.is_given_up

    def stand_in(self) -> Player:
        """A player who fails every trial, in place of a bot that was given up."""
        player = Player(self.name)
        player.verdict, player.is_entrant = self.opening[0], self.player.is_entrant
        cause = f"it failed in its first {len(self.opening)} trials, so the others were not played"
        self.side.failure = self.side.failure or Failure(player.verdict, cause)
        return player

    def note_verdicts(self, verdicts: Sequence[str]) -> None:
        for verdict in verdicts[:OPENING_TRIALS]:
            if self.is_undecided:
                self.opening.append(verdict)
        self.is_suspect = bool(self.opening) and self.is_undecided

    def keep(self, results: list[TrialResult]) -> None:
        side, player = self.side, self.player
        side.trials += results
        if isinstance(player, LockstepBot):
            side.started |= results[0].verdict == "ok"
            if player.ms_a_step is not None:
                total = (side.ms_a_step or 0) * self._timed_trials + player.ms_a_step * len(results)
                self._timed_trials += len(results)
                side.ms_a_step = total / self._timed_trials


class _Dropped(Exception):
    """A batch does not count. Its trials are played again, on at most this many lanes."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes


class _Playing(Watcher):
    """A match under way. It watches each batch, to drop it as soon as it cannot count."""

    reads_sensors = False

    def __init__(
        self,
        match: Match,
        entrants: Sequence[Entrant],
        clock: Clock,
        watchers: Sequence[Watcher],
        seconds: float | None,
        stop_at_failure: bool,
    ) -> None:
        names = distinct_names([entrant.player.name for entrant in entrants])
        self.seats = list(map(_Seat, entrants, names))
        self._match, self._clock, self._watchers = match, clock, watchers
        self._stop_at_failure = stop_at_failure
        self._can_repeat = not match.realtime and all(each.can_repeat for each in entrants)
        self._seconds = seconds if seconds is not None and self._can_repeat else math.inf
        self._deadline = clock.now() + self._seconds
        self._seconds_a_trial = 0.0  # in the latest batch
        self._has_results = False
        # Of the batch that is being played:
        self._bots: list[_Seat] = []  # those that can fail in it
        self._lanes = self._steps = 0
        self._began = 0.0

    async def play_block(self, block: Block, opening: Opening | None) -> bool:
        """Play a block, and say whether the match goes on."""
        for seat in self.seats:
            seat.opening, seat.is_suspect = [], False
        if opening and self._can_repeat:
            await self._play_opening(block, opening)
        left = block.trials
        narrowed: dict[range, int] = {}  # the most lanes for the trials of each dropped batch
        while left:
            if self._has_results and self._is_out_of_time(block):
                return False
            await self._start_bots()
            lanes = [lanes for dropped, lanes in narrowed.items() if left.start in dropped]
            trials = left[: min([self._most_lanes(block), *lanes])]
            try:
                await self._play(block._replace(trials=trials), counts=True)
            except _Dropped as dropped:
                narrowed[trials] = dropped.lanes
                continue
            left, self._has_results = left[len(trials) :], True
            if self._stop_at_failure and self._has_failure:
                return False
        return True

    async def finish(self, standard: bool) -> None:
        for seat in self.seats:
            if isinstance(seat.player, Remote) and seat.side.trials and not seat.needs_start:
                done = summarise(self._match, seat.side.trials, standard=standard)
                await seat.entrant.finish(done)

    async def _play_opening(self, block: Block, opening: Opening) -> None:
        """Learn whether the trials before the block make us give a bot up."""
        before = range(opening.first_trial, block.trials.start)[:OPENING_TRIALS]
        known = min([len(before), *map(len, opening.verdicts)]) if opening.verdicts else 0
        for seat, verdicts in zip(self.seats, opening.verdicts, strict=False):
            seat.note_verdicts(verdicts[:known])
        before = before[known:]
        while before and any(seat.is_undecided for seat in self._with_process(block)):
            await self._start_bots()
            try:
                await self._play(block._replace(trials=before[:1]), counts=False)
            except _Dropped:
                continue
            before = before[1:]

    @property
    def _has_failure(self) -> bool:
        return any(seat.side.failure for seat in self.seats)

    def _with_process(self, block: Block) -> list[_Seat]:
        """The bots of the block that are still to be played."""
        seats = (self.seats[index] for index in block.lineup)
        return [
            seat
            for seat in seats
            if not (seat.player.house or seat.is_given_up)
            if seat.needs_start or seat.player.verdict == "ok"
        ]

    def _is_out_of_time(self, block: Block) -> bool:
        is_over = self._clock.now() + self._seconds_a_trial > self._deadline
        return is_over and bool(self._with_process(block))

    def _most_lanes(self, block: Block) -> int:
        bots = self._with_process(block)
        if self._can_repeat and any(seat.is_suspect for seat in bots):
            return 1
        lanes = min([self._match.lanes, *(seat.player.lanes for seat in bots)])
        if bots and self._seconds_a_trial:
            fitting = (self._deadline - self._clock.now()) / self._seconds_a_trial
            return int(max(1, min(lanes, fitting)))
        return lanes

    async def _start_bots(self) -> None:
        began = self._clock.now()
        starting = [seat for seat in self.seats if seat.needs_start and not seat.is_given_up]
        for seat in starting:
            await seat.entrant.stop()
            await seat.entrant.start()
        for seat in starting:
            seat.player = await seat.entrant.seat(self._match)
            seat.player.name = seat.name
            seat.needs_start, seat.is_new = False, True
            is_absent = seat.player.verdict != "ok" and not isinstance(seat.player, Remote)
            if is_absent:  # for the rest of the match
                await self._diagnose(seat, None)
        if not self._has_results:  # or a bot that loads slowly would play one trial in each job
            self._deadline += self._clock.now() - began

    async def _diagnose(self, seat: _Seat, moment: Moment | None) -> None:
        if failure := await seat.entrant.diagnose(moment):
            seat.player.verdict = failure.verdict
            seat.side.failure = seat.side.failure or failure
            await seat.entrant.stop()  # a stuck one would take a core from its opponent

    async def _play(self, batch: Block, *, counts: bool) -> None:
        match, trials = self._match, batch.trials
        seats = [self.seats[index] for index in batch.lineup]
        players = [seat.stand_in() if seat.is_given_up else seat.player for seat in seats]
        self._bots = [
            seat for seat in seats if isinstance(seat.player, Remote) and seat.player in players
        ]
        if self._can_repeat:  # whether a bot is too slow must not depend on other batches
            for player in players:
                if isinstance(player, Remote):
                    player.match = replace(match, blocks=[batch])
        self._lanes, self._steps, self._began = len(trials), 0, self._clock.now()
        watchers = [*self._watchers] if counts else []
        entrants = [player for player in players if player.is_entrant]
        try:
            guard = [self] if self._can_repeat and self._bots else []
            scores = await play_batch(
                match, trials, players, entrants, self._clock, watchers + guard
            )
            if guard:
                self._drop_if_spoilt()
        except _Dropped:
            for seat in self._bots:  # also one that did not fail, as it has seen these trials
                seat.needs_start = True
            raise
        finally:
            for seat in self._bots:
                seat.side.started |= isinstance(seat.player, LockstepBot) and seat.player.has_acted
        self._seconds_a_trial = (self._clock.now() - self._began) / len(trials)
        for seat in self._bots:
            seat.is_new = False
        # A bot may end while another is diagnosed, which is too late to fail this batch.
        verdicts = [player.verdict for player in players]
        for at, (seat, player) in enumerate(zip(seats, players, strict=True)):
            if isinstance(player, Remote) and verdicts[at] != "ok":
                await self._diagnose(
                    seat, Moment(trials[0], player.step) if len(trials) == 1 else None
                )
                verdicts[at], seat.needs_start = player.verdict, seat.entrant.can_repeat
        by_seat = results_of(match, trials, players, verdicts, scores)
        for seat, player, own in zip(seats, players, by_seat, strict=True):
            player.end(own)
            seat.note_verdicts([each.verdict for each in own])
            if counts:
                seat.keep(own)
        for watcher in watchers if scores else ():
            watcher.ended(by_seat)

    def stepped(self) -> None:
        self._drop_if_spoilt()
        self._steps += 1
        if self._lanes > 1 and self._seconds < math.inf:
            self._drop_if_too_long()

    def _drop_if_spoilt(self) -> None:
        """Drop a batch in which one trial may have harmed another, or an earlier one this one."""
        for seat in self._bots:
            if seat.player.verdict != "ok" and (self._lanes > 1 or not seat.is_new):
                seat.is_suspect = seat.is_undecided
                raise _Dropped(math.ceil(self._lanes / PARTS))
            if seat.player.late_steps and self._lanes > 1 and self._match.cap.fails_slow_bots:
                raise _Dropped(1)  # the lanes share a reserve, and are late together

    def _drop_if_too_long(self) -> None:
        now = self._clock.now()
        taken = now - self._began
        whole = taken * self._match.rules.steps / self._steps
        # Dropping costs the sample and two starts, which is too much for a batch that nearly fits.
        is_long = self._began + whole > self._deadline + self._seconds
        if is_long and SAMPLE_SHARE * self._seconds < taken < whole / 2:
            self._seconds_a_trial = whole / self._lanes
            raise _Dropped(self._lanes // 2)
