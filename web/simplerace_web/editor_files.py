"""What runs a student's code in the browser: the worker's script, and our Python as a zip."""

import asyncio
import hashlib
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from aiohttp import web

from simplerace_games import GAMES
from simplerace_games.game import Game
from simplerace_league.access import hides_game_source, is_secret_map
from simplerace_league.service import Service
from simplerace_league.wheels import files_to_play, read_sources, zipped
from simplerace_web import browser_libraries
from simplerace_web.addresses import site_address
from simplerace_web.middleware import Refusal

WORKER = Path(__file__).with_name("editor_worker.js").read_bytes()
PACKAGES = ("simplerace", "simplerace_games", "simplerace_protocol", "simplerace_server")
_SCRIPTS = ("pyodide.mjs", "pyodide.asm.mjs")
_DATA = ("pyodide.asm.wasm", "pyodide-lock.json", "python_stdlib.zip")


def why_not_playable(game: Game, service: Service | None) -> str | None:
    """Say why the editor cannot have this game. Playing it would give away a plug-in's source."""
    if not hides_game_source(service.league if service else None, game):
        return None
    return (
        f"This server does not show the source of {game.name}, so the game cannot be played in "
        "the browser."
    )


def runner_config(game: Game, rules: Any) -> dict[str, Any]:
    """Make what runner.js takes, from the result of `game.rules`. A secret map is left out."""
    numbers = rules._asdict()
    chosen = numbers.pop("map", None)
    if game.maps and is_secret_map(game, rules._asdict()):
        implied = game.maps.check(chosen)
        numbers, chosen = {key: numbers[key] for key in numbers if key not in implied}, None
    return {
        "game": game.name,
        "rules": numbers,
        "map": chosen,
        "worker": "/editor/worker.js",
        "python": f"/editor/python/{game.name}.zip",
        "libraries": browser_libraries.folder_path(),
    }


def python_zip(game_name: str) -> bytes:
    """Pack the SDK, the rules and the match loop. The same files give the same bytes."""
    folders = {}
    for spec in map(find_spec, PACKAGES):
        assert spec and spec.origin
        folders[spec.name] = Path(spec.origin).parent
    return zipped(read_sources(folders, ".py") | files_to_play(game_name))


def _zip_and_hash(game_name: str) -> tuple[bytes, str]:
    data = python_zip(game_name)
    return data, hashlib.sha256(data).hexdigest()


async def _worker(request: web.Request) -> web.Response:
    """Serve the script with a policy that lets the worker fetch only Pyodide's own files."""
    folder = site_address(request) + browser_libraries.folder_path()
    scripts, data = (" ".join(folder + name for name in names) for names in (_SCRIPTS, _DATA))
    policy = (
        f"default-src 'none'; script-src {scripts} 'wasm-unsafe-eval'; connect-src {data}; "
        "worker-src 'none'"
    )
    headers = {"Content-Security-Policy": policy}
    return web.Response(body=WORKER, content_type="text/javascript", headers=headers)


def routes(service: Service | None) -> list[web.RouteDef]:
    zips: dict[str, asyncio.Task[tuple[bytes, str]]] = {}  # by game

    async def python(request: web.Request) -> web.Response:
        name = request.match_info["name"]
        if name not in GAMES or why_not_playable(GAMES[name], service):
            raise Refusal(404, "the editor has no such game", "reload the page")
        if name not in zips:
            zips[name] = asyncio.create_task(asyncio.to_thread(_zip_and_hash, name))
        data, digest = await asyncio.shield(zips[name])
        headers = {"ETag": f'"{digest}"', "Cache-Control": "no-cache"}
        if any(each.value == digest for each in request.if_none_match or ()):
            return web.Response(status=304, headers=headers)
        return web.Response(body=data, content_type="application/zip", headers=headers)

    return [web.get("/editor/worker.js", _worker), web.get("/editor/python/{name}.zip", python)]
