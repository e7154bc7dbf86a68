"""The compute cap's arithmetic, and when a league gives up on a slow bot. It reads no clock."""

from dataclasses import dataclass

from simplerace_protocol import Fault

LONGEST_WAIT_SECONDS = 30

LATE_SHARE = 0.9
GIVE_UP_SECONDS = 10
GIVE_UP_REPLIES = 3  # so one long pause, such as a compile, is never enough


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

    def refund(self, seconds: float) -> None:
        self.reserve += seconds
        self._limit += seconds

    @property
    def left(self) -> float:
        return self._limit - self.spent


class TooSlow(Fault):
    """The protocol's error codes are fixed, so only the verdict tells this from a timeout."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__("timeout", cause, remedy)


def verdict_of(fault: Fault) -> str:
    return "too_slow" if isinstance(fault, TooSlow) else fault.code


@dataclass
class SlowReplies:
    count: int = 0
    seconds: float = 0

    def add(self, seconds: float) -> None:
        self.count += 1
        self.seconds += seconds

    @property
    def are_enough(self) -> bool:
        return self.count >= GIVE_UP_REPLIES and self.seconds >= GIVE_UP_SECONDS


class Pace:
    """One bot's record in one match. Steps are counted in every lane."""

    def __init__(self) -> None:
        self.steps = self.late_steps = self.answered_steps = 0
        self.seconds = 0.0  # from each frame to its reply
        self.seconds_after_batches = 0.0
        self.late_replies = SlowReplies()
        self.idle_replies = SlowReplies()  # the latest, without a break

    @property
    def late_share(self) -> float:
        return self.late_steps / self.steps

    @property
    def is_mostly_late(self) -> bool:
        return self.late_share >= LATE_SHARE

    def ms_a_step(self, seconds: float) -> float:
        """Average this time over the steps that it answered, as a late bot skips the others."""
        return 1000 * seconds / max(1, self.answered_steps)
