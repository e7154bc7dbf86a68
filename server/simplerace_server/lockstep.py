"""Lockstep: the step waits for the bot, for as long as the compute cap allows.

Wall time is charged by a timer that ticks about ten times a step, and each tick charges no more
than its own length. So when the server or its host stalls, the bot pays next to nothing.
"""

import asyncio

from simplerace_games.game import Rows
from simplerace_protocol.framing import Message
from simplerace_protocol.messages import TrialResult
from simplerace_server.budget import Budget
from simplerace_server.clock import Timer
from simplerace_server.connection import Connection
from simplerace_server.match import Match
from simplerace_server.remote import SILENCE_SECONDS, Remote

SHORTEST_TICK = 0.001  # the grain of the event loop's timers
LONGEST_TICK = 0.1


class LockstepBot(Remote):
    def __init__(self, connection: Connection, match: Match) -> None:
        super().__init__(connection, match)
        self._new_future = asyncio.get_running_loop().create_future
        self._budget = Budget(match.cap, 1)
        self._overdue: float | None = None  # how long ago the reply that is owed became late
        self._timer: Timer | None = None
        self._tick_length = self._charged_until = self._asked_at = 0.0
        self._seconds_waited = 0.0
        self._steps_asked = 0

    @property
    def ms_a_step(self) -> float | None:
        return 1000 * self._seconds_used() / self._steps_asked if self._steps_asked else None

    def start(self, trials: range, seat: int, sensors: Rows, actions: Rows) -> None:
        super().start(trials, seat, sensors, actions)
        self._budget = Budget(self.match.cap, len(trials))

    def ask(self, step: int) -> None:
        if self.verdict != "ok":
            return
        self._step = step
        self._steps_asked += self._batch_lanes
        self._asked_at = self._clock.now()  # the bot may run before our write returns
        if self._overdue is None:
            self._send_frame()
        self.answer = self._new_future()
        self._open_wait()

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
        if self._overdue is not None:
            self._overdue = None
            if self.answer:
                self._asked_at = self._clock.now()
                self._send_frame()
                self._open_wait()
        elif in_time:
            self._actions[:] = self._frames.actions(message, self._batch_lanes)
            self._release()
        else:
            self._miss_step()

    def _seconds_used(self) -> float:
        return self._seconds_waited

    def _charge(self, wall_seconds: float) -> None:
        self._budget.spent += wall_seconds

    def _came_in_time(self) -> bool:
        """By wall time, a reply in hand always did: it may have lain unread."""
        return True

    def _set_timer(self) -> None:
        length = min(self._budget.step / 10, self._budget.left, LONGEST_TICK)
        self._tick_length = max(length, SHORTEST_TICK)
        self._timer = self._clock.call_later(self._tick_length, self._tick)

    def _tick(self) -> None:
        self._timer = None
        if self.verdict != "ok" or self._answered == self._sent:
            return
        now = self._clock.now()
        passed = min(now - self._charged_until, self._tick_length)
        self._charged_until = now
        if self._overdue is not None:
            self._overdue += passed
            if self._overdue >= SILENCE_SECONDS:
                self._time_out()
                return
        if self.answer and self._budget.left <= 0:
            # The time ran out a tick ago, so input has been read since, and held no reply.
            self._rule_late()
        elif self.answer:
            self._charge(passed)
        self._set_timer()

    def _rule_late(self) -> None:
        self._seconds_waited += self._charged_until - self._asked_at
        self._asked_at = self._charged_until
        self._overdue = self._overdue or 0.0
        self._miss_step()

    def _miss_step(self) -> None:
        self.late_steps += 1
        self._coast()
        self._release()
