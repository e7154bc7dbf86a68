"""The files that an organiser takes from a league: the page, and the same for scripts."""

import asyncio
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from aiohttp import web
from pydantic import TypeAdapter

from simplerace_league.contest import results
from simplerace_league.operations import operations
from simplerace_league.people.callers import Caller
from simplerace_league.people.staff import note_download
from simplerace_league.service import Service
from simplerace_league.store.folder import League
from simplerace_league.times import Moment
from simplerace_web.authentication import required_organiser
from simplerace_web.middleware import Refusal, download
from simplerace_web.staff.pages import Asked, page_of, page_route, staff_page, team_ids
from simplerace_web.staff.tasks import KEPT_SECONDS, Task, TaskNews, Tasks


@dataclass(kw_only=True)
class TaskState(TaskNews):
    state: Literal["running", "done", "failed"]
    who: str
    began: Moment
    seconds: int
    bytes: int
    kept_until: Moment | None


@dataclass
class TaskList:
    tasks: dict[str, TaskState]  # by kind


_TASK_LIST = TypeAdapter(TaskList)


class Downloads:
    def __init__(self, service: Service, tasks: Tasks) -> None:
        self._service, self._tasks = service, tasks

    def routes(self) -> list[web.RouteDef]:
        return [
            page_route(self._service, "/downloads", self._page),
            page_route(self._service, "/downloads/similar", self._similar_page),
            web.get("/api/staff/tasks", self._list),
            web.post("/api/staff/tasks/{kind}/delete", self._delete),
            web.get("/api/staff/tasks/{kind}/file", self._file, allow_head=False),
        ]

    async def clear(self, _: web.Application) -> None:
        await self._tasks.clear()

    async def _list(self, request: web.Request) -> web.Response:
        caller, league = await required_organiser(self._service, request), self._service.league
        found = TaskList(await self._service.read(self._states, caller))
        return web.json_response(
            text=_TASK_LIST.dump_json(found, context={"zone": league.settings.zone}).decode()
        )

    async def _delete(self, request: web.Request) -> web.Response:
        await required_organiser(self._service, request)
        await self._tasks.discard(_kind(request))
        return web.json_response({"message": "It is deleted.", "warnings": []})

    async def _file(self, request: web.Request) -> web.StreamResponse:
        caller, kind = await required_organiser(self._service, request), _kind(request)
        path = await asyncio.to_thread(self._path_of, kind)
        if what := operations()[kind].recorded_as:
            await self._service.change(note_download, caller, what)
        return download(path, path.name)

    def _path_of(self, kind: str) -> Path:
        task = self._tasks.by_kind.get(kind)
        if task and task.ended and (news := task.news()) and news.file:
            return task.folder / news.file
        raise Refusal(
            404, "that file is not made yet, or no longer kept", "make it under Downloads"
        )

    def _states(self, league: League, caller: Caller) -> dict[str, TaskState]:
        caller.require("organiser")
        states = {kind: _state(league, task) for kind, task in self._tasks.by_kind.copy().items()}
        return {kind: state for kind, state in states.items() if state}

    def _page(self, league: League, caller: Caller, asked: Asked) -> str:
        return staff_page(
            league,
            caller,
            "downloads",
            tasks=self._states(league, caller),
            phase=results.phase(league, caller),
            has_milestones=bool(league.settings.milestones),
            has_earlier=bool(league.read.earlier_teams()),
            kept_minutes=KEPT_SECONDS // 60,
        )

    def _similar_page(self, league: League, caller: Caller, asked: Asked) -> str:
        caller.require("organiser")
        found = json.loads(self._path_of("similar").read_bytes())
        pairs = page_of(found["pairs"], asked, lambda pair: "\n".join(pair["teams"]))
        ids = team_ids(league, caller)
        return staff_page(league, caller, "similar", found=found, paged=pairs, ids=ids)


def _kind(request: web.Request) -> str:
    kinds = [name for name, each in operations().items() if each.kind == "task"]
    if (kind := request.match_info["kind"]) not in kinds:
        raise Refusal(404, "there is no such task", f"choose from {', '.join(kinds)}")
    return kind


def _state(league: League, task: Task) -> TaskState | None:
    ended = task.ended  # read first, as the news is then whole
    if not (news := task.news()):
        return None
    return TaskState(
        **asdict(news),
        state="running" if ended is None else "failed" if news.error else "done",
        who=task.who,
        began=task.began,
        seconds=round((ended or league.now()) - task.began),
        bytes=task.size,
        kept_until=ended + KEPT_SECONDS if ended else None,
    )
