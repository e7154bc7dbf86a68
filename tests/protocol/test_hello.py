import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace_protocol import Fault
from simplerace_protocol.messages import Hello, Play, parse_hello


def parse(**keys):
    return parse_hello({"type": "hello", "protocol": 1, "name": "bot", **keys})


def test_defaults():
    hello = parse()
    assert (hello.game, hello.lanes, hello.token) == ("simplerace", 1, None)
    play = hello.play
    assert (play.mode, play.clock, play.step_ms, play.reserve_ms) == ("race", "lockstep", 50, 1000)


def test_null_is_the_same_as_missing():
    assert parse(token=None, game=None, lanes=None, play=None) == parse()
    assert parse(play=dict.fromkeys(Play.model_fields)) == parse(play={})


def test_whole_floats_are_integers():
    hello = parse(protocol=1.0, lanes=1000.0, play={"trials": 3.0})
    assert repr((hello.protocol, hello.lanes, hello.play.trials)) == "(1, 1000, 3)"


@pytest.mark.parametrize("seed", [255, 255.0, "0xff", "0XFF", "0x00ff", "255"])
def test_spellings_of_one_seed(seed):
    assert parse(play={"seed": seed}).play.seed == 255


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"type": "act"}, "send hello"),
        ({"protocol": None}, "protocol is missing"),
        ({"protocol": True}, "protocol was True"),
        ({"protocol": "1"}, "protocol was '1'"),
        ({"name": None}, "name is missing"),
        ({"name": ""}, "name was ''"),
        ({"name": "x" * 65}, "64"),
        ({"name": "a\x1b[2J"}, "printable"),
        ({"name": b"bot"}, "name was"),
        ({"name": "\ud800"}, "name"),
        ({"lane": 2}, "'lane'; did you mean lanes?"),
        ({"lane": None}, "'lane'"),
        ({"\ud800": 1}, "unknown key"),
        ({"lanes": 0}, "lanes was 0"),
        ({"lanes": 1001}, "1000"),
        ({"lanes": 1.5}, "lanes was 1.5"),
        ({"lanes": True}, "lanes was True"),
        ({"play": "score"}, "should be a map"),
        ({"play": {"trails": 2}}, "'trails'; did you mean trials?"),
        ({"play": {"mode": "fly"}}, "'race'"),
        ({"play": {"mode": "score", "room": "a"}}, "takes no room"),
        ({"play": {"mode": "qualify", "seed": 1}}, "takes no seed"),
        ({"play": {"opponent": "gp", "room": "a"}}, "not both"),
        ({"play": {"trials": 0}}, "play.trials"),
        ({"play": {"trials": 10_001}}, "play.trials"),
        ({"play": {"step_ms": 600_001}}, "play.step_ms"),
        ({"play": {"step_ms": 10**400}}, "play.step_ms"),
        ({"play": {"step_ms": math.nan}}, "play.step_ms"),
        ({"play": {"step_ms": True}}, "play.step_ms"),
        ({"play": {"reserve_ms": -1}}, "play.reserve_ms"),
        *(
            ({"play": {"seed": seed}}, "is not a seed")
            for seed in (True, -1, 0.5, 1e20, math.inf, 2**128, "0x", "ff", "1\n")
        ),
    ],
    ids=lambda value: ascii(value)[:40] if isinstance(value, dict) else "",
)
def test_refusals_name_the_cause(keys, words):
    with pytest.raises(Fault) as caught:
        parse(**keys)
    assert caught.value.code == "bad_message"
    assert words in caught.value.message
    assert caught.value.message.isprintable()


def test_a_newer_protocol_is_told_so_whatever_its_keys():
    with pytest.raises(Fault, match="speaks protocol 1, not 2") as caught:
        parse(protocol=2, colour="red")
    assert caught.value.code == "unsupported_protocol"


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.binary() | st.text("a0x\n")
anything = scalars | st.lists(scalars, max_size=2) | st.dictionaries(st.binary(), scalars)


@given(st.sampled_from([*Hello.model_fields, *Play.model_fields]), anything)
def test_any_value_is_taken_or_refused_in_one_short_line(key, value):
    try:
        hello = parse(**{key: value} if key in Hello.model_fields else {"play": {key: value}})
    except Fault as fault:
        assert fault.message.isprintable()
        assert len(fault.message) < 400
    else:
        assert Hello.parse(hello.model_dump(exclude_unset=True)) == hello
