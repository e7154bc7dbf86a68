"""CodeMirror and Pyodide, which web/browser/hatch_build.py puts into the package."""

from functools import cache
from pathlib import Path

from aiohttp import web

from simplerace_web.middleware import KEPT_FOR_GOOD, Refusal

FOLDER = Path(__file__).with_name("libraries")
_TYPES = {
    "js": "text/javascript",
    "mjs": "text/javascript",
    "json": "application/json",
    "wasm": "application/wasm",
    "zip": "application/zip",
}


@cache
def folder_path() -> str:
    """The path under which they are served. It changes whenever they do."""
    return f"/libraries/{(FOLDER / 'stamp').read_text()}/"


async def _library(request: web.Request) -> web.StreamResponse:
    name = request.match_info["name"]
    file = FOLDER / f"{name}.gz"
    if not (request.path.endswith(folder_path() + name) and file.exists()):
        raise Refusal(404, "there is no such library", "reload the page")
    headers = {"Content-Type": _TYPES[name.rpartition(".")[2]], "Content-Encoding": "gzip"}
    return web.FileResponse(file, headers=headers | KEPT_FOR_GOOD)


def routes() -> list[web.RouteDef]:
    return [web.get(r"/libraries/{stamp}/{name:[a-z_.-]{1,40}}", _library)]
