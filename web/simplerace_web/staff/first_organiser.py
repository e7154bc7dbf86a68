"""The link, good for one use, that creates a league's first organiser."""

from aiohttp import web

from simplerace_league import commands
from simplerace_league.service import Service
from simplerace_web import authentication
from simplerace_web.middleware import RateLimit, html, read_form
from simplerace_web.render import league_page

PATH = "/staff/setup"


def routes(service: Service) -> list[web.RouteDef]:
    attempts = RateLimit("attempts", 30)

    async def form(request: web.Request) -> web.Response:
        key = request.query.get("key", "")
        return html(league_page(service.league, "staff/setup", key=key, token=None))

    async def create(request: web.Request) -> web.Response:
        attempts.count(request.remote)
        fields = await read_form(request)
        key, name = fields.get("key", ""), fields.get("name", "")
        token = await service.change(commands.create_first_organiser, key, name)
        response = html(league_page(service.league, "staff/setup", token=token), 201)
        return await authentication.signed_in(service, request, response, token)

    return [web.get(PATH, form), web.post(PATH, create)]
