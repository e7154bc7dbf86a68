"""How an operation becomes a route."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, get_origin

from aiohttp import web

import simplerace_web.operations  # noqa: F401  # it declares those that make pages
from simplerace_league.contest.handing_in import Bot
from simplerace_league.contest.upload_limits import MAX_UPLOAD_BYTES
from simplerace_league.operations import Created, File, Operation, operations
from simplerace_league.people.callers import PUBLIC, Caller
from simplerace_league.people.class_list import MAX_BYTES
from simplerace_league.service import Service
from simplerace_league.store.folder import League
from simplerace_server.launch import bundle
from simplerace_web import authentication
from simplerace_web.addresses import site_address, url
from simplerace_web.caching import Cached
from simplerace_web.middleware import RateLimit, Refusal, download, read_json
from simplerace_web.openapi import describe, method_of, public_path, takes_query
from simplerace_web.staff.tasks import Tasks

MAX_JSON_BYTES = 64 * 1024
UPLOAD_SECONDS = 300


class Api:
    def __init__(self, service: Service, tasks: Tasks) -> None:
        self._service, self._tasks = service, tasks
        limits = {each.limit for each in operations().values() if each.limit}
        self._limits = {limit: RateLimit(*limit) for limit in limits}
        self._uploading: set[int] = set()  # teams

    def routes(self) -> Iterator[web.RouteDef]:
        for each in operations().values():
            if each.name != "sign-up":  # whose route also limits the guessing of the code
                path = each.path.replace("}", r":\d{1,9}}")
                yield web.route(method_of(each), path, partial(self._answer, each))
            if path_for_all := public_path(each):
                reads_host = each.name == "environment"
                cached = Cached(self._service, partial(_public_json, each), reads_host=reads_host)
                yield web.get(path_for_all, partial(_cached_answer, cached))
        yield web.get("/api/openapi.json", _description)

    async def _answer(self, operation: Operation, request: web.Request) -> web.StreamResponse:
        if operation.argument_from("bot"):
            return await self._json(operation, await self._hand_in(operation, request))
        caller = await self._admit(operation, request)
        values = await self._values(operation, request)
        if file := operation.argument_from("file"):
            values[file.name] = b"".join([chunk async for chunk in body_of(request, MAX_BYTES)])
        if operation.kind == "task":
            await self._tasks.start(operation.name, caller, values)
            message = "It has begun. You may close this page, and come back for the result."
            return web.json_response({"message": message, "warnings": []}, status=202)
        result = await self._service.run(operation, caller, values)
        if isinstance(result, File):
            return download(result.data, result.name)
        return await self._json(operation, result)

    async def _admit(self, operation: Operation, request: web.Request) -> Caller:
        if "team" in operation.roles:
            caller = await authentication.required_team(self._service, request)
        else:
            caller = await authentication.required_staff(self._service, request)
        caller.require(*operation.roles)
        if operation.limit:
            self._limits[operation.limit].count(caller.team)
        return caller

    async def _values(self, operation: Operation, request: web.Request) -> dict[str, Any]:
        if takes_query(operation):
            given = _from_query(operation, request)
        else:
            given = await read_json(request, MAX_JSON_BYTES)
        values = operation.checked(self._service.league, given)
        if address := operation.argument_from("address"):
            values[address.name] = site_address(request)
        return values

    async def _hand_in(self, operation: Operation, request: web.Request) -> Any:
        """The body is the bot. Staff may name a built-in one in its place."""
        values: dict[str, Any] = {}

        async def admit() -> Caller:
            caller = await self._admit(operation, request)
            values.update(await self._values(operation, request))
            if request.content_type.startswith("multipart/"):
                raise Refusal(415, bundle.CURL_HINT)
            if caller.is_staff and bool(request.query.get("bot")) == request.body_exists:
                raise Refusal(400, "choose either a file that is not empty, or a built-in bot")
            if caller.team in self._uploading:
                raise Refusal(429, "another upload of your team is under way", "let it finish")
            if caller.team:
                self._uploading.add(caller.team)
                cleanup.callback(self._uploading.discard, caller.team)
            return caller

        async def run(caller: Caller, bot: Bot, received: float) -> Any:
            return await self._service.run(
                operation, caller, values | {"bot": bot, "received": received}
            )

        with ExitStack() as cleanup:
            if name := request.query.get("bot"):
                caller = await admit()
                return await run(
                    caller, self._service.builtin_bot(name), self._service.league.now()
                )
            return await self._service.upload(body_of(request, MAX_UPLOAD_BYTES), admit, run)

    async def _json(self, operation: Operation, result: object) -> web.Response:
        body = await self._service.read(operation.as_json, result, url(""))
        return _json_response(body, 201 if isinstance(result, Created) else 200)


def _from_query(operation: Operation, request: web.Request) -> dict[str, Any]:
    arguments = {each.name: each for each in operation.arguments}
    pairs = {key: each.name for each in operation.arguments for key in each.help.keys}
    given: dict[str, Any] = {key: int(text) for key, text in request.match_info.items()}
    for key, text in request.query.items():
        argument = arguments.get(key)
        if key in pairs:
            given.setdefault(pairs[key], []).extend([f"{key}={text}"] if text.strip() else [])
        elif argument and get_origin(argument.type) is list:
            given.setdefault(key, []).append(text)
        elif argument and argument.type is bool:
            given[key] = {"true": True, "false": False}.get(text, text)
        elif not (key == "bot" and argument) and not (key == "team" and "team" in operation.roles):
            given.setdefault(key, text)
    return given


async def body_of(request: web.Request, most: int) -> AsyncIterator[bytes]:
    too_large = Refusal(413, f"this file may have {most >> 20} MB", "leave out what is not needed")
    if (request.content_length or 0) > most:
        raise too_large
    deadline, size = asyncio.get_running_loop().time() + UPLOAD_SECONDS, 0
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await request.content.readany()
        except TimeoutError:
            raise Refusal(408, f"the upload took over {UPLOAD_SECONDS} s", "try again") from None
        if not chunk:
            return
        if (size := size + len(chunk)) > most:
            raise too_large
        yield chunk


def _public_json(operation: Operation, league: League) -> bytes:
    return operation.as_json(league, operation.function(league, PUBLIC), url(""))


async def _cached_answer(cached: Cached[bytes], request: web.Request) -> web.Response:
    return _json_response(await cached.get(), 200)


async def _description(request: web.Request) -> web.Response:
    found = await asyncio.to_thread(describe)
    return web.json_response(found | {"servers": [{"url": url("") or "/"}]})


def _json_response(body: bytes, status: int) -> web.Response:
    return web.Response(body=body, status=status, content_type="application/json", charset="utf-8")
