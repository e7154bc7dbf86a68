"""The staff's first page: what needs attention, and what the server is doing."""

import shutil
from typing import Any

from aiohttp import web

from simplerace_league import queries
from simplerace_league.queries import Caller, iso_time
from simplerace_league.service import Activity, League, Service
from simplerace_web import authentication
from simplerace_web.middleware import html
from simplerace_web.staff.routing import sign_in_page, staff_page

LOW_DISK_BYTES = 1 << 30


def routes(service: Service) -> list[web.RouteDef]:
    async def page(request: web.Request) -> web.Response:
        caller = await authentication.caller_of(service, request)
        if not caller.is_staff:
            return sign_in_page(service, caller)
        problem = await service.sandbox_problem()
        return html(await service.read(_page, caller, service.activity(), problem))

    async def as_json(request: web.Request) -> web.Response:
        caller = await authentication.required_staff(service, request)
        problem = await service.sandbox_problem()
        found = await service.read(_overview, caller, service.activity(), problem)
        if deadline := found["next_deadline"]:
            time = iso_time(deadline.time, service.league.settings.zone)
            found["next_deadline"] = {"time": time, "what": deadline.what}
        return web.json_response(found)

    return [web.get("/staff", page), web.get("/api/staff/overview", as_json)]


def _overview(
    league: League, caller: Caller, activity: Activity, sandbox_problem: str | None
) -> dict[str, Any]:
    settings = league.settings
    return {
        **queries.overview(league, caller)._asdict(),
        **activity._asdict(),
        "sandbox": None if settings.entry == "connected" else settings.sandbox,
        "sandbox_problem": sandbox_problem,
        "free_bytes": shutil.disk_usage(league.folder).free,
    }


def _page(league: League, caller: Caller, activity: Activity, sandbox_problem: str | None) -> str:
    found = _overview(league, caller, activity, sandbox_problem)
    is_disk_low = found["free_bytes"] < LOW_DISK_BYTES
    return staff_page(
        league, caller, "overview", now=league.now(), is_disk_low=is_disk_low, **found
    )
