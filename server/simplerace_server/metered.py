"""Lockstep for a bot whose CPU time can be read. The cap counts that, with wall time behind it."""

import math
from collections.abc import Callable

from simplerace_games.game import Rows
from simplerace_server.budget import LONGEST_WAIT_SECONDS
from simplerace_server.connection import Connection
from simplerace_server.lockstep import LockstepBot
from simplerace_server.match import Match

WALL_FACTOR = 10  # a bot that sleeps, or is kept off the CPU, gets this many times its cap


class MeteredBot(LockstepBot):
    def __init__(self, connection: Connection, match: Match, meter: Callable[[], float]) -> None:
        super().__init__(connection, match)
        self._meter = meter
        self._at_first_start: float | None = None
        self._reading = self._at_open = self._wall = self._wall_left = 0.0

    def _seconds_used(self) -> float:
        return self._reading - (self._at_first_start or 0)

    def start(self, trials: range, seat: int, sensors: Rows, actions: Rows) -> None:
        if self._at_first_start is None:  # loading a model before hello is free
            self._at_first_start = self._reading = self._meter()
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
        self._reading = self._meter()
        self._budget.spent = self._reading - self._at_open
        if self._wall_left <= 0 or self._wall >= max(LONGEST_WAIT_SECONDS, self._budget.step):
            self._budget.spent = math.inf

    def _came_in_time(self) -> bool:
        self._charge(0)
        return self._budget.left > 0
