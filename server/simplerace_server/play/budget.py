"""The compute cap's arithmetic. It is told how much time has passed, and reads no clock."""

from dataclasses import dataclass

LONGEST_WAIT_SECONDS = 30


@dataclass(frozen=True)
class Cap:
    step_ms: float = 50  # for one lane
    reserve_ms: float = 1000  # for one lane's trial
    network_ms: float = 0  # added once a frame
    fails_slow_bots: bool = False  # in a league, a stuck or slow bot gets a verdict


class Budget:
    """One bot's time in one batch of trials, in seconds."""

    def __init__(self, cap: Cap, lanes: int) -> None:
        self._longest = max(LONGEST_WAIT_SECONDS, cap.step_ms / 1000)
        self.step = min((cap.step_ms * lanes + cap.network_ms) / 1000, self._longest)
        self.reserve = cap.reserve_ms * lanes / 1000
        self.spent = 0.0
        self._limit = 0.0

    def open(self, *, with_reserve: bool) -> None:
        """Begin a wait. The overrun of the one before comes out of the reserve."""
        if self.spent > self.step:
            self.reserve = max(0, self.reserve - (min(self.spent, self._limit) - self.step))
        self.spent = 0.0
        self._limit = min(self.step + self.reserve, self._longest) if with_reserve else self.step

    @property
    def left(self) -> float:
        return self._limit - self.spent
