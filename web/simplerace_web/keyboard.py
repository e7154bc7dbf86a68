"""A person at the keyboard is an ordinary real-time bot, whose JSON lines go over a WebSocket."""

import asyncio
import json
import secrets
import socket
from contextlib import AbstractAsyncContextManager, AsyncExitStack, closing, suppress

from aiohttp import WSMsgType, web

from simplerace_protocol import PROTOCOL, Fault
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Play
from simplerace_server.connection import Connection
from simplerace_web.live_matches import LiveMatches
from simplerace_web.middleware import Refusal
from simplerace_web.sockets import hang_up, open_socket, until_either_ends


async def drive(
    matches: LiveMatches,
    request: web.Request,
    token: str | None,
    opponent: AbstractAsyncContextManager[Connection] | None = None,
) -> web.WebSocketResponse:
    """An opponent that is a process meets the person in a room of their own."""
    server = matches.server
    options = {key: request.query.get(key) or None for key in ("opponent", "room", "seed")}
    if opponent:
        options |= {"opponent": None, "room": secrets.token_hex(8)}
    hello = {
        "type": "hello",
        "protocol": PROTOCOL,
        "name": request.query.get("name") or "keyboard",
        "token": token,
        "game": request.query.get("game"),
        "play": {"clock": "realtime", **options},
    }
    browser = await open_socket(request)
    ours, theirs = socket.socketpair()
    loop = asyncio.get_running_loop()
    _, person = await loop.connect_accepted_socket(server.new_connection, theirs)
    reader, writer = await asyncio.open_connection(sock=ours)
    writer.write(f"{json.dumps(hello)}\n".encode())

    async def to_browser() -> None:
        async for line in reader:
            live = matches.by_connection.get(person)
            if live and (picture := live.picture()):
                await browser.send_json(json.loads(line) | {"picture": picture})
            else:
                await browser.send_str(line.decode())
        # A bot is sent no frame after the last step, but a person wants to see it.
        if (live := matches.by_connection.get(person)) and live.ending:
            last = {"type": "ending", "ending": live.ending, "frame": json.loads(live.frame)}
            await browser.send_json(last)

    async def to_match() -> None:
        async for message in browser:
            if message.type is WSMsgType.TEXT and not writer.is_closing():
                writer.write(f"{message.data}\n".encode())
                await writer.drain()

    async def bring_opponent() -> None:
        async with AsyncExitStack() as stack:
            try:
                connection = await stack.enter_async_context(opponent) if opponent else None
            except (Refusal, UserError) as refusal:
                await browser.send_json({"type": "error", "code": "busy", "message": str(refusal)})
                return
            if connection:
                connection.hello = connection.hello.model_copy(update={"play": Play.parse(options)})
                with suppress(Fault):
                    await server.practise(connection)
            await asyncio.Future()  # the person's side says when it is over

    with closing(writer):
        await until_either_ends(to_browser(), to_match(), bring_opponent())
    await hang_up(request, browser)
    return browser
