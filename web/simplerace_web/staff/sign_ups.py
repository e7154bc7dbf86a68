"""The teams that have signed up, and wait for an organiser."""

from typing import Any

from aiohttp import web

from simplerace_league import commands, queries
from simplerace_league.queries import PUBLIC, Caller
from simplerace_league.service import League, Service
from simplerace_web.staff.pages import page_of
from simplerace_web.staff.routing import (
    Asked,
    Unconfirmed,
    action_route,
    json_route,
    page_route,
    staff_page,
)


def routes(service: Service) -> list[web.RouteDef]:
    return [
        page_route(service, "/sign-ups", _page),
        json_route(service, "/sign-ups", lambda league, by, _: {"teams": _waiting(league, by)}),
        action_route(service, approve),
        action_route(service, reject),
    ]


def approve(league: League, caller: Caller, team: str) -> str:
    return f"{commands.approve_team(league, caller, team).name} is approved."


def reject(league: League, caller: Caller, team: str, confirm: bool = False) -> str:
    caller.require("organiser")
    if not confirm:
        raise Unconfirmed(f"{team} is removed, and its token stops working.")
    return f"{commands.reject_team(league, caller, team).name} is rejected."


def _waiting(league: League, caller: Caller) -> list[dict[str, Any]]:
    return [
        {
            "id": team.id,
            "name": team.name,
            "alias": team.alias,
            "students": [
                {"student_id": each.student_id, "name": each.name, "email": each.email}
                for each in team.members
            ],
        }
        for team in queries.sign_ups(league, caller)
    ]


def _page(league: League, caller: Caller, asked: Asked) -> str:
    def text_of(team: dict[str, Any]) -> object:
        return team["name"], [list(each.values()) for each in team["students"]]

    return staff_page(
        league,
        caller,
        "sign_ups",
        paged=page_of(_waiting(league, caller), asked, text_of),
        refused=queries.why_no_sign_up(league, PUBLIC),
    )
