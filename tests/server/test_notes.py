"""Notes on their way from a socket into a replay. Whatever they hold, they change no result."""

import asyncio
import struct
import zlib

import msgpack
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from simplerace_games import GAMES
from simplerace_games.notes import KINDS, STEP_IS_FULL, TRIAL_IS_FULL, checked, size_of
from simplerace_protocol import MAX_NOTED_LANES, MAX_STEP_NOTE_BYTES, MAX_TRIAL_NOTE_BYTES
from simplerace_protocol.errors import UserError
from simplerace_server.play.budget import Cap
from simplerace_server.play.lockstep import LockstepBot
from simplerace_server.play.match import Block, Match, play
from simplerace_server.play.notes import BatchNotes
from simplerace_server.play.practice import MAX_STEPS, welcome
from simplerace_server.play.remote import RealtimeBot
from simplerace_server.play.replay import Recorder, Seat, notes_of, packed_notes
from tests.server.harness import hello

GAME = GAMES["simplerace"]
TEXT = st.text(st.characters(exclude_categories=[]))
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT | st.binary(),
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=6,
)
POINTS = st.lists(st.tuples(st.floats(-9, 9), st.integers()), max_size=20)
KIND = st.sampled_from(list(KINDS)) | ANYTHING
VALUES = st.lists(st.floats(-9, 9) | POINTS | st.just("red") | ANYTHING, max_size=5)
NOTES = st.lists(
    st.builds(lambda lane, kind, values: [lane, kind, *values], st.integers(-1, 2), KIND, VALUES)
    | ANYTHING
)


@given(KIND, VALUES)
@example("plot", ["huge", 10**5000])
@example("note", ["\ud800😀" * 999])
@example("line", [[(0.1, 0.2)] * 400, 1])
@example("text", [1, 2, "a", 3, "#00ff00"])
def test_any_note_becomes_a_valid_one_within_its_counted_size(kind, values):
    note = checked(kind, values)
    assert checked(note[0], note[1:]) == note
    assert len(msgpack.packb([MAX_STEPS, *note])) <= size_of(note)


@given(st.lists(NOTES | ANYTHING, max_size=3))
def test_whatever_is_taken_comes_back_from_a_replay(replies):
    kept = BatchNotes(range(3), {0, 2})
    for step, notes in enumerate(replies):
        kept.take(step, notes)
    assert list(kept.of_lane) == [0, 2]
    for notes in kept.of_lane.values():
        assert notes_of(seat_with(packed_notes(notes))) == notes


def seat_with(notes):
    return Seat(name="a", score=0, verdict="ok", notes=notes)


def test_a_step_and_a_trial_keep_their_sizes_and_say_so():
    kept = BatchNotes([0], [0])
    for step in range(200):
        kept.take(step, [[0, "note", "x" * 1000]] * 20)
    notes = kept.of_lane[0]
    first = [note for note in notes if note[0] == 0]
    assert (first[-1][2], notes[-1][2]) == (STEP_IS_FULL, TRIAL_IS_FULL)
    assert len(msgpack.packb(first)) <= MAX_STEP_NOTE_BYTES
    assert len(msgpack.packb(notes)) <= MAX_TRIAL_NOTE_BYTES
    assert notes_of(seat_with(packed_notes(notes))) == notes


@pytest.mark.parametrize(
    "notes",
    [
        b"not zlib",
        packed_notes([[0, "note", "cut short"]])[:9],
        *(zlib.compress(msgpack.packb(each)) for each in (5, [5], [[]], [[-1, "note", "a"]])),
        packed_notes([[float("inf"), "note", "a"]]),
        packed_notes([[0, "note", "x" * 3 * MAX_TRIAL_NOTE_BYTES]]),
    ],
    ids=range(8),
)
def test_damaged_notes_are_refused(notes):
    with pytest.raises(UserError) as refused:
        notes_of(seat_with(notes))
    assert refused.value.code == "damaged_replay"


async def begin(arena, steps=3, lanes=1, encoding="msgpack", noted=range(99), **keys):
    """A client, and a task that gives the seat of each of its recorded trials."""
    client = await arena.connect(encoding)
    await client.send(hello(token="held", lanes=lanes))
    client.far_end.send_model(welcome(GAME))
    rules = GAME.rules({"steps": steps, "waypoint_radius": 120})
    match = Match(GAME, rules, 1, [Block(range(lanes), (0,))], noted=noted, **keys)
    bot = (RealtimeBot if match.realtime else LockstepBot)(client.far_end, match)

    async def record():
        await play(match, [bot], arena.clock, [recorder := Recorder()])
        return [trial.seats[0] for trial in recorder.trials]

    return client, asyncio.create_task(record())


async def act(client, frame, notes):
    await client.send(
        {"type": "act", "tick": frame["tick"], "motor": 1, "steer": 0, "notes": notes}
    )


@pytest.mark.parametrize("encoding", ["msgpack", "json"])
@pytest.mark.parametrize(
    ("notes", "kept"),
    [
        ([[0, "circle", 1, 2, 3]], "circle"),
        ([[0, "circle", "a"]], "note"),
        ("nonsense", "note"),
        ([[0, "note", "x" * 1000]] * 100, "note"),
    ],
    ids=["right", "wrong", "no-list", "oversize"],
)
async def test_notes_arrive_and_change_nothing_else(arena, encoding, notes, kept):
    seats = []
    for sent in (None, notes):
        client, playing = await begin(arena, encoding=encoding)
        for _ in range(3):
            await act(client, await client.skip_to("frame"), sent)
        seats += await playing
    assert seats[1].model_copy(update={"notes": None}) == seats[0]
    assert {tuple(note[:2]) for note in notes_of(seats[1])} == {(n, kept) for n in range(3)}


async def test_only_the_lanes_that_start_names_are_kept(arena):
    client, playing = await begin(arena, steps=1, lanes=30, noted=range(2, 30))
    named = (await client.skip_to("start"))["notes"]
    assert named == list(range(2, 2 + MAX_NOTED_LANES))
    notes = [[lane, "plot", "lane", lane] for lane in range(30)]
    tick, rows = (await client.expect("frames"))["tick"], struct.pack("<2d", 1, 0) * 30
    await client.send({"type": "acts", "tick": tick, "rows": rows, "notes": notes})
    assert list(map(notes_of, await playing)) == [
        [[0, "plot", "lane", lane]] if lane in named else [] for lane in range(30)
    ]


async def test_notes_that_nobody_asked_for_are_dropped(arena):
    client, playing = await begin(arena, steps=1, noted=())
    assert not (await client.skip_to("start")).get("notes")
    await act(client, await client.expect("frame"), [[0, "note", "x" * 1000]] * 8)
    [seat] = await playing
    assert (seat.verdict, seat.notes) == ("ok", None)


@pytest.mark.parametrize("realtime", [False, True])
async def test_a_late_replys_notes_belong_to_its_frame_and_the_late_step_is_kept(arena, realtime):
    client, playing = await begin(arena, steps=2, cap=Cap(50, 0), realtime=realtime)
    first = await client.skip_to("frame")
    await arena.clock.advance(0.07)
    await act(client, first, [[0, "note", "late"]])
    await act(client, await client.expect("frame"), [[0, "note", "prompt"]])
    await arena.clock.advance(0.05)
    [seat] = await playing
    assert notes_of(seat) == [[0, "note", "late"], [1, "note", "prompt"]]
    assert seat.late_steps == [0]


@pytest.mark.parametrize(("count", "is_late"), [(7, False), (0, True)])
async def test_the_time_for_notes_is_given_back(arena, count, is_late):
    client, playing = await begin(arena, steps=30, cap=Cap(1, 5))
    while (frame := await client.skip_to("frame", "end"))["type"] == "frame":
        await arena.clock.advance(0.002)
        await act(client, frame, [[0, "note", "x" * 1000]] * count)
    [seat] = await playing
    assert bool(seat.late_steps) == is_late
