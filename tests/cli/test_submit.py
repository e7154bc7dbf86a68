"""What `submit` and `challenge` say when a proxy answers in place of the league."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from simplerace_cli.submit import LeagueClient
from tests.support import refused


@pytest.mark.parametrize("status", [301, 302, 307, 308])
async def test_a_redirect_is_named_with_its_target(status):
    async def answer(request):
        if request.path.startswith("/new/"):
            return web.json_response({"error": "the token is missing"}, status=401)
        return web.Response(status=status, headers={"Location": f"/new{request.path}"})

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    async with TestServer(app) as proxy:
        client = LeagueClient(str(proxy.make_url("/")), "token")
        with refused("redirected") as caught:
            await asyncio.to_thread(client.challenge, "Red")
        assert caught.value.cause.endswith("/new/api/challenges")
