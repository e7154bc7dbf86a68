"""A person at the keyboard is an ordinary real-time bot, whose JSON lines go over a WebSocket."""

import asyncio
import json
import socket
from contextlib import closing

from aiohttp import WSMsgType, web

from simplerace_protocol import PROTOCOL
from simplerace_server.server import Server
from simplerace_web.sockets import hang_up, open_socket, until_either_ends


async def drive(server: Server, request: web.Request, token: str | None) -> web.WebSocketResponse:
    wishes = {key: request.query.get(key) or None for key in ("opponent", "room", "seed")}
    hello = {
        "type": "hello",
        "protocol": PROTOCOL,
        "name": request.query.get("name") or "keyboard",
        "token": token,
        "game": request.query.get("game"),
        "play": {"clock": "realtime", **wishes},
    }
    browser = await open_socket(request)
    ours, theirs = socket.socketpair()
    await asyncio.get_running_loop().connect_accepted_socket(server.new_connection, theirs)
    reader, writer = await asyncio.open_connection(sock=ours)
    writer.write(f"{json.dumps(hello)}\n".encode())

    async def to_browser() -> None:
        async for line in reader:
            await browser.send_str(line.decode())

    async def to_match() -> None:
        async for message in browser:
            if message.type is WSMsgType.TEXT and not writer.is_closing():
                writer.write(f"{message.data}\n".encode())
                await writer.drain()

    with closing(writer):
        await until_either_ends(to_browser(), to_match())
    await hang_up(request, browser)
    return browser
