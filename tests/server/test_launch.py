"""Launching real processes."""

import json
import sys

import pytest

from simplerace_protocol import Fault
from simplerace_server.clock import Clock
from simplerace_server.launch import starting
from tests.server.harness import PATIENCE_SECONDS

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
