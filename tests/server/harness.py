"""A server in the test's own loop, a clock moved by hand, and a raw client on a real socket."""

import asyncio
import heapq
import itertools
import json
import struct
from contextlib import asynccontextmanager

import msgpack

from simplerace_server.clock import Clock
from simplerace_server.connection import Connection
from simplerace_server.net.server import Server

PATIENCE_SECONDS = 30  # only a failing test waits this long


async def settle():
    """Let the tasks that are ready run until they wait again."""
    for _ in range(8):
        await asyncio.sleep(0)


async def eventually(condition):
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not condition():
            await asyncio.sleep(0)


class ManualTimer:
    def __init__(self, callback):
        self.callback = callback

    def cancel(self):
        self.callback = None


class ManualClock(Clock):
    def __init__(self):
        super().__init__()
        self.time = 0.0
        self.timer_error = 0.0  # added to every timer, since real ones are inexact
        self._timers = []
        self._order = itertools.count()

    def now(self):
        return self.time

    def call_later(self, seconds, callback):
        timer = ManualTimer(callback)
        due = self.time + seconds + self.timer_error
        heapq.heappush(self._timers, (due, next(self._order), timer))
        return timer

    @property
    def pending(self):
        return sum(timer.callback is not None for _, _, timer in self._timers)

    def stall(self, seconds):
        """Time passes and nothing runs. The timers that it skips fire at the next `advance`."""
        self.time += seconds

    async def advance(self, seconds):
        """Time passes, and the server reacts to each timer at its moment."""
        end = self.time + seconds
        await settle()
        while self._timers and self._timers[0][0] <= end + 1e-9:
            due, _, timer = heapq.heappop(self._timers)
            if callback := timer.callback:
                self.time = max(self.time, due)
                callback()
                await settle()
        self.time = max(self.time, end)


def packed(message):
    body = msgpack.packb(message)
    return len(body).to_bytes(4) + body


def json_line(message):
    return json.dumps(message).encode() + b"\n"


def hello(**keys):
    return {"type": "hello", "protocol": 1, "name": "bot", **keys}


def chase(speed, angle_to_waypoint):
    return 1 if speed < 7 else 0, -1 if angle_to_waypoint > 0 else 1


class Client:
    """Shares no code with the server's framing."""

    def __init__(self, reader, writer, encoding):
        self.reader, self.writer, self.encoding = reader, writer, encoding
        self.log = []  # every message received

    @classmethod
    async def connect(cls, port, encoding="msgpack", **options):
        return cls(*await asyncio.open_connection("127.0.0.1", port, **options), encoding)

    async def write(self, data):
        self.writer.write(data)

    async def send(self, message):
        await self.write(json_line(message) if self.encoding == "json" else packed(message))

    async def receive(self):
        """The next message, or None once the server has closed."""
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                if self.encoding == "json":
                    message = json.loads(await self.reader.readuntil())
                else:
                    size = int.from_bytes(await self.reader.readexactly(4))
                    message = msgpack.unpackb(await self.reader.readexactly(size))
        except asyncio.IncompleteReadError as error:
            assert not error.partial
            return None
        self.log.append(message)
        return message

    async def expect(self, kind):
        message = await self.receive()
        assert message and message["type"] == kind, message
        return message

    async def skip_to(self, *kinds):
        while message := await self.receive():
            if message["type"] in kinds:
                return message
        raise AssertionError(f"no {kinds}; the last message was {self.log[-1:]}")

    async def error(self):
        """Skip to the error, and see the server close."""
        error = await self.skip_to("error")
        assert await self.receive() is None
        return error

    async def act(self, frame, motor=0, steer=0):
        await self.send({"type": "act", "tick": frame["tick"], "motor": motor, "steer": steer})

    async def answer(self, frame, policy=chase):
        if frame["type"] == "frame":
            seen = frame["first_person"]
            await self.act(frame, *policy(seen["speed"], seen["angle_to_waypoint"]))
        else:
            rows = b"".join(struct.pack("<2d", *policy(*row[:2])) for row in self.rows(frame))
            await self.send({"type": "acts", "tick": frame["tick"], "rows": rows})

    async def drive(self, policy=chase):
        """Answer every frame, and return `done`."""
        while (message := await self.skip_to("frame", "frames", "done"))["type"] != "done":
            await self.answer(message, policy)
        return message

    def rows(self, frame):
        """The sensors of each lane, from either kind of frame."""
        names = self.log[0]["sensors"]
        if frame["type"] == "frames":
            return list(struct.iter_unpack(f"<{len(names)}d", frame["rows"]))
        sensors = frame["first_person"] | frame["third_person"]
        return [tuple(float(sensors[name]) for name in names)]

    def all(self, kind):
        return [message for message in self.log if message["type"] == kind]

    @property
    def trials(self):
        return [trial for end in self.all("end") for trial in end["trials"]]

    def close(self):
        self.writer.transport.abort()


class _CountingConnection(Connection):
    received = 0

    def connection_made(self, transport):
        super().connection_made(transport)
        self.peer = transport.get_extra_info("peername")

    def data_received(self, data):
        self.received += len(data)
        super().data_received(data)


class _SyncedClient(Client):
    """A write returns once the server has read it, so that it cannot race the manual clock."""

    written = 0

    async def write(self, data):
        self.written += len(data)
        self.writer.write(data)
        await eventually(lambda: self.far_end.received >= self.written or self.far_end.ended.done())
        await settle()


class Arena(Server):
    """A server on a manual clock, which opens clients to itself."""

    def __init__(self, limits):
        super().__init__(ManualClock(), limits=limits)
        self.clients = []

    def new_connection(self):
        return _CountingConnection(self.clock, self._opened)

    @property
    def connections(self):
        return list(self._connections)

    @property
    def lanes_in_use(self):
        return self.limits.lanes - self._lanes._free

    async def connect(self, encoding="msgpack", **options):
        client = await _SyncedClient.connect(self.port, encoding, **options)
        self.clients.append(client)
        address = client.writer.get_extra_info("sockname")

        def far_ends():
            return [each for each in self._connections if each.peer == address]

        await eventually(far_ends)
        client.far_end = far_ends()[0]
        await settle()
        return client

    async def join(self, name="bot", lanes=1, encoding="msgpack", steps=None, **play):
        """Connect and say hello. `steps` is short for that rule."""
        if steps:
            play["rules"] = {"steps": steps, **play.get("rules", {})}
        client = await self.connect(encoding)
        await client.send(hello(name=name, lanes=lanes, play=play))
        return client

    async def _route(self, connection, is_too_many):
        if (await connection.greet()).token != "held":
            await super()._route(connection, is_too_many)

    async def held(self, **keys):
        """Connect and say hello. The test decides what its `far_end` plays."""
        client = await self.connect()
        await client.send(hello(token="held", **keys))
        return client


@asynccontextmanager
async def open_arena(tls=None, limits=None):
    arena = Arena(limits)
    arena.port = await arena.listen(tls=tls)
    try:
        yield arena
    finally:
        for client in arena.clients:
            client.close()
        stopping = asyncio.create_task(arena.stop())
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not stopping.done():
                await arena.clock.advance(0.1)
        await stopping
