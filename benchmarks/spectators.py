"""A real-time match's timing with no spectator, and with 200 of whom one never reads."""

import asyncio
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import quantiles

import aiohttp
from harness import RunningServer, running_server

from simplerace import Action, Sensors, run
from simplerace_server.clock import run_loop

SPECTATORS = 200
STEPS = 600


def race(address: str) -> str:
    """Plays a real-time match, and says how well its frames kept their schedule."""
    arrivals = []

    def act(s: Sensors) -> Action:
        arrivals.append(time.perf_counter())
        return Action(1, -1 if s.angle_to_waypoint > 0 else 1)

    done = run(act, server=address, opponent="gp", clock="realtime", rules={"steps": STEPS})
    offsets = [arrival - step / 20 for step, arrival in enumerate(arrivals)]
    lateness = [1000 * (offset - min(offsets)) for offset in offsets]
    return (
        f"{arrivals[-1] - arrivals[0] + 0.05:.3f} s, {done['late_steps']} late steps; 99% of "
        f"frames within {quantiles(lateness, n=100)[-1]:.1f} ms of their schedule"
    )


async def watch(server: RunningServer) -> int:
    """Returns the fewest frames that a reading spectator got."""
    unlimited = aiohttp.TCPConnector(limit=0)
    async with asyncio.timeout(60), aiohttp.ClientSession(server.url, connector=unlimited) as http:
        while not (links := re.findall('/watch/[^"]+', await (await http.get("/")).text())):
            await asyncio.sleep(0.05)
        sockets = [await http.ws_connect(f"/sockets{links[0]}") for _ in range(SPECTATORS)]
        deaf = sockets.pop()
        deaf._writer.transport.pause_reading()

        async def count(socket: aiohttp.ClientWebSocketResponse) -> int:
            return len([None async for _ in socket])

        return min(await asyncio.gather(*map(count, sockets)))


if __name__ == "__main__":
    with running_server() as server, ProcessPoolExecutor(1) as pool:
        print("alone:  ", pool.submit(race, server.address).result())
        watched = pool.submit(race, server.address)
        frames = run_loop(watch(server))
        print("watched:", watched.result())
        print(f"each reader got at least {frames} of {STEPS} frames", file=sys.stderr)
