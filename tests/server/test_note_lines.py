"""The notes of a bot that prints lines."""

from array import array
from unittest.mock import Mock

import pytest

from simplerace_games import find_game
from simplerace_games.notes import STEP_IS_FULL, TRIAL_IS_FULL
from simplerace_protocol import MAX_REPLY_NOTE_BYTES, MAX_SERVER_BYTES
from simplerace_protocol.framing import Msgpack
from simplerace_server.clock import Clock
from simplerace_server.launch.bundle import Manifest
from simplerace_server.launch.note_lines import parsed
from simplerace_server.launch.translator import Translator

CODEC = Msgpack(MAX_SERVER_BYTES)


@pytest.mark.parametrize(
    ("line", "note"),
    [
        (b"note  two  words \xff\r", ["note", " two  words \ufffd"]),
        (b"note", ["note", ""]),
        (b"plot top speed 7.5", ["plot", "top speed", 7.5]),
        (b"circle 1 2 3 red", ["circle", 1, 2, 3, "red"]),
        (b"rect 1 2 3 4", ["rect", 1, 2, 3, 4, "ink"]),
        (b"line 1 2 3 4 5 #00ff00", ["line", [[1, 2], [3, 4]], 5, "#00ff00"]),
        (b"polygon 1 2 3 4", ["polygon", [[1, 2], [3, 4]], "ink"]),
        (b"text 1 2 lap 3 12 blue", ["text", 1, 2, "lap 3", 12, "blue"]),
    ],
)
def test_a_line_gives_the_fields_in_their_order(line, note):
    assert parsed(line) == note


@pytest.mark.parametrize(
    "line", [b"plot", b"plot x nan", b"circle 1 2 3 pink", b"line", b"polygon 1 2 3", b"text 1 2"]
)
def test_a_wrong_line_is_named(line):
    kind, text = parsed(line)
    assert kind == "note" and text.startswith(f"A {line.split()[0].decode()}")


class Run:
    def __init__(self, noted, game="simplerace", early=b""):
        self.game, self.server, self.tick = find_game(game), Mock(), 0
        self.translator = Translator(self.game, Manifest(run="b", protocol="lines"), Clock(), print)
        self.translator.begin(Mock(get_write_buffer_size=lambda: 0))
        self.translator.data_received(early)
        self.translator.introduce(self.server, "bot", "token")
        self.translator.write(CODEC.encode({"type": "start", "trial": 0, "notes": noted}))

    def step(self, printed, playing=(1, 1, 1), size=1 << 16):
        """Return the notes of the reply."""
        self.tick += 1
        rows = array("d", [flag for flag in playing for _ in self.game.sensors]).tobytes()
        frame = {"type": "frames", "tick": self.tick, "step": self.tick, "rows": rows}
        self.translator.write(CODEC.encode(frame))
        for start in range(0, len(printed), size):
            self.translator.data_received(printed[start : start + size])
        sent = self.server.data_received.call_args.args[0]
        reply = CODEC.take(bytearray(sent))
        assert reply["tick"] == self.tick and len(sent) < MAX_REPLY_NOTE_BYTES + 1000
        return reply.get("notes", [])


@pytest.mark.parametrize("size", [1, 3, 7, 1000])
def test_a_note_belongs_to_the_next_action(size):
    run = Run([0, 2], early=b"note loading\n")
    assert not run.translator.bytes_received  # which would start its clock
    first = run.step(b"1 0\nnote b\n1 0\nnote c\r\nnote d\n1 0\nnote e\n", size=size)
    assert first == [[0, "note", "loading"], [2, "note", "c"], [2, "note", "d"]]
    assert run.step(b"1 0\n" * 3, size=size) == [[0, "note", "e"]]


def test_a_lane_whose_trial_is_over_has_no_line():
    action = b"0 " * len(find_game("circuit").actions) + b"\n"
    printed = b"note a\n" + action + b"note b\n" + action
    assert Run([0, 2], "circuit").step(printed, playing=(0, 1, 1)) == [[2, "note", "b"]]


@pytest.mark.parametrize(("noted", "notes"), [(None, []), ([0], [[0, "note", "x" * 1000]])])
def test_a_huge_note_is_cut(noted, notes):
    assert Run(noted).step(b"note " + b"x" * 1_000_000 + b"\n" + b"1 0\n" * 3) == notes


def test_a_flood_ends_in_a_notice():
    flood = (b"note " + b"x" * 100 + b"\n") * 100 + b"1 0\n"
    notes = Run([*range(20)]).step(flood * 20, playing=[1] * 20)
    assert [lane for lane, _, text in notes if text == STEP_IS_FULL] == [*range(20)]
    run = Run([0])
    texts = [text for _ in range(135) for _, _, text in run.step(flood * 3)]
    assert texts.index(TRIAL_IS_FULL) == len(texts) - 1
