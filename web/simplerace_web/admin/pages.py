"""The administrator's page."""

from aiohttp import web

from simplerace_league.department import Department
from simplerace_web.admin.sessions import Administrator


class AdminPages:
    def __init__(self, department: Department, administrator: Administrator) -> None:
        self._department, self._administrator = department, administrator

    def routes(self) -> list[web.RouteDef]:
        return []
