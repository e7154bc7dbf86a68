"""What every request passes: limits, the check against other sites, and errors as sentences."""

import json
import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware

from simplerace_league.operations import Unconfirmed
from simplerace_league.people.callers import NotAllowed
from simplerace_league.service import Service
from simplerace_league.store.database import StorageError
from simplerace_protocol import MAX_CLIENT_BYTES
from simplerace_protocol.errors import UserError
from simplerace_web.addresses import PUBLIC_URL
from simplerace_web.render import Heading, heading_of, page_of_operation, render

log = logging.getLogger(__name__)
_STATUS_OF_CODE = {
    **dict.fromkeys(["not_found", "no_ladder"], 404),
    **dict.fromkeys(["name_taken", "newer_edit", "unconfirmed"], 409),
    "no_sandbox": 503,
    "disk_full": 507,
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
FROM_PLATFORMS = ("/lti/login", "/lti/launch")  # which other sites may post to
KEPT_FOR_GOOD = {"Cache-Control": "public, max-age=31536000, immutable"}


@dataclass
class Refused:
    error: str  # the cause and the remedy
    code: str
    fields: dict[str, str]  # each key that is at fault, with its message
    operation: str | None = None  # that the remedy advises
    page: dict[str, str] | None = None  # where staff find that operation
    will: list[str] | None = None  # what it would do, if it asks first


class Refusal(UserError):
    """An error that only a request can have. Its code is the name of its status."""

    def __init__(self, status: int, cause: str, remedy: str = "") -> None:
        super().__init__(HTTPStatus(status).name.lower(), cause, remedy)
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
                429, f"that is more than {self._most} {self._what} a minute", "wait a little"
            )


def status_of(error: UserError) -> int:
    if isinstance(error, Refusal):
        return error.status
    return 403 if isinstance(error, NotAllowed) else _STATUS_OF_CODE.get(error.code, 400)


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


async def read_json(request: web.Request, most_bytes: int = MAX_CLIENT_BYTES) -> dict[str, Any]:
    """An empty body is an empty map."""
    try:
        body = json.loads(await request.clone(client_max_size=most_bytes).read() or "{}")
    except (ValueError, RecursionError):
        raise UserError(
            "bad_request", "the body is not JSON", 'send JSON in the form {"key": "value"}'
        ) from None
    if not isinstance(body, dict):
        raise UserError("bad_request", 'the body should be a map, in the form {"key": "value"}')
    return body


async def read_form(request: web.Request, most_bytes: int = MAX_CLIENT_BYTES) -> dict[str, str]:
    try:
        fields = await request.clone(client_max_size=most_bytes).post()
    except (ValueError, LookupError, RuntimeError, HttpProcessingError):
        # aiohttp lets these out for a wrong charset or a broken multipart body.
        raise UserError(
            "bad_request", "the form cannot be read", "send it in UTF-8, as its page does"
        ) from None
    return {key: value for key, value in fields.items() if isinstance(value, str)}


def _check_origin(request: web.Request) -> None:
    """Cookies do not tell one port or subdomain from another, but a browser's Origin does."""
    origin, public = request.headers.get("Origin"), PUBLIC_URL.get()
    if origin is None:
        return
    if public and origin != public.origin:
        raise Refusal(403, "this request came from another site", f"open {public} and try there")
    if not public and origin.partition("://")[2] != request.host:
        raise Refusal(
            403,
            "this request came from another site",
            "use this server's pages. If you did, the server is behind a proxy, and the "
            "organiser must give it their address with --public-url",
        )


def league_heading(service: Service | None) -> Heading | None:
    return heading_of(service.league) if service else None


def as_json(error: UserError) -> dict[str, object]:
    refused = Refused(str(error), error.code, dict(error.fields))
    if isinstance(error, Unconfirmed):
        refused.error = 'this needs a confirmation; send it again with "confirm": true'
        refused.will = list(error.will)
    if error.operation:
        refused.operation, refused.page = error.operation, page_of_operation(error.operation)
    return {key: value for key, value in asdict(refused).items() if value is not None}


def errors(service: Service | None, prefixes: list[str]) -> Middleware:
    open_to_others = {prefix + path for prefix in prefixes for path in FROM_PLATFORMS}

    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if request.path not in open_to_others:
                _check_origin(request)
            return await handler(request)
        except web.HTTPRequestEntityTooLarge:
            error: UserError = Refusal(413, "the request is too large", "send less")
        except web.HTTPClientError as wrong:
            error = Refusal(wrong.status, wrong.reason.lower(), "check the address and method")
        except ConnectionError:
            error = Refusal(400, "the request was cut short", "send it again")
        except (StorageError, OSError) as problem:
            log.error("A request failed: %s", problem)
            error = Refusal(503, "the server cannot store or read that now", "tell the organiser")
        except UserError as refusal:
            error = refusal
        except web.HTTPException:
            raise
        except Exception:
            log.exception("A request failed")
            error = Refusal(500, "the server has a bug", "ask the organiser to look in its log")
        status = status_of(error)
        if any(request.path.startswith(f"{prefix}/api/") for prefix in prefixes):
            return web.json_response(as_json(error), status=status)
        return html(
            render("error", league=league_heading(service), status=status, error=error), status
        )

    return middleware


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    """Add the usual headers, except those that a handler has set itself."""
    caching = "no-cache" if "/static/" in request.path else "no-store"
    for name, value in (HEADERS | {"Cache-Control": caching}).items():
        response.headers.setdefault(name, value)
