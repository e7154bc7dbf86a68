"""What the pages of LTI share."""

from aiohttp import web
from aiohttp.typedefs import Handler

from simplerace_league.league_names import path_of
from simplerace_league.people.sessions import Session
from simplerace_league.service import Service
from simplerace_protocol.errors import UserError
from simplerace_web import authentication
from simplerace_web.addresses import url
from simplerace_web.middleware import HEADERS, html, status_of
from simplerace_web.render import render

_POLICY = "Content-Security-Policy"


def framed(handler: Handler) -> Handler:
    """Let a platform show this handler's pages and refusals in a frame."""

    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            response = await handler(request)
        except UserError as error:
            response = html(render("lti/framed", error=error), status_of(error))
        response.headers[_POLICY] = HEADERS[_POLICY].replace("; frame-ancestors 'none'", "")
        return response

    return handle


def arrival(request: web.Request, name: str, service: Service, session: Session) -> web.Response:
    """Sign the browser in, and send it on to the league.

    A page does that, since a redirect from the platform's request would carry no strict cookie.
    """
    path = path_of(name)
    to = url(path + ("/staff" if session.caller.is_staff else "/team"))
    response = html(render("lti/arrival", to=to))
    authentication.set_session(service, request, response, session, path)
    return response
