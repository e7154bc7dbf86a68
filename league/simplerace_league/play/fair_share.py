"""Which team gets the next free worker: the one that has had the least wall time."""

from collections import Counter
from collections.abc import Collection


class FairShare:
    """Gives the next free worker to the team that has had the least wall time."""

    def __init__(self) -> None:
        self._seconds: dict[int, float] = {}  # by team
        self._running: Counter[int] = Counter()
        self._active: set[int] = set()

    def set_active(self, teams: Collection[int]) -> None:
        """Note which teams have jobs to play. One that was idle has saved up no time by that."""
        least = min((self._seconds[team] for team in self._active & {*teams}), default=None)
        if least is None:
            self._seconds.clear()
        for team in {*teams} - self._active:
            self._seconds[team] = max(self._seconds.get(team, 0), least or 0)
        self._active = {*teams}

    def begin(self, waiting: Collection[int]) -> int:
        """Choose a team. One gets a second worker only when all who wait have one."""
        team = min(waiting, key=lambda each: (self._running[each], self._seconds[each]))
        self._running[team] += 1
        return team

    def end(self, team: int, seconds: float) -> None:
        self._running[team] -= 1
        self._seconds[team] = self._seconds.get(team, 0) + seconds
