"""Launching real processes: bots, and the server itself."""

import json
import signal
import ssl
import subprocess
import sys
from contextlib import closing

import pytest
import trustme

from simplerace_protocol import Fault
from simplerace_server.clock import Clock
from simplerace_server.launch import starting
from tests.server.harness import PATIENCE_SECONDS, Client, hello, packed
from tests.support import server_process

PRELUDE = """
import json, os, socket
host, port = os.environ["SIMPLERACE_SERVER"].split(":")
TOKEN = os.environ["SIMPLERACE_TOKEN"]
def connect():
    return socket.create_connection((host, int(port)))
def hello(token, **keys):
    with connect() as server:
        message = {"type": "hello", "protocol": 1, "name": "bot", "token": token, **keys}
        server.sendall(json.dumps(message).encode() + b"\\n")
        print(server.makefile().readline(), end="", flush=True)
"""


def start(script):
    return starting.start(starting.Program("bot", [sys.executable, "-S", "-c", PRELUDE + script]))


async def greeted(bot, **options):
    return await starting.before_exit(bot.process, bot.hello(Clock(), **options), PATIENCE_SECONDS)


@pytest.mark.parametrize("may_retry", [True, False])
async def test_a_bot_may_try_the_port_first(may_retry):
    async with start("connect().close(); hello(TOKEN)") as bot:
        assert (await greeted(bot, may_retry=may_retry)).hello.token == bot.token


async def test_a_token_works_once_and_overrides_play_and_game():
    script = "hello(TOKEN, game='chess', play={'opponent': 'nobody'}); hello(TOKEN)"
    async with start(script) as bot:
        connection = await greeted(bot)
        assert not connection.ended.done()
        connection.finish()
        assert await bot.process.exit
    assert "ConnectionRefusedError" in bot.process.log.text()


async def test_a_wrong_token_is_refused_and_a_league_allows_no_second_try():
    async with start("hello('wrong'); hello(TOKEN)") as bot:
        assert (await greeted(bot)).hello.token == bot.token
    assert json.loads(bot.process.log.text())["code"] == "unauthorized"
    async with start("hello('wrong'); hello(TOKEN)") as bot:
        with pytest.raises(Fault, match="SIMPLERACE_TOKEN"):
            await greeted(bot, may_retry=False)


async def test_an_exit_before_hello_gives_its_code():
    async with start("raise SystemExit(3)") as bot:
        with pytest.raises(starting.LaunchFailed) as failed:
            await greeted(bot)
    assert (failed.value.phase, failed.value.exit_code) == ("start", 3)


RULES = {"steps": 50, "waypoint_radius": 100}


async def outcomes(port, encoding, lanes, trials):
    """Each trial's result, with its last sensors, which show any difference in rounding."""
    play = {"opponent": "combined", "seed": 7, "trials": trials, "step_ms": 30_000, "rules": RULES}
    with closing(await Client.connect(port, encoding)) as bot:
        await bot.send(hello(lanes=lanes, play=play))
        await bot.drive()
    assert bot.all("start")[0]["lanes"] == lanes
    last = [row for each in bot.log if each.get("step") == 49 for row in bot.rows(each)]
    return list(zip(bot.trials, last, strict=True))


async def test_one_seed_gives_one_result_for_any_lanes_encoding_and_speed(server):
    expected = await outcomes(server.port, "msgpack", 500, 500)
    assert len({result["score"] for result, _ in expected[:15]}) > 2
    with server_process() as plain:
        assert await outcomes(plain.port, "msgpack", 500, 500) == expected
        for port in (server.port, plain.port):
            for encoding, lanes in [("json", 1), ("msgpack", 1), ("msgpack", 7)]:
                assert await outcomes(port, encoding, lanes, 15) == expected[:15]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
async def test_a_signal_tells_every_bot_and_bad_peers_leave_no_log(number):
    with server_process(stderr=subprocess.PIPE) as process:
        assert "--host 0.0.0.0" in process.stdout.readline()
        bots = [await Client.connect(process.port) for _ in range(4)]  # the first says nothing
        plays = [{"step_ms": 600_000}, {"room": "r"}, {"clock": "realtime"}]
        for bot, play in zip(bots[1:], plays, strict=True):
            await bot.send(hello(play=play))
            await bot.skip_to("frame", "waiting")
        for data in [packed(hello(token="guess")), packed(hello()), b"\xff" * 9, b"GET /"] * 10:
            with closing(await Client.connect(process.port)) as peer:
                await peer.write(data)
        process.send_signal(number)
        for bot in bots:
            with closing(bot):
                assert (await bot.error())["code"] == "shutdown"
        assert process.communicate(timeout=30) == ("Stopped.\n", "")
        assert process.returncode == 0


async def test_tls_flags(tmp_path):
    authority, pem = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(trusting)
    with server_process("--tls-cert", pem, stderr=subprocess.PIPE) as process:
        with closing(await Client.connect(process.port)) as without_tls:
            await without_tls.send(hello())
            assert b"welcome" not in await without_tls.reader.read()
        with closing(await Client.connect(process.port, "json", ssl=trusting)) as bot:
            await bot.send(hello(play={"rules": RULES}))
            assert (await bot.drive())["trials"] == 1
        process.terminate()
        assert process.communicate(timeout=30)[1] == ""
