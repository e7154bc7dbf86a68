"""A full lecture hall on one server: real-time matches, and CompetitionScores all asked at once.

One process plays all the bots, so that the server has a core to itself.
"""

import asyncio
import sys
import time
from collections.abc import Iterator
from statistics import quantiles
from typing import Any

import floor
import msgpack
import numpy
from harness import RunningServer, peak_megabytes, running_server

from simplerace_server.clock import run_loop

REALTIME = {"opponent": "sensible", "clock": "realtime", "rules": {"steps": 400}}
SCORERS = 120


class Bot(asyncio.Protocol):
    def __init__(self, play: dict[str, Any]) -> None:
        self._play, self._buffer = play, bytearray()
        self.offsets: list[float] = []  # of each frame from its place in a schedule
        self.ending = asyncio.get_running_loop().create_future()

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._send({"type": "hello", "protocol": 1, "name": "x", "lanes": 500, "play": self._play})

    def _send(self, message: dict[str, Any]) -> None:
        body = msgpack.packb(message)
        self._transport.write(len(body).to_bytes(4) + body)

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        while len(self._buffer) >= (end := 4 + int.from_bytes(self._buffer[:4])):
            message = msgpack.unpackb(self._buffer[4:end])
            del self._buffer[:end]
            if message["type"] == "frame":
                self.offsets.append(time.perf_counter() - message["step"] / 20)
                steer = -1 if message["first_person"]["angle_to_waypoint"] > 0 else 1
                self._send({"type": "act", "tick": message["tick"], "motor": 1, "steer": steer})
            elif message["type"] == "frames":
                table = numpy.frombuffer(message["rows"]).reshape(-1, 29)
                rows = numpy.stack([table[:, 0] < 7, numpy.where(table[:, 1] > 0, -1.0, 1.0)], 1)
                self._send({"type": "acts", "tick": message["tick"], "rows": rows.tobytes()})
            elif message["type"] in ("done", "error"):
                self.ending.set_result(message)
                self._transport.close()

    def lateness_ms(self) -> Iterator[float]:
        """The earliest frame, relative to its step, gives the schedule."""
        schedule = min(self.offsets)
        return (1000 * (offset - schedule) for offset in self.offsets)


async def crowd(server: RunningServer, plays: list[dict[str, Any]]) -> list[Bot]:
    loop, bots = asyncio.get_running_loop(), [Bot(play) for play in plays]

    async def join(bot: Bot) -> None:
        await loop.create_connection(lambda: bot, "127.0.0.1", server.port)
        if (await bot.ending)["type"] != "done":
            raise SystemExit(f"a bot was refused: {bot.ending.result()}")

    async with asyncio.timeout(900):
        await asyncio.gather(*map(join, bots))
    return bots


def late_steps(bots: list[Bot]) -> int:
    return sum(bot.ending.result()["late_steps"] for bot in bots)


def punctuality(bots: list[Bot]) -> float:
    return quantiles([each for bot in bots for each in bot.lateness_ms()], n=100)[-1]


def realtime() -> None:
    for count in range(400, 2001, 100):
        with running_server("--max-per-address", "2000") as server:
            run_loop(crowd(server, [{"mode": "score", "trials": 50}]))  # it waits for the compiler
            bots = run_loop(crowd(server, [REALTIME] * count))
            worst = punctuality(bots)
            print(
                f"{count} in real time: 99% of frames within {worst:.1f} ms, "
                f"{late_steps(bots)} late steps, {peak_megabytes(server.pid):.0f} MB"
            )
        if worst > 25:
            return


def scores() -> None:
    with running_server() as server:
        began = time.perf_counter()
        plays: list[dict[str, Any]] = [{"mode": "score"}] * SCORERS
        *scorers, driver = run_loop(crowd(server, [*plays, REALTIME | {"rules": {"steps": 2000}}]))
        seconds = time.perf_counter() - began
        memory = peak_megabytes(server.pid)
    ratio = SCORERS * 1_500_000 / seconds / floor.measure()
    print(
        f"{SCORERS} CompetitionScores in {seconds:.0f} s, {ratio:.0f} × the floor, "
        f"{late_steps(scorers)} late steps, {memory:.0f} MB. A real-time match among them: 99% of "
        f"frames within {punctuality([driver]):.1f} ms, {late_steps([driver])} late steps"
    )


if __name__ == "__main__":
    for part in (realtime, scores):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
