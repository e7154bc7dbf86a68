"""The page of `simplerace explain`, and the same findings for a team's provisional run."""

import asyncio
import logging
from functools import lru_cache

from simplerace_league.contest.results import sample_of_run
from simplerace_league.people.callers import Caller
from simplerace_league.service import Service
from simplerace_league.store.folder import League
from simplerace_server.play.explanation import Explanation, explain
from simplerace_server.play.replay import Replay
from simplerace_web.render import render
from simplerace_web.viewer_frames import animation_of

log = logging.getLogger(__name__)
MAX_STEPS = 45_000  # the most steps of a provisional run that are looked at
KEPT = 5000


def explanation_file(name: str, found: Explanation, replay: Replay) -> str:
    """A page that needs no other file. Its viewer has the trials that the findings name."""
    by_number = {each.trial: each for each in replay.trials}
    moments = [each.moment.trial for each in found.costly if each.moment]
    shown = dict.fromkeys([*moments, *(each.trial for each in found.worst)])
    return render(
        "explanation",
        home="file",
        script_of="replay",
        title=name,
        found=found,
        animations=[animation_of(replay, by_number[trial]) for trial in shown],
    )


class TeamExplanations:
    """Each is made once, when its team first looks, and only one at a time."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._under_way: set[asyncio.Task[Explanation | None]] = set()
        self._task_for = lru_cache(KEPT)(self._start)
        self._one_at_a_time = asyncio.Lock()

    def of(self, caller: Caller, run: int) -> Explanation | None:
        """None until it is ready. The team's page asks again every few seconds."""
        task = self._task_for(caller._replace(name="", person=None), run)  # teammates share it
        return task.result() if task.done() else None

    def close(self) -> None:
        for task in self._under_way:
            task.cancel()

    def _start(self, caller: Caller, run: int) -> asyncio.Task[Explanation | None]:
        self._under_way.add(task := asyncio.create_task(self._make(caller, run)))
        task.add_done_callback(self._under_way.discard)
        return task

    async def _make(self, caller: Caller, run: int) -> Explanation | None:
        async with self._one_at_a_time:
            try:
                return await self._service.read(_explain_run, caller, run)
            except Exception:
                log.exception("Run %d could not be explained", run)
                return None


def _explain_run(league: League, caller: Caller, run: int) -> Explanation | None:
    sample = sample_of_run(league, caller, run, MAX_STEPS)
    return explain(*sample) if sample else None
