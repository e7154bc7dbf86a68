"""Where visitors find the pages, which behind a proxy is not where the server listens."""

from contextvars import ContextVar

from aiohttp import web

SUB_PATH = ContextVar("sub_path", default="")


def url(path: str) -> str:
    """Every address that is given to a visitor comes from here, or from `url` in page.js."""
    return SUB_PATH.get() + path


def origin_of(request: web.Request) -> str:
    return str(request.url.origin())
