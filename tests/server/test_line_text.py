"""Sensors as lines and lines as actions, on seeded random input."""

import math
import random
import struct
from array import array
from unittest.mock import Mock

import pytest

from simplerace_games import find_game
from simplerace_protocol import MAX_SERVER_BYTES, Fault
from simplerace_protocol.framing import Msgpack
from simplerace_server.clock import Clock
from simplerace_server.launch.bundle import Manifest
from simplerace_server.launch.translator import MAX_LINE_BYTES, LineFormat, Translator

CAR, CIRCUIT = find_game("simplerace"), find_game("circuit")
EDGES = [0.0, -0.0, 5e-324, 1e-7, 1e-5, 0.1, 10.0, 1e15, 1e16, 1e22, 1.7976931348623157e308]


def test_every_sensor_comes_back_to_the_last_bit():
    rng, lanes = random.Random(1), 300
    any_bits = filter(math.isfinite, array("d", rng.randbytes(8 * 20_000)))
    rows = array("d", [*EDGES, *any_bits][: lanes * len(CAR.sensors)])
    table = [
        line.split(b" ")
        for line in LineFormat(CAR, None).lines(7, 3, rows, [True] * lanes).splitlines()
    ]
    assert [words[:2] for words in table] == [[b"%d" % (7 + n), b"3"] for n in range(lanes)]
    assert (
        array("d", [float(word) for words in table for word in words[2:]]).tobytes()
        == rows.tobytes()
    )


def test_every_action_is_read_exactly_however_it_is_spelled():
    rng, text = random.Random(2), LineFormat(CIRCUIT, None)
    for _ in range(500):
        values = [
            rng.random(),
            rng.random() ** 20,
            rng.randint(-1, 6),
            rng.uniform(-1, 1),
            0,
            90,
            0,
        ]
        words = [rng.choice(["{!r}", "{:.17g}", "{:+.16E}"]).format(value) for value in values]
        line = "".join(rng.choice([" ", "  ", "\t"]) + word for word in words)
        assert text.row((line + rng.choice(["", " ", "\r"])).encode()) == struct.pack("7d", *values)


def test_any_line_is_a_legal_action_or_a_short_printable_fault():
    rng, text, accepted = random.Random(3), LineFormat(CAR, None), 0
    pieces = [*b"1 -1 0 2 . e - _ , nan inf 1e999 0x1 \xff \x1b[2J \x00".split(), *[b" ", b"1"] * 6]
    for _ in range(5000):
        line = b"".join(rng.choices(pieces, k=rng.choice([0, 1, 3, 3, 4, 6, 900])))
        try:
            row = array("d", text.row(line))
        except Fault as fault:
            assert fault.message.isprintable() and len(fault.message) < 450
        else:
            accepted += 1
            assert list(row) == [float(word) for word in line.split()] and b"_" not in line
            CAR.check_actions(row)
    assert accepted > 20


def asked_for(lanes):
    """A translator that has been sent one frame, the bot's input, and the server."""
    bots_input, server = Mock(get_write_buffer_size=lambda: 0), Mock()
    translator = Translator(CAR, Manifest(run="bot", protocol="lines"), Clock(), print)
    translator.begin(bots_input)
    translator.introduce(server, "bot", "token")
    frame = {"type": "frames", "tick": 1, "step": 0, "rows": bytes(8 * lanes * len(CAR.sensors))}
    translator.write(Msgpack(MAX_SERVER_BYTES).encode(frame))
    return translator, bots_input, server


@pytest.mark.parametrize("seed", range(20))
def test_lanes_go_in_one_write_and_answers_may_come_in_any_pieces(seed):
    rng = random.Random(seed)
    actions = [(rng.randint(-1, 1), rng.randint(-1, 1)) for _ in range(rng.randint(2, 50))]
    translator, bots_input, server = asked_for(len(actions))
    _, lines = (call.args[0] for call in bots_input.write.call_args_list)
    assert lines.count(b"\n") == len(actions)
    printed = b"".join(b"%d %d\n" % action for action in actions)
    while printed:
        assert server.data_received.call_count == 1  # only hello
        cut = rng.randint(1, 30)
        translator.data_received(printed[:cut])
        printed = printed[cut:]
    reply = Msgpack(MAX_SERVER_BYTES).take(bytearray(server.data_received.call_args.args[0]))
    assert list(array("d", reply["rows"])) == [value for action in actions for value in action]


@pytest.mark.parametrize("size", [1, 7, 1000, 2001])
@pytest.mark.parametrize(("extra", "code"), [(0, None), (1, "too_large")])
async def test_the_longest_line_is_the_same_in_any_pieces(size, extra, code):
    translator, _, _ = asked_for(3)
    printed = (b"1 0".ljust(MAX_LINE_BYTES + extra) + b"\n") * 3
    for start in range(0, len(printed), size):
        translator.data_received(printed[start : start + size])
    assert (translator.fault and translator.fault.code) == code
    assert translator.answered == (0 if code else 3)
