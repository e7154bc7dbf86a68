"""What a student downloads to work on their own machine: the wheels and the starters."""

import asyncio
from functools import cache

from aiohttp import web

from simplerace_games import DEFAULT_GAME, find_game
from simplerace_league.service import Service
from simplerace_league.wheels import offered_wheels, pack_wheel, zipped
from simplerace_server.launch.starters import LANGUAGES, standalone_files
from simplerace_web.middleware import Refusal, download

CHUNK_BYTES = 1 << 16


class Kit:
    def __init__(self, service: Service | None) -> None:
        self._service = service
        self._packed_wheel, self._packed_starter = cache(pack_wheel), cache(_pack_starter)
        self._packing = asyncio.Lock()  # so that a class that asks at once has it packed once

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/wheels/{name}.whl", self._wheel),
            web.get("/starters/{language}.zip", self._starter),
        ]

    async def _wheel(self, request: web.Request) -> web.StreamResponse:
        name = f"{request.match_info['name']}.whl"
        async with self._packing:
            wheels = await asyncio.to_thread(
                offered_wheels, self._service.league if self._service else None
            )
            by_name = {each.file_name: each for each in wheels}
            if name not in by_name:
                raise Refusal(404, "there is no such wheel", f"use {' or '.join(by_name)}")
            data = await asyncio.to_thread(self._packed_wheel, by_name[name])
        response = web.StreamResponse(headers={"Content-Type": "application/octet-stream"})
        response.content_length = len(data)
        await response.prepare(request)
        if request.method == "GET":
            # In chunks, or each slow reader would hold a copy of it all.
            for start in range(0, len(data), CHUNK_BYTES):
                await response.write(data[start : start + CHUNK_BYTES])
                await asyncio.sleep(0)
        return response

    async def _starter(self, request: web.Request) -> web.StreamResponse:
        language = request.match_info["language"]
        if language not in LANGUAGES:
            raise Refusal(404, "there is no such starter", f"use one of {', '.join(LANGUAGES)}")
        if self._service:
            game = self._service.league.game  # next year's game may be installed too
        else:
            game = find_game(request.query.get("game", DEFAULT_GAME))
        async with self._packing:
            data = await asyncio.to_thread(self._packed_starter, game.name, language)
        return download(data, f"{language}.zip")


def _pack_starter(game: str, language: str) -> bytes:
    return zipped(standalone_files(game, language))
