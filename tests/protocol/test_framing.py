import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace_protocol import Fault
from simplerace_protocol.address import parse_address, parse_url
from simplerace_protocol.framing import JsonLines, Msgpack, codec_for
from tests.support import refused

LIMIT = 4096
both_codecs = pytest.mark.parametrize("codec_type", [Msgpack, JsonLines])
words = st.text('ab"\\\n{é🏁', max_size=6)
values = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False)
messages = st.builds(
    lambda kind, rest: rest | {"type": kind},
    words,
    st.dictionaries(words, values | words | st.lists(values, max_size=3), max_size=3),
)


def framed(body):
    return len(body).to_bytes(4) + body


def decode(codec, data, chunk):
    """The messages, and then the code of the fault if there is one."""
    buffer, taken = bytearray(), []
    try:
        for at in range(0, len(data), chunk):
            buffer += data[at : at + chunk]
            while (message := codec.take(buffer)) is not None:
                taken.append(message)
    except Fault as fault:
        taken.append(fault.code)
    return taken


@both_codecs
@given(sent=st.lists(messages, min_size=1, max_size=4), chunk=st.integers(2, 40))
def test_messages_survive_whole_bytewise_and_joined(codec_type, sent, chunk):
    codec = codec_type(LIMIT)
    data = b"".join(map(codec.encode, sent))
    for size in (len(data), 1, chunk):
        assert decode(codec, data, size) == sent
    assert decode(codec, data[:-1], chunk) == sent[:-1]


@both_codecs
@given(message=messages, at=st.integers(0, 200), junk=st.binary(min_size=1, max_size=4))
def test_damage_has_one_outcome_however_it_arrives(codec_type, message, at, junk):
    codec = codec_type(64)
    data = bytearray(codec.encode(message) * 2)
    at %= len(data)
    data[at : at + len(junk)] = junk
    assert repr(decode(codec, data, 1)) == repr(decode(codec, data, len(data)))


def test_the_bytes_on_the_wire():
    assert Msgpack(LIMIT).encode({"type": "act"}) == b"\0\0\0\x0a\x81\xa4type\xa3act"
    assert JsonLines(LIMIT).encode({"type": "act"}) == b'{"type":"act"}\n'


def test_json_allows_crlf_and_blank_lines():
    data = b'{"type":"a"}\r\n\r\n\n {"type":"b"}\n'
    assert decode(JsonLines(LIMIT), data, 1) == [{"type": "a"}, {"type": "b"}]


@pytest.mark.parametrize(
    ("codec_type", "data"),
    [
        pytest.param(Msgpack, framed(b""), id="empty"),
        pytest.param(Msgpack, framed(b"\xc1"), id="reserved-byte"),
        pytest.param(Msgpack, framed(msgpack.packb(["act"])), id="array"),
        pytest.param(Msgpack, framed(msgpack.packb({"tick": 1})), id="no-type"),
        pytest.param(Msgpack, framed(msgpack.packb({"type": 1})), id="number-as-type"),
        pytest.param(Msgpack, framed(msgpack.packb({"type": "a", 1: 1})), id="number-as-key"),
        pytest.param(Msgpack, framed(msgpack.packb({"type": "a"}) * 2), id="two-maps"),
        pytest.param(Msgpack, framed(b"\x81\xa4type\xa1\xff"), id="not-utf8"),
        pytest.param(Msgpack, framed(b"\xdd\xff\xff\xff\xff"), id="claims-4-billion-items"),
        pytest.param(Msgpack, framed(b"\x91" * 4000 + b"\0"), id="deep"),
        pytest.param(JsonLines, b"{nope}\n", id="json-syntax"),
        pytest.param(JsonLines, b'{"type":"\xff"}\n', id="json-not-utf8"),
        pytest.param(JsonLines, b"[]\n", id="json-array"),
        pytest.param(JsonLines, b'{"a":' + b"[" * 4000 + b"\n", id="json-deep"),
    ],
)
def test_malformed(codec_type, data):
    assert decode(codec_type(LIMIT), data, len(data)) == ["bad_message"]


@pytest.mark.parametrize(("codec_type", "framing"), [(Msgpack, 4), (JsonLines, 1)])
def test_the_limit_is_exact(codec_type, framing):
    message = {"type": "x" * 300}
    data = codec_type(LIMIT).encode(message)
    size = len(data) - framing
    for chunk in (1, len(data)):
        assert decode(codec_type(size), data, chunk) == [message]
        assert decode(codec_type(size - 1), data, chunk) == ["too_large"]


def test_a_length_over_the_limit_is_refused_before_its_body_comes():
    assert decode(Msgpack(LIMIT), (LIMIT + 1).to_bytes(4), 4) == ["too_large"]


@pytest.mark.parametrize(
    ("keys", "fits"),
    [
        pytest.param({"rows": bytes(16_000)}, True, id="rows"),
        pytest.param({"rows": bytes(21_000)}, False, id="too-many-rows"),
        pytest.param({"rows": [[]] * 5000}, False, id="rows-not-bin"),
        pytest.param({"rows": b"", "note": "x" * 5000}, False, id="beside-rows"),
    ],
)
def test_only_rows_may_use_the_room_for_rows(keys, fits):
    codec, message = Msgpack(LIMIT), {"type": "acts", **keys}
    codec.rows_limit = 16_000
    assert decode(codec, codec.encode(message), 999) == [message if fits else "too_large"]


def test_the_first_byte_picks_the_encoding():
    assert type(codec_for(0, LIMIT)) is Msgpack
    assert type(codec_for(ord("{"), LIMIT)) is JsonLines
    assert [codec_for(byte, LIMIT) for byte in b" G[~"] == [None] * 4


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("localhost", ("localhost", 9000, False)),
        ("127.0.0.1:81", ("127.0.0.1", 81, False)),
        ("tls://[::1]:81", ("::1", 81, True)),
    ],
)
def test_address(text, address):
    assert parse_address(text) == address


@pytest.mark.parametrize("text", ["", ":81", "localhost:x", "localhost:70000", "http://localhost"])
def test_bad_address(text):
    with refused("bad_address"):
        parse_address(text)


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("HTTPS://Example.EDU:443/~Ai/race", "https://example.edu/~Ai/race/"),
        ("http://my_host:9001//", "http://my_host:9001/"),
        ("http://[::1]:80", "http://[::1]/"),
    ],
)
def test_a_url_is_spelled_as_a_browser_spells_it(text, spelled):
    assert str(parse_url(text)) == spelled


@pytest.mark.parametrize(
    "rest", ["", ":80", "a:99999", "a:b", "[a", "a/?b", "a/#b", "a/..", "b@a", "a\n", "a/<b>", "é"]
)
def test_a_url_that_is_not_plain_is_refused(rest):
    with refused("bad_url"):
        parse_url(f"http://{rest}")
