"""A server's memory, tasks and descriptors after 1,000 short connections, and after 20,000."""

import asyncio
import json
import re
import socket
import struct
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

from simplerace_server.clock import run_loop
from simplerace_server.net.server import Server

PLAY = {"opponent": "gp", "rules": {"steps": 2}}
HELLO = json.dumps({"type": "hello", "protocol": 1, "name": "x", "play": PLAY}).encode() + b"\n"
MISBEHAVIOURS = [
    b"",
    b"\xff\xff\xff\xff",
    b"GET / HTTP/1.1\r\n\r\n",
    HELLO[:30],
    HELLO,
    HELLO.replace(b'"opponent"', b'"room"'),
    HELLO + b'{"type": "act", "tick": 99}\n',
]


def visit(port: int, numbers: range) -> None:
    for number in numbers:
        with socket.create_connection(("127.0.0.1", port), 30) as link, link.makefile() as lines:
            if number % 10 == 0:  # every other one of these leaves with a reset
                link.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", number % 20, 0)
                )
                with suppress(OSError):
                    link.sendall(MISBEHAVIOURS[number % len(MISBEHAVIOURS)])
                continue
            link.sendall(HELLO)
            while (message := json.loads(lines.readline()))["type"] != "done":
                if message["type"] == "frame":
                    act = {"type": "act", "tick": message["tick"], "motor": 1, "steer": 0}
                    link.sendall(json.dumps(act).encode() + b"\n")


async def main() -> None:
    server = Server()
    port = await server.listen()
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for numbers in (range(1000), range(1000, 20_000)):
            await asyncio.wrap_future(pool.submit(visit, port, numbers))
            await asyncio.sleep(0.5)
            kilobytes = re.findall(r"VmRSS:\s+(\d+)", Path("/proc/self/status").read_text())[0]
            print(
                f"after {numbers.stop:,}: {int(kilobytes) / 1024:.1f} MB, "
                f"{len(asyncio.all_tasks())} tasks, "
                f"{len(list(Path('/proc/self/fd').iterdir()))} descriptors"
            )
    await server.stop()


if __name__ == "__main__":
    run_loop(main())
