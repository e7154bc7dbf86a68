"""The files that an organiser takes from a league: the page, and the same for scripts."""

import asyncio
import io
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from aiohttp import web

from simplerace_league import commands, queries
from simplerace_league.queries import Caller, iso_time
from simplerace_league.service import League, Service
from simplerace_web.addresses import site_address
from simplerace_web.authentication import required_organiser
from simplerace_web.handout import handout_page
from simplerace_web.middleware import Refusal, download
from simplerace_web.staff.pages import page_of
from simplerace_web.staff.routing import Address, json_route, page_route, staff_page
from simplerace_web.staff.task_kinds import KINDS
from simplerace_web.staff.tasks import KEPT_SECONDS, Task, Tasks

IN_THE_HISTORY = {"backup": "a backup", "sources": "the sources"}


def _marks(league: League, caller: Caller, address: str) -> bytes:
    text = io.StringIO()
    queries.write_csv(text, *queries.marks(league, caller).as_table())
    return text.getvalue().encode("utf-8-sig")


def _gradebook(league: League, caller: Caller, address: str) -> bytes:
    text = io.StringIO()
    queries.write_gradebook(league, caller, text)
    return text.getvalue().encode("utf-8-sig")


def _handout(league: League, caller: Caller, address: str) -> bytes:
    return handout_page(league, address, home="file").encode()


_QUICK: dict[str, Callable[[League, Caller, str], bytes]] = {
    "marks.csv": _marks,
    "gradebook.csv": _gradebook,
    "handout.html": _handout,
}


class Downloads:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._tasks = Tasks(service)

    def routes(self) -> list[web.RouteDef]:
        return [
            page_route(self._service, "/downloads", self._page),
            page_route(self._service, "/downloads/similar", self._similar_page),
            json_route(self._service, "/tasks", lambda *address: {"tasks": self._states(*address)}),
            web.get("/api/staff/downloads/{name}", self._quick_file),
            web.post("/api/staff/tasks/{kind}", self._start),
            web.post("/api/staff/tasks/{kind}/delete", self._delete),
            web.get("/api/staff/tasks/{kind}/file", self._file, allow_head=False),
        ]

    async def clear(self, _: web.Application) -> None:
        await self._tasks.clear()

    async def _quick_file(self, request: web.Request) -> web.StreamResponse:
        caller = await required_organiser(self._service, request)
        if (name := request.match_info["name"]) not in _QUICK:
            raise Refusal(404, f"there is no such file; choose from {', '.join(_QUICK)}")
        data = await self._service.read(_QUICK[name], caller, site_address(request))
        return download(data, name)

    async def _start(self, request: web.Request) -> web.Response:
        caller, kind = await required_organiser(self._service, request), _kind(request)
        upload = await request.clone(client_max_size=commands.MAX_ROSTER_BYTES + 1).read()
        await self._tasks.start(kind, caller, upload)
        message = "It has begun. You may close this page, and come back for the result."
        return web.json_response({"message": message}, status=202)

    async def _delete(self, request: web.Request) -> web.Response:
        await required_organiser(self._service, request)
        await self._tasks.discard(_kind(request))
        return web.json_response({"message": "It is deleted."})

    async def _file(self, request: web.Request) -> web.StreamResponse:
        caller, kind = await required_organiser(self._service, request), _kind(request)
        path = await asyncio.to_thread(self._path_of, kind)
        if kind in IN_THE_HISTORY:
            await self._service.change(commands.note_download, caller, IN_THE_HISTORY[kind])
        return download(path, path.name)

    def _path_of(self, kind: str) -> Path:
        task = self._tasks.by_kind.get(kind)
        if task and task.ended and (outcome := task.outcome()) and outcome.file:
            return task.folder / outcome.file
        raise Refusal(404, "that file is not made yet, or no longer kept; make it under Downloads")

    def _states(self, league: League, caller: Caller, _: Address) -> dict[str, dict[str, Any]]:
        caller.require("organiser")
        states = {kind: _state(league, task) for kind, task in self._tasks.by_kind.copy().items()}
        return {kind: state for kind, state in states.items() if state}

    def _page(self, league: League, caller: Caller, address: Address) -> str:
        return staff_page(
            league,
            caller,
            "downloads",
            tasks=self._states(league, caller, address),
            phase=queries.phase(league, caller),
            has_milestones=bool(league.settings.milestones),
            kept_minutes=KEPT_SECONDS // 60,
        )

    def _similar_page(self, league: League, caller: Caller, address: Address) -> str:
        caller.require("organiser")
        found = json.loads(self._path_of("similar").read_bytes())
        pairs = page_of(found["pairs"], address, lambda pair: "\n".join(pair["teams"]))
        ids = {team.name: team.id for team in queries.teams(league, caller)}
        return staff_page(league, caller, "similar", found=found, paged=pairs, ids=ids)


def _kind(request: web.Request) -> str:
    if (kind := request.match_info["kind"]) not in KINDS:
        raise Refusal(404, f"there is no such task; choose from {', '.join(KINDS)}")
    return kind


def _state(league: League, task: Task) -> dict[str, Any] | None:
    ended, zone = task.ended, league.settings.zone  # read first, as the outcome is then whole
    if not (outcome := task.outcome()):
        return None
    return asdict(outcome) | {
        "state": "running" if ended is None else "failed" if outcome.error else "done",
        "who": task.who,
        "began": iso_time(task.began, zone),
        "seconds": round((ended or league.now()) - task.began),
        "bytes": task.size,
        "kept_until": iso_time(ended + KEPT_SECONDS, zone) if ended else None,
    }
