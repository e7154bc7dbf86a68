"""Lockstep: the step waits for the bot, for as long as the compute cap allows.

Wall time is charged by a timer that ticks about ten times a step, and each tick charges no more
than its own length. So when the server or its host stalls, the bot pays next to nothing.
"""

import asyncio
import math
from typing import Any, Protocol

from simplerace_games.game import Rows
from simplerace_protocol import MAX_STEP_NOTE_BYTES, Fault
from simplerace_protocol.framing import Message
from simplerace_protocol.records import TrialResult
from simplerace_server.clock import Timer
from simplerace_server.connection import Connection
from simplerace_server.play.budget import LONGEST_WAIT_SECONDS, Budget, Pace, SlowReplies, TooSlow
from simplerace_server.play.match import Match
from simplerace_server.play.remote import SILENCE_SECONDS, Remote

SHORTEST_TICK = 0.001  # the grain of the event loop's timers
LONGEST_TICK = 0.1
SECONDS_A_NOTE_BYTE = 2e-7  # about what Python takes to make it, so that notes make no step late

WALL_FACTOR = 10  # a bot that sleeps, or is kept off the CPU, gets this many times its cap


class LockstepBot(Remote):
    def __init__(self, connection: Connection, match: Match) -> None:
        super().__init__(connection, match)
        self.has_acted = False  # whether a valid action ever came in time
        self._budget = Budget(match.cap, 1)
        self._overdue: float | None = None  # how long ago the reply that is owed became late
        self._timer: Timer | None = None
        self._tick_length = self._charged_until = self._asked_at = 0.0
        self._seconds_waited = 0.0
        self._steps_asked = 0
        self._trials = range(0)
        self._pace, self._paced_match = Pace(), match
        self._frame_seconds = 0.0  # since the frame that is unanswered, without stalls
        self._overdue_frame = (0, self._trials)  # its step and trials
        self._overdue_reply: asyncio.Future[None] | None = None

    @property
    def ms_a_step(self) -> float | None:
        return 1000 * self._seconds_used() / self._steps_asked if self._steps_asked else None

    def start(self, trials: range, seat: int, sensors: Rows, actions: Rows) -> None:
        super().start(trials, seat, sensors, actions)
        self._budget = Budget(self.match.cap, len(trials))
        self._trials = trials
        if self._paced_match is not self.match:  # a connection can last for several
            self._pace, self._paced_match = Pace(), self.match

    def ask(self, step: int) -> None:
        if self.verdict != "ok":
            return
        self._step = step
        self._steps_asked += self._batch_lanes
        self._pace.steps += self._batch_lanes
        self._asked_at = self._clock.now()  # the bot may run before our write returns
        if self._overdue is None:
            self._send_frame()
        self.answer = self._new_future()
        self._open_wait()

    async def after_last_step(self) -> None:
        if not self.match.cap.fails_slow_bots or self.verdict != "ok":
            return
        is_last = self._trials.stop == self.match.blocks[-1].trials.stop
        # Time between batches is free, so a bot gets only so much of it.
        may_wait = is_last or self._pace.seconds_after_batches < SILENCE_SECONDS
        if self._overdue is not None and may_wait:
            before = self._frame_seconds
            self._overdue_reply, counted = self._new_future(), self._pace.seconds
            self._open_wait()
            either: list[asyncio.Future[Any]] = [self._overdue_reply, self.connection.ended]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            self._pace.seconds_after_batches += self._pace.seconds - counted - before
        if is_last and self._pace.is_mostly_late:
            self._fail_as_late()

    def end(self, results: list[TrialResult]) -> None:
        super().end(results)
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _open_wait(self) -> None:
        self._budget.open(with_reserve=self._overdue is None)
        self._charged_until = self._clock.now()
        if not self._timer:
            self._set_timer()

    def _reply(self, tick: int, message: Message) -> None:
        self._seconds_waited += self._clock.now() - self._asked_at
        in_time = self._came_in_time()
        if self.match.cap.fails_slow_bots:
            self._frame_seconds += self._since_last_tick()
            self._count_reply(is_late=self._overdue is not None or not in_time)
            if self.verdict != "ok":
                return
        if self._overdue is not None:
            self._overdue = None
            if self._overdue_reply:
                self._overdue_reply.set_result(None)
                self._overdue_reply = None
            if self.answer:
                self._asked_at = self._clock.now()
                self._send_frame()
                self._open_wait()
        elif in_time:
            self._actions[:] = self._frames.actions(message, self._batch_lanes)
            self.has_acted = True
            self._release()
        else:
            self._miss_step()

    def _take_notes(self, step: int, notes: object) -> None:
        before = self.notes.size
        super()._take_notes(step, notes)
        self._budget.refund(SECONDS_A_NOTE_BYTE * (self.notes.size - before))

    def _count_reply(self, *, is_late: bool) -> None:
        pace, seconds = self._pace, self._frame_seconds
        self._frame_seconds = 0.0
        pace.seconds += seconds
        pace.answered_steps += self._batch_lanes
        if is_late:
            pace.late_replies.add(seconds)
            if pace.late_replies.are_enough and pace.is_mostly_late:
                self._fail_as_late()

    def _fail_as_late(self) -> None:
        share = f"{self._pace.late_share:.0%}"
        self._fail(TooSlow(f"it was late at {share} of its steps, because {self._speed()}"))

    def _speed(self) -> str:
        took, cap = self._pace.ms_a_step(self._pace.seconds), self.match.cap.step_ms
        return f"it took {took:,.2f} ms a step and the cap is {cap:g} ms"

    def _time_out(self) -> None:
        if not self.match.cap.fails_slow_bots:
            super()._time_out()
            return
        step, trials = self._overdue_frame
        where = f"trial {trials[0]}" if len(trials) == 1 else f"trials {trials[0]} to {trials[-1]}"
        what = "it never answered a frame"
        if self.has_answered:
            what = f"it stopped answering at step {step} of {where}"
        remedy = "look for an endless loop, or a reply that is not flushed"
        waited = f"the league waited {SILENCE_SECONDS} s past the deadline"
        self._fail(Fault("timeout", f"{what}, and {waited}", remedy))

    def _fail(self, fault: Fault) -> None:
        """End the connection and set the verdict at once, since results may be made next."""
        self.connection.finish(fault)
        self._on_end(self.connection.ended)

    def _since_last_tick(self) -> float:
        """Measure the time since the last tick, without stalls.

        Timers are always a little late, so only more than twice a tick counts as a stall.
        """
        return min(self._clock.now() - self._charged_until, 2 * self._tick_length)

    def _count_wait(self, seconds: float) -> None:
        self._frame_seconds += seconds

    def _seconds_used(self) -> float:
        return max(0, self._seconds_waited - self.connection.translating_seconds)

    def _charge(self, wall_seconds: float) -> None:
        self._budget.spent += wall_seconds

    def _came_in_time(self) -> bool:
        """Say whether the reply was in time.

        By wall time, a reply in hand always did: it may have lain unread.
        """
        return True

    def _possible_refund(self) -> float:
        """What the awaited reply's notes could give back, if the reply is judged when it comes."""
        return 0

    def _set_timer(self) -> None:
        length = min(self._budget.step / 10, self._budget.left, LONGEST_TICK)
        self._tick_length = max(length, SHORTEST_TICK)
        self._timer = self._clock.call_later(self._tick_length, self._tick)

    def _tick(self) -> None:
        self._timer = None
        if self.verdict != "ok" or self._answered == self._sent:
            return
        now = self._clock.now()
        self._count_wait(self._since_last_tick())
        passed = min(now - self._charged_until, self._tick_length)
        self._charged_until = now
        if self._overdue is not None:
            self._overdue += passed
            if self._overdue >= SILENCE_SECONDS:
                self._time_out()
                return
        if self.answer and self._budget.left + self._possible_refund() <= 0:
            # The time ran out a tick ago, so input has been read since, and held no reply.
            self._rule_late()
        elif self.answer:
            self._charge(passed)
        self._set_timer()

    def _rule_late(self) -> None:
        self._seconds_waited += self._charged_until - self._asked_at
        self._asked_at = self._charged_until
        if self._overdue is None:
            self._overdue, self._overdue_frame = 0.0, (self._step, self._trials)
        self._miss_step()

    def _miss_step(self) -> None:
        self.late_steps += 1
        self._pace.late_steps += self._batch_lanes
        self._use_neutral_action()
        self._release()


class Meter(Protocol):
    def cpu_seconds(self) -> float: ...

    def is_idle(self) -> bool:
        """False while the bot runs, and also while it waits for a core."""


class MeteredBot(LockstepBot):
    """A bot whose CPU time can be read. The cap counts that, with wall time behind it."""

    def __init__(self, connection: Connection, match: Match, meter: Meter) -> None:
        super().__init__(connection, match)
        self._meter = meter
        self._at_first_start: float | None = None
        self._reading = self._at_open = self._wall = self._wall_left = 0.0
        self._idle_seconds = self._busy_seconds = 0.0  # seen since the unanswered frame

    def _seconds_used(self) -> float:
        return self._reading - (self._at_first_start or 0)

    def start(self, trials: range, seat: int, sensors: Rows, actions: Rows) -> None:
        if self._at_first_start is None:  # loading a model before hello is free
            self._at_first_start = self._reading = self._meter.cpu_seconds()
        super().start(trials, seat, sensors, actions)
        self._wall_left = WALL_FACTOR * self._budget.reserve

    def _open_wait(self) -> None:
        # From the last reading, so that work done between steps is charged too.
        self._at_open, self._wall = self._reading, 0.0
        # Unused wall time carries over: a loaded host delays a few steps by a lot.
        self._wall_left = max(0, self._wall_left) + WALL_FACTOR * self._budget.step
        super()._open_wait()

    def _charge(self, wall_seconds: float) -> None:
        self._wall += wall_seconds
        self._wall_left -= wall_seconds
        self._reading = self._meter.cpu_seconds()
        self._budget.spent = self._reading - self._at_open
        if self._wall_left <= 0 or self._wall >= max(LONGEST_WAIT_SECONDS, self._budget.step):
            self._budget.spent = math.inf

    def _came_in_time(self) -> bool:
        self._charge(0)
        return self._budget.left > 0

    def _possible_refund(self) -> float:
        return SECONDS_A_NOTE_BYTE * MAX_STEP_NOTE_BYTES * len(self.notes.of_lane)

    def _count_wait(self, seconds: float) -> None:
        super()._count_wait(seconds)
        # Looking costs time, so a bot that answers within its cap is left alone.
        if self.match.cap.fails_slow_bots and self._frame_seconds > self._budget.step:
            if self._meter.is_idle():
                self._idle_seconds += seconds
            else:
                self._busy_seconds += seconds

    def _count_reply(self, *, is_late: bool) -> None:
        pace, seconds = self._pace, self._frame_seconds
        if seconds > WALL_FACTOR * self._budget.step and self._idle_seconds > self._busy_seconds:
            pace.idle_replies.add(seconds)
        elif pace.idle_replies.count:
            pace.idle_replies = SlowReplies()
        self._idle_seconds = self._busy_seconds = 0.0
        super()._count_reply(is_late=is_late)
        if pace.idle_replies.are_enough:
            took = 1000 * seconds / self._batch_lanes
            self._fail(
                TooSlow(
                    f"it took {took:,.2f} ms a step for {pace.idle_replies.count} steps in a row, "
                    f"mostly asleep or waiting, and {self._limits()}",
                    "do not sleep in a step",
                )
            )

    def _speed(self) -> str:
        cpu, wall = map(self._pace.ms_a_step, (self._seconds_used(), self._pace.seconds))
        return (
            f"a step took {cpu:,.2f} ms of CPU time and {wall:,.2f} ms of wall time, "
            f"and {self._limits()}"
        )

    def _limits(self) -> str:
        cap = self.match.cap.step_ms
        return f"the cap is {cap:g} ms of CPU time and {WALL_FACTOR * cap:g} ms of wall time"
