"""Several leagues behind one pair of real sockets."""

from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple

import aiohttp

from simplerace_bots import builtin
from simplerace_league.department import Department
from simplerace_league.league_names import path_of
from simplerace_league.service import running
from simplerace_server.net.server import Server
from simplerace_web.addresses import NO_PROXY
from simplerace_web.app import serving


class Site(NamedTuple):
    http: aiohttp.ClientSession
    department: Department
    bot_port: int

    async def cookie(self, name, token):
        form = {"token": token}
        answer = await self.http.post(f"{path_of(name)}/sign-in", data=form, allow_redirects=False)
        [cookie] = answer.cookies.values()
        return f"{cookie.key}={cookie.value}"


@asynccontextmanager
async def open_department(folder, leagues, proxy=NO_PROXY, limits=None):
    """`leagues` are open already, and given by name."""
    by_folder = {each.folder: each for each in leagues.values()}
    department = Department(
        lambda each: running(by_folder[each], builtin.command), folder, proxy.sub_path
    )
    server = Server(league=department.bots, limits=limits)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(department.close)
        for name, league in leagues.items():
            await department.add(name, league.folder)
        pages = serving(server, department, str, "127.0.0.1", 0, proxy=proxy)
        port = await stack.enter_async_context(pages)
        stack.push_async_callback(server.stop)
        http = await stack.enter_async_context(aiohttp.ClientSession(f"http://127.0.0.1:{port}"))
        yield Site(http, department, await server.listen())
