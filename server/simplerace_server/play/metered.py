"""Lockstep for a bot whose CPU time can be read. The cap counts that, with wall time behind it."""

import math
from typing import Protocol

from simplerace_games.game import Rows
from simplerace_server.connection import Connection
from simplerace_server.play.budget import LONGEST_WAIT_SECONDS
from simplerace_server.play.lockstep import LockstepBot
from simplerace_server.play.match import Match
from simplerace_server.play.pace import SlowReplies, TooSlow

WALL_FACTOR = 10  # a bot that sleeps, or is kept off the CPU, gets this many times its cap


class Meter(Protocol):
    def cpu_seconds(self) -> float: ...

    def is_idle(self) -> bool:
        """False while the bot runs, and also while it waits for a core."""


class MeteredBot(LockstepBot):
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
