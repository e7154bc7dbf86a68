"""An organiser hands in for a team, or adds a benchmark, as `league add` does."""

from functools import partial
from typing import Literal

from aiohttp import web

from simplerace_league import commands
from simplerace_league.commands import Bot, Caller, Receipt
from simplerace_league.service import League, Service
from simplerace_protocol.validation import Strict
from simplerace_server.launch import bundle
from simplerace_web import authentication
from simplerace_web.handing_in import body_of, late_for
from simplerace_web.middleware import Refusal


class _Options(Strict):
    team: str
    bot: str | None = None  # a built-in one, in place of a file
    late_for: list[str] | None = None
    benchmark: Literal["true", "false"] = "false"
    new_team: Literal["true", "false"] = "false"


def routes(service: Service) -> list[web.RouteDef]:
    async def add(request: web.Request) -> web.Response:
        caller = await authentication.required_organiser(service, request)
        options = _Options.parse({**request.query, "late_for": late_for(request)})
        if request.content_type.startswith("multipart/"):
            raise Refusal(415, bundle.CURL_HINT)
        if bool(options.bot) == request.body_exists:
            raise Refusal(400, "choose either a file that is not empty, or a built-in bot")

        async def admit() -> Caller:
            return caller

        hand_in = partial(_add, options)
        if options.bot:
            bot = service.builtin_bot(options.bot)
            receipt = await service.change(hand_in, caller, bot, service.league.now())
        else:
            receipt = await service.upload(body_of(request), admit, hand_in)
        answer = {"message": receipt.text, "version": receipt.entry.version}
        return web.json_response(answer, status=201)

    return [web.post("/api/staff/add", add)]


def _add(options: _Options, league: League, caller: Caller, bot: Bot, received: float) -> Receipt:
    new_team, benchmark = options.new_team == "true", options.benchmark == "true"
    return commands.add_entry(
        league,
        caller,
        options.team,
        bot,
        received,
        new_team=new_team,
        benchmark=benchmark,
        late_for=options.late_for,
    )
