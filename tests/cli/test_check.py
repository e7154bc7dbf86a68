"""`check` against a bot with no SDK, broken in one way at a time."""

import re

import pytest

from simplerace_cli.checks import check

BOT = """
import os, socket, struct, time, msgpack
host, port = os.environ["SIMPLERACE_SERVER"].split(":")
link = socket.create_connection((host, int(port)))
def send(message):
    body = msgpack.packb(message)
    link.sendall(len(body).to_bytes(4, "big") + body)
def read(size):
    return link.recv(size, socket.MSG_WAITALL)
def receive():
    return msgpack.unpackb(read(int.from_bytes(read(4), "big")))
def act(lane, angle):
    seen[lane] += 1
    return seen[lane] % 7 % 2, -1 if angle > 0 else 1
send({"type": "hello", "protocol": 1, "name": "x", "lanes": 5, "token": os.environ["SIMPLERACE_TOKEN"]})
seen = [0] * 5
while (m := receive())["type"] != "done":
    if m["type"] == "start":
        seen, lanes, step = [0] * 5, m["lanes"], 0
    elif m["type"] == "frame":
        motor, steer = act(0, m["first_person"]["angle_to_waypoint"])
        send({"type": "act", "tick": m["tick"], "motor": motor, "steer": steer})
    elif m["type"] == "frames":
        rows = enumerate(struct.iter_unpack("<29d", m["rows"]))
        rows = b"".join(struct.pack("<2d", *act(lane, row[1])) for lane, row in rows)
        send({"type": "acts", "tick": m["tick"], "rows": rows})
    else: pass
"""  # noqa: E501
ONE_READ = """
    data = link.recv(4, socket.MSG_WAITALL)
    size = int.from_bytes(data, "big")
    link.recv(size, socket.MSG_PEEK | socket.MSG_WAITALL)
    return msgpack.unpackb(link.recv(1 << 20)[:size])
    return"""
ACT = 'send({"type": "act", "tick": m["tick"], "motor": motor, "steer": steer})'
FAULTS = {
    "little-endian": ('to_bytes(4, "big")', 'to_bytes(4, "little")', "plain: .*(big-endian|JSON)"),
    "no-token": ('os.environ["SIMPLERACE_TOKEN"]', "None", "plain: .*SIMPLERACE_TOKEN"),
    "typo-in-hello": ('"lanes": 5', '"lane": 5', "plain: .*unknown key 'lane'"),
    "step-for-tick": ('"tick": m["tick"], "m', '"tick": m["step"], "m', "plain: .*with tick 0"),
    "answers-twice": (ACT, f"{ACT}; {ACT}", "plain: .*each frame once"),
    "out-of-range": ('"motor": motor', '"motor": 2', "plain: motor was 2"),
    "silent": (ACT, "pass", "plain: an answer to its frame did not come"),
    "never-exits": (
        "else: pass",
        "else: pass\ntime.sleep(60)",
        "plain: it kept running after the message done",
    ),
    "one-recv": (", socket.MSG_WAITALL", "", "split packets"),
    "drops-the-rest": ("():\n    return", f"():{ONE_READ}", "(joined packets|plain).*did not come"),
    "strict-types": ("else: pass", 'else: assert m["type"] != "gossip"', "unknown keys"),
    "by-position": (
        'm["first_person"]["angle_to_waypoint"]',
        '[*m["first_person"].values()][1]',
        "unknown keys: it drove the same trial differently",
    ),
    "keeps-state": ("seen, lanes, step = [0] * 5,", "lanes, step =", "several trials: it drove"),
    "shared-state": ("act(lane, row[1])", "act(0, row[1])", "lanes: it drove"),
    "wrong-rows": ('"<2d"', '"<2f"', "lanes: rows must be bin of 80 bytes"),
    "counts-steps": (ACT, f'assert m["step"] == step; step += 1; {ACT}', "a late reply"),
}


@pytest.mark.parametrize(("good", "bad", "named"), FAULTS.values(), ids=FAULTS)
@pytest.mark.slow
def test_check_names_the_fault(cli, tmp_path, monkeypatch, good, bad, named):
    if "did not come" in named or "kept running" in named:
        monkeypatch.setattr(check, "TIMEOUT_SECONDS", 1)
    assert good in BOT
    (tmp_path / "bot.py").write_text(BOT.replace(good, bad))
    assert re.search(f"^NO  {named}", cli("check bot.py", code=1).stdout, re.MULTILINE)


@pytest.mark.slow
def test_a_sound_bot_is_held_against_the_cap_of_the_league_named(cli, tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    (tmp_path / "league.toml").write_text("step_ms = 0.01")
    slow = BOT.replace("    seen[lane] += 1", "    seen[lane] += 1; sum(range(3000))")
    (tmp_path / "slow.py").write_text(slow)
    assert "ok  speed" in cli("check bot.py --step-ms 50").stdout
    assert re.search(
        r"NO  speed: .* cap of 0.01 ms", cli("check slow.py --league .", code=1).stdout
    )


@pytest.mark.slow
def test_a_bot_that_crashes_only_in_the_second_seat_fails(cli, tmp_path):
    (tmp_path / "bot.py").write_text(
        "from simplerace import run\n"
        "class Bot:\n"
        "    def start(self, trial): assert trial.seat == 0\n"
        "    def act(self, s): return 0, 0\n"
        "run(Bot)\n"
    )
    assert "in seat 1, bot failed: it crashed" in cli("check bot.py", code=1).stderr
