"""The real command, on uvloop and the real clock."""

import signal
import ssl
import subprocess
from contextlib import closing

import pytest
import trustme

from tests.server.harness import Client, hello, packed
from tests.support import server_process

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
