"""The floor: two processes trade a frame and an act over uvloop and msgpack, and do nothing else.

Every speed is stated as a ratio to this, taken in the same run. Prints steps a second.
"""

import asyncio
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import msgpack
import uvloop

from simplerace_games import GAMES
from simplerace_server.play.frames import FrameCodec

STEPS = 20_000


class Peer(asyncio.Protocol):
    def __init__(self, answer: Callable[[dict[str, Any]], dict[str, Any] | None]) -> None:
        self._answer = answer
        self._buffer = b""
        self.closed = asyncio.get_running_loop().create_future()

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        if len(self._buffer) == 4 + int.from_bytes(self._buffer[:4]):
            message, self._buffer = msgpack.unpackb(self._buffer[4:]), b""
            if reply := self._answer(message):
                body = msgpack.packb(reply)
                self.transport.write(len(body).to_bytes(4) + body)
            else:
                self.transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(None)


async def serve() -> float:
    game = GAMES["simplerace"]
    frame = FrameCodec(game).frame(0, 0, game.batch(game.rules({}), 1, range(1), [None]).sensors[0])
    began = 0.0

    def next_frame(act: dict[str, Any]) -> dict[str, Any] | None:
        nonlocal began
        began = began or time.perf_counter()
        frame["tick"] = act["tick"] + 1
        return frame if act["tick"] < STEPS else None

    peer = Peer(next_frame)
    async with await asyncio.get_running_loop().create_server(
        lambda: peer, "127.0.0.1", 0
    ) as server:
        with subprocess.Popen([sys.executable, __file__, str(server.sockets[0].getsockname()[1])]):
            await peer.closed
            return STEPS / (time.perf_counter() - began)


async def play(port: int) -> None:
    peer = Peer(lambda frame: {"type": "act", "tick": frame["tick"], "motor": 1, "steer": -1})
    await asyncio.get_running_loop().create_connection(lambda: peer, "127.0.0.1", port)
    first = msgpack.packb({"tick": 0})
    peer.transport.write(len(first).to_bytes(4) + first)
    await peer.closed


def measure() -> float:
    """In a process of its own, so that the caller's state has no part in it."""
    return float(subprocess.check_output([sys.executable, __file__]))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        uvloop.run(play(int(sys.argv[1])))
    else:
        print(uvloop.run(serve()))
