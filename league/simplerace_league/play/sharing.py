"""Whose job the next free worker gets. It reads no clock, and knows nothing of jobs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

QUICK_SECONDS = 4  # after a shorter job, its owner's turn goes on
TURN_SECONDS = 15
AWAITED_WEIGHT = 4  # awaited work gets this many times the time of other work
PATIENCE_SECONDS = 30  # of awaited work, before other work gets its share


class Queue(NamedTuple):
    owner: Hashable  # a team, or whatever else has a share of its own
    is_awaited: bool


@dataclass
class _Account:
    seconds: float
    running: int = 0
    turn_seconds: float = 0


class FairShare:
    """Gives a free worker to the queue that has had the least wall time, awaited work first."""

    def __init__(self) -> None:
        self._accounts: dict[Queue, _Account] = {}
        self._active: dict[Queue, None] = {}  # in order of arrival
        self._owed_seconds = 0.0  # that awaited work has had while other work waited
        self._takes_newest = False

    def set_active(self, queues: Sequence[Queue]) -> None:
        """Note which queues have jobs. One that was idle has saved up no time by that."""
        wanted = {*queues}
        staying = [each for each in self._active if each in wanted]
        for is_awaited in (True, False):
            times = [self._accounts[e].seconds for e in staying if e.is_awaited == is_awaited]
            least = min(times, default=0)
            for queue in wanted - self._active.keys():
                if queue.is_awaited == is_awaited:
                    before = self._accounts.get(queue) if times else None
                    self._accounts[queue] = _Account(max(least, before.seconds if before else 0))
        self._active = dict.fromkeys([*staying, *queues])

    def begin(self, waiting: Sequence[Queue]) -> Queue:
        """Choose a queue. One gets a second worker only when all like it have one.

        Among equals, the oldest and the newest take turns. So slow bots that have not been timed
        yet do not all go before a new upload, and a stream of uploads starves nobody.
        """
        candidates = {*waiting}
        awaited = [each for each in self._active if each in candidates and each.is_awaited]
        others = [each for each in self._active if each in candidates and not each.is_awaited]
        is_overdue = self._owed_seconds > PATIENCE_SECONDS and not any(
            self._accounts[each].running for each in self._active if not each.is_awaited
        )
        queues = others if others and (is_overdue or not awaited) else awaited
        best = min(map(self._rank, queues))
        equals = [each for each in queues if self._rank(each) == best]
        queue = equals[-1] if self._takes_newest else equals[0]
        if len(equals) > 1:
            self._takes_newest = not self._takes_newest
        self._accounts[queue].running += 1
        return queue

    def end(self, queue: Queue, seconds: float) -> None:
        account = self._accounts[queue]
        account.running -= 1
        account.seconds += seconds
        account.turn_seconds += seconds
        if seconds >= QUICK_SECONDS or account.turn_seconds >= TURN_SECONDS:
            account.turn_seconds = 0
        if not queue.is_awaited:
            self._owed_seconds = max(0, self._owed_seconds - AWAITED_WEIGHT * seconds)
        elif not all(each.is_awaited for each in self._active):
            self._owed_seconds = min(self._owed_seconds + seconds, 2 * PATIENCE_SECONDS)

    def _rank(self, queue: Queue) -> tuple[int, bool, float]:
        account = self._accounts[queue]
        return account.running, not account.turn_seconds, account.seconds
