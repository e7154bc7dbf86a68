"""The match loop. Every trial of every game goes through it, and it knows no game by name."""

import asyncio
from collections.abc import Container, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

from simplerace_games.game import Batch, Game, Rows
from simplerace_protocol import MAX_LANES
from simplerace_protocol.records import MAX_NAME, TrialResult
from simplerace_server.clock import Clock
from simplerace_server.play import compiler
from simplerace_server.play.budget import Cap
from simplerace_server.play.notes import BatchNotes, first_trials

CATCH_UP_WAIT = 0.8  # of a real-time step
PLAIN_LANES = 16  # a step of more would hold up other matches, until the rules are compiled


class Block(NamedTuple):
    """Consecutive trials with the same players in the same seats."""

    trials: range
    lineup: tuple[int, ...]  # for each seat, the index of its player
    condition: str | None = None


@dataclass(frozen=True)
class Match:
    game: Game
    rules: Any
    seed: int
    blocks: Sequence[Block]
    cap: Cap = field(default_factory=Cap)
    realtime: bool = False
    max_lanes: int = MAX_LANES
    low_priority_lock: asyncio.Lock | None = None  # shared by practice matches on many lanes
    noted: Container[int] = ()  # the trials whose notes somebody will see

    @property
    def lanes(self) -> int:
        """The most trials that are played at once."""
        return 1 if self.realtime else self.game.lanes(self.max_lanes)

    @property
    def steps(self) -> int:
        return int(self.rules.steps) * sum(len(block.trials) for block in self.blocks)

    def with_notes(self) -> "Match":
        """The same match, for a replay that keeps the notes of each block's first trials."""
        return replace(self, noted=first_trials(block.trials for block in self.blocks))

    def condition_of(self, trial: int) -> str | None:
        return next((block.condition for block in self.blocks if trial in block.trials), None)


class Player:
    """Whoever sits in a seat. As it stands this is a house bot, which the game itself drives."""

    def __init__(self, name: str, house: str | None = None) -> None:
        self.name = name
        self.house = house
        self.is_entrant = not house  # a match stops early once all of these have failed
        self.lanes = MAX_LANES
        self.verdict = "ok"
        self.late_steps = 0  # in the current batch
        self.notes = BatchNotes()  # of the current batch
        self.answer: asyncio.Future[None] | None = None  # set while the step waits for this player

    async def wait_for(self, work: "asyncio.Future[None]", reason: str) -> None:
        """Wait for work that the match cannot go on without."""
        await asyncio.wait([work])

    def start(self, trials: range, seat: int, sensors: Rows, actions: Rows) -> None:
        """A batch begins. Until it ends, the player reads `sensors` and writes `actions`."""

    def ask(self, step: int) -> None:
        """Ask for this step's actions. The sensors are those before this step."""

    def before_step(self) -> None:
        """The step is about to be played."""

    async def after_last_step(self) -> None:
        """The batch's last step was played. This is the last chance to set `verdict` for it."""

    def end(self, results: list[TrialResult]) -> None:
        """The batch is over."""


class Watcher:
    """Whatever follows a match without playing: progress, replays, spectators."""

    reads_sensors = True  # if none does, a house bot's may hold only what that bot reads

    def started(self, match: Match, trials: range, seated: list[Player], batch: Batch) -> None: ...

    def stepped(self) -> None: ...

    def ended(self, results: list[list[TrialResult]]) -> None:
        """A batch is over. The results have one list a seat."""

    def closed(self) -> None:
        """The match is over, however it ended."""


def distinct_names(names: Sequence[str]) -> list[str]:
    """Number the players who share a name, in their order: `bot (1)` and `bot (2)`."""
    distinct: list[str] = []
    for name in names:
        numbered = (name[: MAX_NAME - len(f" ({n})")] + f" ({n})" for n in count(1))
        free = (each for each in numbered if each not in names and each not in distinct)
        distinct.append(name if names.count(name) == 1 else next(free))
    return distinct


async def play(
    match: Match, players: Sequence[Player], clock: Clock, watchers: Sequence[Watcher] = ()
) -> list[list[TrialResult]]:
    """Play every block, and return each player's results."""
    for player, name in zip(players, distinct_names([each.name for each in players]), strict=True):
        player.name = name
    results: list[list[TrialResult]] = [[] for _ in players]
    bots = [player for player in players if player.is_entrant]
    try:
        for trials, lineup in _batches(match, players):
            seated = [players[index] for index in lineup]
            scores = await play_batch(match, trials, seated, bots, clock, watchers)
            verdicts = [player.verdict for player in seated]
            by_seat = results_of(match, trials, seated, verdicts, scores)
            for index, own in zip(lineup, by_seat, strict=True):
                players[index].end(own)
                results[index] += own
            if scores:
                for watcher in watchers:
                    watcher.ended(by_seat)
    finally:
        for watcher in watchers:
            watcher.closed()
    return results


def _batches(match: Match, players: Sequence[Player]) -> Iterator[tuple[range, tuple[int, ...]]]:
    lanes = min(match.lanes, *(player.lanes for player in players))
    for block in match.blocks:
        for first in range(0, len(block.trials), lanes):
            yield block.trials[first : first + lanes], block.lineup


def _all_failed(bots: Sequence[Player]) -> bool:
    for bot in bots:  # not `all`, whose generator would be made at every real-time step
        if bot.verdict == "ok":
            return False
    return bool(bots)


async def play_batch(
    match: Match,
    trials: range,
    seated: list[Player],
    bots: Sequence[Player],
    clock: Clock,
    watchers: Sequence[Watcher],
) -> list[Sequence[float]] | None:
    """Each seat's scores, or None if no bot was left to play for."""
    await _let_others_run(match)
    if (compiling := compiler.start(match.game)) and len(trials) > PLAIN_LANES:
        reason = f"the server is compiling the rules of {match.game.name}"
        await asyncio.gather(*(player.wait_for(compiling, reason) for player in seated))
    if _all_failed(bots):
        return None
    batch = match.game.batch(match.rules, match.seed, trials, [player.house for player in seated])
    if hasattr(batch, "only_observe") and not any(each.reads_sensors for each in watchers):
        batch.only_observe(0)
    for seat, player in enumerate(seated):
        player.notes = BatchNotes(trials, match.noted)
        player.start(trials, seat, batch.sensors[seat], batch.actions[seat])
    for watcher in watchers:
        watcher.started(match, trials, seated, batch)
    asked = [player for player in seated if not player.house]
    period = 1 / match.game.steps_per_second
    began, step, playing = clock.now(), 0, True
    while playing:
        for player in asked:
            player.ask(step)
        step += 1
        answered = False
        if match.realtime:
            asked_at, due = clock.now(), began + step * period
            await clock.at(due)
            for player in asked:
                if player.answer:
                    await _allow_for_a_stall(clock, asked_at, due, period, asked)
                    break
        else:
            for player in asked:
                if player.answer:
                    answered = True
                    await player.answer
            if match.low_priority_lock or not answered:
                await _let_others_run(match)
        if not answered and _all_failed(bots):
            return None
        for player in asked:
            player.before_step()
        playing = batch.step()
        for watcher in watchers:
            watcher.stepped()
    for player in asked:
        await player.after_last_step()
    return [batch.scores(seat) for seat in range(len(seated))]


async def _let_others_run(match: Match) -> None:
    """Yield to other work.

    Of the matches that share a lock, only one goes on in each turn of the event loop.
    """
    async with match.low_priority_lock or nullcontext():
        await asyncio.sleep(0)


async def _allow_for_a_stall(
    clock: Clock, asked_at: float, due: float, period: float, players: list[Player]
) -> None:
    """In real time, catch up after a stall no faster than prompt bots can answer."""
    timeout = CATCH_UP_WAIT * period
    overslept = clock.now() - max(due, asked_at)  # a stall of the host stops its bots too
    deadline = max(asked_at + timeout, clock.now() + min(overslept, timeout))
    for player in players:
        if player.answer:
            await clock.wait(max(0.001, deadline - clock.now()), until=player.answer)


def _plain(score: float) -> float:
    """Make a number that a message can hold, as a plug-in may score in numpy's."""
    return int(score) if hasattr(score, "__index__") else float(score)


def results_of(
    match: Match,
    trials: range,
    seated: list[Player],
    verdicts: list[str],
    scores: list[Sequence[float]] | None,
) -> list[list[TrialResult]]:
    game = match.game
    worst = [game.worst_score(match.rules)] * len(trials)
    counted = [
        scores[seat] if scores and verdict == "ok" else worst
        for seat, verdict in enumerate(verdicts)
    ]
    best = max if game.higher_wins else min

    def result(seat: int, lane: int) -> TrialResult:
        others = (other for other in range(len(seated)) if other != seat)
        rival = best(others, key=lambda other: counted[other][lane], default=None)
        return TrialResult(
            trial=trials[lane],
            score=_plain(counted[seat][lane]),
            opponent_score=None if rival is None else _plain(counted[rival][lane]),
            late_steps=seated[seat].late_steps,
            verdict=verdicts[seat],
            opponent_verdict=None if rival is None else verdicts[rival],
        )

    return [[result(seat, lane) for lane in range(len(trials))] for seat in range(len(seated))]
