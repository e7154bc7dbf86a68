"""What every request passes: limits, the check against other sites, and errors as sentences."""

import json
import logging
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware

from simplerace_league.commands import NameTaken, NotAllowed, Unconfirmed
from simplerace_league.service import NoSandbox, Service, StorageError
from simplerace_protocol import MAX_CLIENT_BYTES
from simplerace_protocol.errors import UserError
from simplerace_web.addresses import PUBLIC_URL, url
from simplerace_web.advice import for_pages
from simplerace_web.render import Heading, heading_of, render

log = logging.getLogger(__name__)
_STATUS_OF_ERROR = {NotAllowed: 403, NameTaken: 409, NoSandbox: 503}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class RateLimit:
    def __init__(self, what: str, a_minute: int, now: Callable[[], float] = time.monotonic) -> None:
        self._what, self._most, self._now = what, a_minute, now
        self._counts: Counter[object] = Counter()
        self._since = now()

    def count(self, who: object) -> None:
        self.require_room(who)
        self._counts[who] += 1

    def require_room(self, who: object) -> None:
        if self._now() - self._since >= 60:
            self._counts, self._since = Counter(), self._now()
        if self._counts[who] >= self._most:
            raise Refusal(
                429, f"that is more than {self._most} {self._what} a minute; wait a little"
            )


def status_of(error: UserError | Refusal) -> int:
    if isinstance(error, Refusal):
        return error.status
    return next((code for kind, code in _STATUS_OF_ERROR.items() if isinstance(error, kind)), 400)


def html(page: str | bytes, status: int = 200) -> web.Response:
    body = page.encode() if isinstance(page, str) else page
    return web.Response(body=body, status=status, content_type="text/html", charset="utf-8")


def download(file: Path | bytes, name: str) -> web.StreamResponse:
    """Whatever the file holds, no browser shows it as a page. `name` is ours, not a user's."""
    disposition = f'attachment; filename="{name}"'
    headers = {"Content-Disposition": disposition, "Content-Type": "application/octet-stream"}
    if isinstance(file, bytes):
        return web.Response(body=file, headers=headers)
    return web.FileResponse(file, headers=headers)


async def read_json(request: web.Request, most_bytes: int = MAX_CLIENT_BYTES) -> object:
    """An empty body is an empty map."""
    try:
        body = json.loads(await request.clone(client_max_size=most_bytes).read() or "{}")
    except (ValueError, RecursionError):
        raise UserError(
            "tbd", "the body is not JSON", 'send JSON in the form {"key": "value"}'
        ) from None
    if not isinstance(body, dict):
        raise UserError("tbd", 'the body should be a map, in the form {"key": "value"}')
    return body


async def read_form(request: web.Request, most_bytes: int = MAX_CLIENT_BYTES) -> dict[str, str]:
    try:
        fields = await request.clone(client_max_size=most_bytes).post()
    except (ValueError, LookupError, RuntimeError, HttpProcessingError):
        # aiohttp lets these out for a wrong charset or a broken multipart body.
        raise UserError(
            "tbd", "the form cannot be read", "send it in UTF-8, as its page does"
        ) from None
    return {key: value for key, value in fields.items() if isinstance(value, str)}


def _check_origin(request: web.Request) -> None:
    """Cookies do not tell one port or subdomain from another, but a browser's Origin does."""
    origin, public = request.headers.get("Origin"), PUBLIC_URL.get()
    if origin is None:
        return
    if public and origin != public.origin:
        raise Refusal(403, f"this request came from another site; open {public} and try there")
    if not public and origin.partition("://")[2] != request.host:
        raise Refusal(
            403,
            "this request came from another site; use this server's pages. If you did, the server "
            "is behind a proxy, and the organiser must give it their address with --public-url",
        )


def league_heading(service: Service | None) -> Heading | None:
    return heading_of(service.league) if service else None


def errors(service: Service | None) -> Middleware:
    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        details: dict[str, object] = {}
        try:
            _check_origin(request)
            return await handler(request)
        except Unconfirmed as question:
            message = 'this needs a confirmation; send it again with "confirm": true'
            will = [for_pages(line) for line in question.will]
            return web.json_response({"error": message, "will": will}, status=409)
        except web.HTTPRequestEntityTooLarge:
            status, message = 413, "the request is too large; send less"
        except web.HTTPClientError as error:
            status, message = error.status, f"{error.reason.lower()}; check the address and method"
        except ConnectionError:
            status, message = 400, "the request was cut short; send it again"
        except (StorageError, OSError) as error:
            log.error("A request failed: %s", error)
            status, message = 503, "the server cannot store or read that now; tell the organiser"
        except (UserError, Refusal) as error:
            status, message = status_of(error), for_pages(str(error))
            if isinstance(error, UserError):
                details = {"code": error.code, "fields": error.fields}
        except web.HTTPException:
            raise
        except Exception:
            log.exception("A request failed")
            status, message = 500, "the server has a bug; ask the organiser to look in its log"
        if request.path.startswith(("/api/", url("/api/"))):
            return web.json_response({"error": message} | details, status=status)
        return html(
            render("error", league=league_heading(service), status=status, message=message), status
        )

    return middleware


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers["Cache-Control"] = "no-cache" if "/static/" in request.path else "no-store"
