"""What a server has beside its leagues, if it runs a folder of them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from simplerace_league.department import Department
from simplerace_protocol.extras import has_extra
from simplerace_web.admin.pages import AdminPages
from simplerace_web.admin.sessions import Administrator


@asynccontextmanager
async def department_routes(department: Department) -> AsyncIterator[list[web.RouteDef]]:
    if department.folder is None:
        yield []
        return
    administrator = await asyncio.to_thread(Administrator, department.folder)
    routes = AdminPages(department, administrator).routes()
    if not has_extra("lti"):
        yield routes
        return
    from simplerace_web.lti.site import lti_routes

    async with lti_routes(department, department.folder, administrator) as more:
        yield [*routes, *more]
