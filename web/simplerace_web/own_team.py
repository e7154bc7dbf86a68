"""What a team can do besides handing in: pick a version, set its alias, and fetch its files."""

from aiohttp import web

from simplerace_league import commands, queries
from simplerace_league.service import Service
from simplerace_protocol.validation import Integer, Strict
from simplerace_web.authentication import acting_team
from simplerace_web.middleware import RateLimit, download, read_json


class Pick(Strict):
    version: Integer | None = None


class Alias(Strict):
    alias: str


class Late(Strict):
    milestone: str
    version: Integer | None = None


def routes(service: Service) -> list[web.RouteDef]:
    changes, downloads = RateLimit("changes", 20), RateLimit("downloads", 60)

    async def choose(request: web.Request) -> web.Response:
        caller = await acting_team(service, request, changes)
        version = Pick.parse(await read_json(request)).version
        await service.change(commands.choose_version, caller, None, version)
        report = (await service.read(queries.own_status, caller)).report
        return web.json_response({"counts": report.counts, "message": report.summary})

    async def set_alias(request: web.Request) -> web.Response:
        caller = await acting_team(service, request, changes)
        asked = Alias.parse(await read_json(request))
        alias = (await service.change(commands.set_alias, caller, None, asked.alias)).alias
        return web.json_response({"alias": alias, "message": f"The public sees you as {alias}."})

    async def late(request: web.Request) -> web.Response:
        caller = await acting_team(service, request, changes)
        asked = Late.parse(await read_json(request))
        said = await service.change(
            commands.count_late, caller, None, asked.milestone, asked.version
        )
        return web.json_response({"message": " ".join(said)})

    async def archive(request: web.Request) -> web.StreamResponse:
        caller = await acting_team(service, request, downloads)
        version = int(request.match_info["version"])
        path = await service.read(queries.entry_archive, caller, caller.team or 0, version)
        return download(path, f"version-{version}.zip")

    return [
        web.post("/api/team/choose", choose),
        web.post("/api/team/late", late),
        web.post("/api/team/alias", set_alias),
        web.get(r"/api/team/versions/{version:\d{1,4}}", archive),
    ]
