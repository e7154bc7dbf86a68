"""When a league gives up on a slow bot. This is told what happened, and reads no clock."""

from dataclasses import dataclass

from simplerace_protocol import Fault

LATE_SHARE = 0.9
GIVE_UP_SECONDS = 10
GIVE_UP_REPLIES = 3  # so one long pause, such as a compile, is never enough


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
        """A late bot skips frames, so only those that it answered show its speed."""
        return 1000 * seconds / max(1, self.answered_steps)
