"""Puts the parts of LTI together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from aiohttp import web

from simplerace_league.department import Department
from simplerace_web.admin.sessions import Administrator
from simplerace_web.lti.client import new_session
from simplerace_web.lti.courses import Courses
from simplerace_web.lti.launches import Launches
from simplerace_web.lti.platforms import Platforms
from simplerace_web.lti.registration import Registration
from simplerace_web.lti.sender import with_platform
from simplerace_web.lti.services import Services


@asynccontextmanager
async def lti_routes(
    department: Department, folder: Path, administrator: Administrator
) -> AsyncIterator[list[web.RouteDef]]:
    async with AsyncExitStack() as stack:
        platforms = await asyncio.to_thread(Platforms, folder)
        http = await stack.enter_async_context(new_session())
        sending = partial(with_platform, Services(platforms, http))
        await stack.enter_async_context(department.attaching(sending))
        courses = Courses(department, folder)
        yield [
            *Registration(platforms, http, administrator).routes(),
            *Launches(platforms, http, courses).routes(),
            *courses.routes(),
        ]
