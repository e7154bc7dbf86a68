"""Importing a class list, and the students' sign-in links."""

import asyncio
import csv
import io
from typing import Any

from aiohttp import web

from simplerace_league import commands, queries
from simplerace_league.commands import Unconfirmed
from simplerace_league.queries import Caller, as_text
from simplerace_league.service import League, Service
from simplerace_protocol.errors import UserError
from simplerace_protocol.validation import Strict
from simplerace_web import authentication
from simplerace_web.addresses import site_address
from simplerace_web.advice import for_pages
from simplerace_web.middleware import Refusal, read_json
from simplerace_web.staff.routing import Address, page_route, staff_page

COLUMNS = ("team", "id", "name", "email", "alias", "skip")


class Links(Strict):
    renew: bool = False
    confirm: bool = False


def routes(service: Service) -> list[web.RouteDef]:
    one_at_a_time = asyncio.Lock()  # so that a thread stays free for the other pages

    async def roster(request: web.Request) -> web.Response:
        caller = await authentication.required_organiser(service, request)
        aliases, dry_run, columns = _options(request)
        try:
            data = await request.clone(client_max_size=commands.MAX_ROSTER_BYTES).read()
        except web.HTTPRequestEntityTooLarge:
            most = commands.MAX_ROSTER_BYTES >> 20
            raise Refusal(413, f"the class list is over {most} MB; export fewer columns") from None
        tokens: dict[str, str] = {}
        async with one_at_a_time:
            done = await service.read(
                commands.plan_roster, caller, data, aliases=aliases, columns=columns
            )
            if not dry_run:
                done = await service.change(commands.apply_roster, caller, done, tokens.update)
        return await asyncio.to_thread(_imported, done, tokens)

    async def links(request: web.Request) -> web.Response:
        caller = await authentication.required_organiser(service, request)
        asked = Links.parse(await read_json(request))
        if asked.renew and not asked.confirm:
            raise Unconfirmed("Every earlier link stops working, and all students are signed out.")
        file, address = io.StringIO(), site_address(request)
        count = await service.change(commands.issue_links, caller, address, file, renew=asked.renew)
        return web.json_response({"message": f"Links made: {count:,}.", "csv": file.getvalue()})

    return [
        page_route(service, "/roster", _page),
        web.post("/api/staff/roster", roster),
        web.post("/api/staff/links", links),
    ]


def _options(request: web.Request) -> tuple[bool, bool, list[tuple[str, str]]]:
    """A slip in `dry_run` must not import the list."""
    for key, value in request.query.items():
        if key not in COLUMNS and (key not in ("aliases", "dry_run") or value != "true"):
            raise UserError(
                "tbd",
                f"{key!r:.40} cannot be {value!r:.40}",
                "use aliases=true, dry_run=true, or a column's heading for one of "
                f"{', '.join(COLUMNS)}",
            )
    columns = [(key, value.strip()) for key, value in request.query.items() if key in COLUMNS]
    return "aliases" in request.query, "dry_run" in request.query, [c for c in columns if c[1]]


def _imported(done: commands.RosterImport, tokens: dict[str, str]) -> web.Response:
    file = io.StringIO()
    rows = ((as_text(name), token) for name, token in tokens.items())
    csv.writer(file, lineterminator="\n").writerows([("team", "token"), *rows])
    answer: dict[str, Any] = {
        "notes": [*map(for_pages, done.sentences())],
        "new_teams": [team.name for team in done.enrolment.new_teams],
        "new_aliases": {team.name: team.alias for team in done.enrolment.new_aliases},
        "csv": file.getvalue() if tokens else None,
    }
    return web.json_response(answer)


def _page(league: League, caller: Caller, _: Address) -> str:
    linked, students = queries.count_links(league, caller)
    return staff_page(
        league,
        caller,
        "roster",
        linked=linked,
        students=students,
        dropped=queries.dropped_students(league, caller),
    )
