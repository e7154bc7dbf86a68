"""The link, good for one use, that creates a league's first organiser."""

from aiohttp import web

from simplerace_league import commands
from simplerace_league.service import Service
from simplerace_web import authentication
from simplerace_web.middleware import RateLimit, html, league_heading
from simplerace_web.render import render

PATH = "/staff/setup"


def routes(service: Service) -> list[web.RouteDef]:
    attempts = RateLimit("attempts", 30)

    async def form(request: web.Request) -> web.Response:
        key = request.query.get("key", "")
        return html(render("staff/setup", league=league_heading(service), key=key, token=None))

    async def create(request: web.Request) -> web.Response:
        attempts.count(request.remote)
        fields = await request.post()
        key, name = (str(fields.get(each, "")) for each in ("key", "name"))
        token = await service.change(commands.create_first_organiser, key, name)
        response = html(render("staff/setup", league=league_heading(service), token=token), 201)
        return authentication.signed_in(request, response, token)

    return [web.get(PATH, form), web.post(PATH, create)]
