"""Each bad peer gets its error, and a bystander's match comes out as it does in peace."""

import math
import socket
import struct

import pytest

from tests.server.harness import eventually, hello, json_line, open_arena, packed

CALM = {"seed": 5, "step_ms": 600_000, "steps": 8, "rules": {"waypoint_radius": 150}}


@pytest.fixture(autouse=True)
async def bystander(arena):
    bot = await arena.join(**CALM)
    frame = await bot.skip_to("frame")
    yield
    await bot.answer(frame)
    await bot.drive()
    async with open_arena() as peace:
        alone = await peace.join(**CALM)
        await alone.drive()
    assert bot.log == alone.log


def act(**keys):
    return {"type": "act", "tick": 1, "motor": 1, "steer": 0, **keys}


def acts(*values):
    return {"type": "acts", "tick": 1, "rows": struct.pack(f"<{len(values)}d", *values)}


def play(**keys):
    return packed(hello(play=keys))


def nested(depth):
    return [nested(depth - 1)] if depth else []


BAD_OPENINGS = {
    "garbage": (b"\0\0\0\3\xc1\xc1\xc1", "bad_message", "msgpack"),
    "little-endian-length": (b"\x10\0\0\0", "too_large", "big-endian"),
    "oversized": (packed(hello(name="x" * 5000)), "too_large", "4096"),
    "deep": (b"\0\0\x0f\xa1" + b"\x91" * 4000 + b"\0", "bad_message", "nested"),
    "deep-rule": (play(rules={"mass": nested(400)}), "bad_message", "mass"),
    "json-garbage": (b"{oops\n", "bad_message", "JSON"),
    "json-endless-line": (b"{" + b" " * 5000, "too_large", "newline"),
    "json-deep": (b'{"a":' + b"[" * 4000 + b"\n", "bad_message", "nested"),
    "json-surrogate": (json_line(hello(game="\ud800")), "bad_message", "game"),
    "act-first": (packed(act()), "bad_message", "hello"),
    "act-before-a-frame": (packed(hello()) + packed(act()), "bad_action", "before any frame"),
    "newer-protocol": (packed(hello(protocol=2)), "unsupported_protocol", "protocol 1"),
    "unknown-token": (packed(hello(token="guess")), "unauthorized", "token"),
    "qualify": (play(mode="qualify"), "unauthorized", "token"),
    "standby": (play(mode="standby"), "unauthorized", "token"),
    "unknown-game": (packed(hello(game="chess")), "bad_message", "choose from simplerace"),
    "unknown-opponent": (play(opponent="me"), "bad_message", "sensible"),
    "unknown-rule": (play(rules={"mas": 9}), "bad_message", "'mas'"),
    "unknown-null-rule": (play(rules={"mas": None}), "bad_message", "'mas'"),
    "nan-rule": (play(rules={"mass": math.nan}), "bad_message", "mass was nan"),
    "boolean-rule": (play(rules={"steps": True}), "bad_message", "steps was True"),
    "too-long": (play(trials=10_000, rules={"steps": 10_000}), "bad_message", "limit"),
    "too-long-in-real-time": (play(trials=999, clock="realtime"), "bad_message", "limit"),
    "no-such-trial": (play(trials=2, trial=2), "bad_message", "0 to 1"),
}


@pytest.mark.parametrize(("data", "code", "words"), BAD_OPENINGS.values(), ids=BAD_OPENINGS)
async def test_bad_opening(arena, data, code, words):
    peer = await arena.connect("json" if data.startswith(b"{") else "msgpack")
    await peer.write(data)
    error = await peer.error()
    assert error["code"] == code
    assert words in error["message"]


ONE, JSON, TWO = {}, {"encoding": "json"}, {"lanes": 2, "trials": 2}
BAD_REPLIES = {
    "nan": (ONE, act(motor=math.nan), "bad_action", "motor was nan"),
    "json-nan": (JSON, act(steer=math.nan), "bad_action", "steer was nan"),
    "json-huge": (JSON, act(steer=10**400), "bad_action", "steer was"),
    "realtime-nan": ({"clock": "realtime"}, act(motor=math.nan), "bad_action", "motor"),
    "out-of-range": (ONE, act(steer=2), "bad_action", "from -1 to 1"),
    "fraction": (ONE, act(steer=0.5), "bad_action", "whole number"),
    "boolean": (ONE, act(motor=True), "bad_action", "motor was True"),
    "string": (ONE, act(motor="1"), "bad_action", "motor was '1'"),
    "null": (ONE, act(motor=None), "bad_action", "motor was missing"),
    "future-tick": (ONE, act(tick=2), "bad_action", "never sent"),
    "no-tick": (ONE, act(tick=None), "bad_message", "tick"),
    "boolean-tick": (ONE, act(tick=True), "bad_message", "tick"),
    "second-hello": (ONE, hello(), "bad_message", "hello"),
    "oversized": (TWO, acts(0, 0, 0, 0) | {"note": "x" * 4090}, "too_large", "4096"),
    "acts-for-frame": (ONE, acts(0, 0), "bad_message", "a frame with act"),
    "act-for-frames": (TWO, act(), "bad_message", "frames with acts"),
    "short-rows": (TWO, acts(0, 0), "bad_action", "32 bytes"),
    "rows-as-array": (TWO, acts() | {"rows": [0] * 32}, "bad_action", "bin"),
    "nan-in-rows": (TWO, acts(0, 0, 0, math.nan), "bad_action", "steer was nan"),
    "inf-in-rows": (TWO, acts(0, 0, math.inf, 0), "bad_action", "motor was inf"),
}


@pytest.mark.parametrize(("how", "reply", "code", "words"), BAD_REPLIES.values(), ids=BAD_REPLIES)
async def test_bad_reply(arena, how, reply, code, words):
    peer = await arena.join(**how)
    await peer.skip_to("frame", "frames")
    await peer.send(reply)
    error = await peer.error()
    assert error["code"] == code
    assert words in error["message"]


async def test_a_flood_of_stale_replies(arena):
    peer = await arena.join()
    await peer.write(packed(act()) * 500)
    assert "old frames" in (await peer.error())["message"]


@pytest.mark.parametrize(("encoding", "encode"), [("msgpack", packed), ("json", json_line)])
async def test_a_truncated_message(arena, encoding, encode):
    peer = await arena.connect(encoding)
    await peer.write(encode(hello())[:-3])
    peer.writer.write_eof()
    assert (await peer.error())["code"] == "bad_message"


@pytest.mark.parametrize("trickle", [b"", b"\0"], ids=["silent", "trickling"])
async def test_ten_seconds_to_say_hello(arena, trickle):
    peer = await arena.connect()
    await arena.clock.advance(9.99)
    await peer.write(trickle)
    assert not peer.far_end.ended.done()
    await arena.clock.advance(0.02)
    assert (await peer.error())["code"] == "timeout"


async def test_a_peer_that_answers_but_never_reads_is_cut_off(arena):
    peer = await arena.join(lanes=1000, trials=1000)
    peer.writer.transport.pause_reading()
    for tick in range(1, 200):  # 232 kB each
        if not peer.far_end.ended.done():
            await peer.send({"type": "acts", "tick": tick, "rows": bytes(16_000)})
    fault = peer.far_end.ended.result()
    assert (fault.code, "stopped reading" in fault.message) == ("timeout", True)
    await arena.clock.advance(5)
    assert peer.far_end.closed.done()


async def test_a_lagging_peer_still_reads_its_error_and_is_dropped_later(arena):
    peer = await arena.join()
    await peer.send(act(motor=7))
    peer.writer.write(bytes(100_000))
    await eventually(lambda: peer.far_end.received > 100_000)
    await arena.clock.advance(4.9)
    assert (await peer.error())["code"] == "bad_action"
    assert not peer.far_end.closed.done()
    await arena.clock.advance(0.2)
    assert peer.far_end.closed.done()


@pytest.mark.parametrize("reset", [False, True], ids=["closes", "resets"])
@pytest.mark.parametrize("last_words", [b"", b"\xff" * 4], ids=["quietly", "after-garbage"])
async def test_a_peer_that_vanishes_leaves_nothing_behind(arena, reset, last_words):
    peer = await arena.join(mode="score", trials=20)
    await peer.skip_to("frame")
    linger = struct.pack("ii", reset, 0)
    peer.writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    peer.writer.write(last_words)
    peer.close()
    await eventually(lambda: peer.far_end not in arena.connections)


async def test_a_browser_is_told_what_this_port_is(arena):
    peer = await arena.connect()
    await peer.write(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
    (line,) = (await peer.reader.read()).decode("ascii").splitlines()
    assert "simplerace server's port for bots" in line
