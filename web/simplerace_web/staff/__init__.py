"""The staff's pages, and the same for scripts under /api/staff."""

from aiohttp import web

from simplerace_league.service import Service
from simplerace_web.staff import (
    actions,
    entries,
    first_organiser,
    overview,
    pages,
    roster,
    settings,
)


def routes(service: Service) -> list[web.RouteDef]:
    return [
        *first_organiser.routes(service),
        *overview.routes(service),
        *pages.routes(service),
        *entries.routes(service),
        *actions.routes(service),
        *roster.routes(service),
        *settings.routes(service),
    ]
