"""The awkward things that a server may do, played to a bot on purpose."""

import asyncio
from array import array
from collections.abc import Awaitable, Callable
from copy import copy
from functools import cache
from itertools import chain

from simplerace_cli.practice.relay import next_message, read
from simplerace_games import find_game
from simplerace_games.game import Game, Rows
from simplerace_protocol import MAX_CLIENT_BYTES, MAX_NOTED_LANES, MAX_REPLY_NOTE_BYTES, Fault
from simplerace_protocol.framing import JsonLines, Message, Msgpack, codec_for
from simplerace_protocol.messages import Done, End, Start, parse_hello, to_wire
from simplerace_protocol.records import TrialResult
from simplerace_server.play.frames import FrameCodec
from simplerace_server.play.practice import welcome

STEPS = 120
FIRST_TICK = 70_000  # not the step's number, and too large for 16 bits

Actions = list[list[float]]  # one lane's, a step at a time


class Mistake(Exception):
    """What the bot got wrong, and how to put it right."""


@cache
def _sensors(game_name: str, trial: int) -> list[Rows]:
    """A house bot's drive. The bot under test sees this whatever it answers."""
    game = find_game(game_name)
    batch, seen = game.batch(game.rules({}), 1, [trial], game.sample_bots), []
    for _ in range(STEPS):
        seen.append(copy(batch.sensors[0]))
        batch.step()
    return seen


class ScriptedServer:
    """The server's end of one connection."""

    def __init__(
        self,
        game: Game,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        timeout: float,
    ) -> None:
        self.game, self._reader, self._writer, self._timeout = game, reader, writer, timeout
        self._frames, self._buffer, self._tick = FrameCodec(game), bytearray(), FIRST_TICK
        self._codec: Msgpack | JsonLines
        self._unsent: list[bytes] = []
        self.lanes = 1
        self.alter: Callable[[Message], list[Message]] = lambda message: [message]
        self.deliver: Callable[[list[bytes]], Awaitable[None]] = self.one_by_one

    async def greet(self, token: str) -> None:
        try:
            async with asyncio.timeout(self._timeout):
                self._buffer += await read(self._reader)
        except TimeoutError:
            raise Mistake("it connected and sent nothing; send hello, and flush it") from None
        codec = codec_for(self._buffer[0], MAX_CLIENT_BYTES) if self._buffer else None
        if codec is None:
            raise Mistake(
                "its first message began with neither JSON nor a 4-byte big-endian length; send "
                "hello in one of those two forms"
            )
        self._codec = codec
        hello = parse_hello(await self._receive("hello"))
        if hello.token != token:
            raise Mistake("its hello lacks the token; send the value of SIMPLERACE_TOKEN")
        codec.notes_limit = MAX_REPLY_NOTE_BYTES
        if isinstance(codec, Msgpack):
            self.lanes = self.game.lanes(hello.lanes)
            codec.rows_limit = 8 * self.lanes * len(self.game.actions)

    async def one_by_one(self, messages: list[bytes]) -> None:
        for message in messages[:-1]:
            self._write(message)
            await asyncio.sleep(0.03)
        self._write(messages[-1])

    async def together(self, messages: list[bytes]) -> None:
        self._write(b"".join(messages))

    async def in_pieces(self, messages: list[bytes]) -> None:
        cuts = (slice(1), slice(1, 3), slice(3, 9), slice(9, -1), slice(-1, None))
        await self.one_by_one([message[cut] for message in messages for cut in cuts])

    def _write(self, data: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(data)

    def send(self, message: Message) -> None:
        self._unsent += map(self._codec.encode, self.alter(message))

    async def flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        await self.deliver(unsent)

    def start(self, trials: range) -> None:
        if self._tick == FIRST_TICK:
            self.send(to_wire(welcome(self.game)))
        self._trials, rules = trials, self.game.rules({})
        start = Start(
            trial=trials[0], lanes=len(trials), seat=0, steps=rules.steps,
            clock="lockstep", step_ms=50, reserve_ms=1000,
            notes=[*range(len(trials))[:MAX_NOTED_LANES]], **self.game.public_rules(rules),
        )  # fmt: skip
        self.send(to_wire(start))

    def frame(self, step: int) -> None:
        self._tick += 1
        rows, *more = (_sensors(self.game.name, n % 3)[step] for n in self._trials)
        rows = array("d", chain(rows, *more)) if more else rows
        self.send(self._frames.frame(self._tick, step, rows))

    def end(self) -> None:
        results = [
            TrialResult(
                trial=trial, score=0, opponent_score=0, late_steps=0,
                verdict="ok", opponent_verdict="ok",
            )
            for trial in self._trials
        ]  # fmt: skip
        self.send(to_wire(End(trials=results)))

    async def reply(self) -> list[float]:
        """The last lane's answer to the newest frame."""
        await self.flush()
        reply = await self._receive("an answer to its frame")
        if reply["type"] not in ("act", "acts"):
            raise Mistake(f"it sent {reply['type']!r:.40}; after hello, only answer frames")
        if reply.get("tick") != self._tick:
            raise Mistake(
                f"it answered tick {self._tick} with tick {reply.get('tick')!r:.40}; "
                "answer each frame once, with that frame's own tick"
            )
        return self._frames.actions(reply, len(self._trials)).tolist()[-len(self.game.actions) :]

    async def play(self, trials: range, steps: int = STEPS) -> Actions:
        self.start(trials)
        actions = []
        for step in range(steps):
            self.frame(step)
            actions.append(await self.reply())
        self.end()
        return actions

    async def finish(self) -> None:
        done = Done(
            trials=1, mean=0, ci95=None, opponent_mean=0, late_steps=0,
            rules_version=self.game.rules_version, standard=True,
        )  # fmt: skip
        self.send(to_wire(done))
        await self.flush()

    async def _receive(self, what: str) -> Message:
        try:
            async with asyncio.timeout(self._timeout):
                message = await next_message(self._reader, self._codec, self._buffer)
        except TimeoutError:
            raise Mistake(
                f"{what} did not come in {self._timeout:g} s; flush each message that you send"
            ) from None
        if message is None:
            raise Mistake(f"it closed its connection before it sent {what}")
        return message


# Each case returns what the bot did in this trial, which must not depend on the case.
TRIAL = range(2, 3)


async def plain(server: ScriptedServer) -> Actions:
    """Begin with hello, and answer every frame with its tick and all actions."""
    return await server.play(TRIAL)


async def split_packets(server: ScriptedServer) -> Actions:
    """One read may give part of a message: read on until it is whole."""
    server.deliver = server.in_pieces
    return await server.play(TRIAL, steps=1)


async def joined_packets(server: ScriptedServer) -> Actions:
    """One read may give several messages: keep what follows the first."""
    server.deliver = server.together
    return await server.play(TRIAL)


async def unknown_keys(server: ScriptedServer) -> Actions:
    """Find keys by name, and skip the keys and message types that you do not know."""

    def with_unknown_keys(message: Message) -> list[Message]:
        extra = {"news": {"list": [1, "two", None, {"three": 3.0}]}}
        reordered = {
            key: {"new_sensor": 1.5, **value} if key.endswith("_person") else value
            for key, value in reversed(message.items())
        }
        gossip = [{"type": "gossip"} | extra] if message.get("step", 0) < 2 else []
        return [*gossip, extra | reordered]

    server.alter = with_unknown_keys
    return await server.play(TRIAL)


async def several_trials(server: ScriptedServer) -> Actions:
    """Go on after `end`, and begin each trial with fresh state."""
    await server.play(range(1, 2))
    return await server.play(TRIAL)


async def lanes(server: ScriptedServer) -> Actions:
    """Keep one state for each lane, and take the number of lanes from each `start`."""
    await server.play(range(server.lanes), steps=2)
    await server.play(range(1), steps=2)
    return await server.play(range(3)[-server.lanes :])


async def a_late_reply(server: ScriptedServer) -> Actions:
    """After a late reply, steps are skipped, and a trial may have ended meanwhile."""
    server.start(range(1))
    for step in (0, 7):
        server.frame(step)
        await server.reply()
    server.frame(8)
    server.end()
    server.start(range(1, 2))
    await server.reply()
    server.frame(3)
    await server.reply()
    server.end()
    return []


Case = Callable[[ScriptedServer], Awaitable[Actions]]
CASES: list[Case] = [
    plain, split_packets, joined_packets, unknown_keys, several_trials, lanes, a_late_reply
]  # fmt: skip


async def lines_of_many_trials(server: ScriptedServer) -> Actions:
    """Keep one state for each trial's number, or say lanes = 1 in bot.toml."""
    return await server.play(range(3)[-server.lanes :])


# By bot.toml's protocol. The cases that are left out would try only our own translation.
CASES_FOR: dict[str | None, list[Case]] = {
    None: CASES,
    "lines": [plain, several_trials, lines_of_many_trials, a_late_reply],
    "legacy": [plain],
}


async def run_case(case: Case, server: ScriptedServer, token: str) -> Actions:
    try:
        await server.greet(token)
        actions = await case(server)
        await server.finish()
    except Fault as fault:
        raise Mistake(fault.message) from None
    return actions
