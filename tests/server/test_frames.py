from array import array

import msgpack
from hypothesis import given
from hypothesis import strategies as st

from simplerace_games import GAMES
from simplerace_server.play.frames import FrameCodec


@given(st.sampled_from(list(GAMES.values())), st.integers(0, 2**32 - 1), st.data())
def test_a_packed_frame_is_the_same_message_as_the_map(game, tick, data):
    kinds = [column.kind for column in game.sensors.values()]
    flag, number = st.sampled_from([0, 1]), st.floats(allow_nan=False)
    row = array("d", [data.draw(flag if kind == "flag" else number) for kind in kinds])
    frames = FrameCodec(game)
    packed = frames.layout.pack(tick, 7, row)
    assert int.from_bytes(packed[:4]) == len(packed) - 4
    assert repr(msgpack.unpackb(packed[4:])) == repr(frames.frame(tick, 7, row))
    assert frames.layout.unpack(packed) == [tick, 7, *row]


def test_other_bytes_are_not_read_by_the_layout():
    layout = FrameCodec(GAMES["simplerace"]).layout
    packed = layout.pack(1, 0, [0.0] * 29)
    for other in (packed[:-1], packed * 2, packed.replace(b"spin", b"span"), b""):
        assert layout.unpack(other) is None
    assert layout.unpack(packed.replace(b"collided\xc2", b"collided\xc0")) is None
