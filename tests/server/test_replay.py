"""Replays that are whole, changed, cut short or from the future."""

import zlib
from contextlib import suppress

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simplerace_protocol.errors import UserError
from simplerace_server.play.replay import Replay, recompute
from tests.support import refused, simplerace


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "race.replay"
    flags = ["--trials", 3, "--lanes", 2, "--seed", 2**100, "--replay", path]
    bot = path.with_name("gp.py")  # a house bot's actions would not be stored
    bot.write_text(
        "import simplerace, simplerace_games.simplerace.house as h; simplerace.run(h.gp)"
    )
    simplerace("race", bot, "greedy", "--rule", "steps=40", "--rule=waypoint_radius=150", *flags)
    return path.read_bytes()


def scores(data):
    return [scores for _, scores in recompute(Replay.from_bytes(data))]


def test_a_replay_is_small_and_gives_its_scores_again(data):
    recorded = [[seat.score for seat in trial.seats] for trial in Replay.from_bytes(data).trials]
    assert scores(data) == recorded
    assert len(recorded) == 3
    assert sum(own for own, _ in recorded) > 0
    assert len(data) < 1000


def seats(fields):
    return fields["trials"][0]["seats"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        pytest.param(lambda f: f.update(version=2, new=1), "newer simplerace", id="newer"),
        pytest.param(lambda f: f.update(rules_version=2), "version 2 of the rules", id="rules"),
        pytest.param(lambda f: f.update(game="chess"), "no game 'chess'", id="game"),
        pytest.param(lambda f: f["rules"].update(mass=0), "rule mass", id="mass"),
        pytest.param(lambda f: seats(f)[1].update(house="x"), "no house bot", id="house"),
    ],
)
def test_what_is_wrong_is_named(data, change, words):
    fields = msgpack.unpackb(data)
    change(fields)
    with pytest.raises(UserError, match=words):
        scores(msgpack.packb(fields))


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda _: b"xx", id="not-zlib"),
        pytest.param(lambda actions: actions[:-5], id="cut"),
        pytest.param(lambda _: zlib.compress(bytes(10**6)), id="bomb"),
        pytest.param(lambda _: zlib.compress(b"\xff" * 640), id="nan"),
    ],
)
def test_damaged_actions_are_refused(data, damage):
    fields = msgpack.unpackb(data)
    seats(fields)[0]["actions"] = damage(seats(fields)[0]["actions"])
    with refused("damaged_replay"):
        scores(msgpack.packb(fields))


def test_every_truncation_is_refused(data):
    for size in range(len(data)):
        with pytest.raises(UserError, match="cut short"):
            Replay.from_bytes(data[:size])


@settings(max_examples=300)
@given(st.randoms(use_true_random=True))
def test_damaged_bytes_give_only_a_value_error(data, random):
    damaged = bytearray(data)
    damaged[random.randrange(len(data))] = random.randrange(256)
    with suppress(UserError):
        assert len(scores(bytes(damaged))) == 3
