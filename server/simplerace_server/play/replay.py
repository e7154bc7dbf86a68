"""A replay is a seed and the actions. Playing them again gives every frame and the scores."""

import math
import zlib
from array import array
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

import msgpack
from pydantic import Field

from simplerace_games import find_game
from simplerace_games.game import Batch, Game, Rows
from simplerace_games.notes import Fields
from simplerace_games.registry import Origin
from simplerace_protocol import MAX_LANES, MAX_TRIAL_NOTE_BYTES
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Name, Seed
from simplerace_protocol.records import TrialResult
from simplerace_protocol.validation import Strict, stored_fields
from simplerace_server.play.match import Match, Player, Watcher
from simplerace_server.play.notes import BatchNotes
from simplerace_server.play.practice import MAX_STEPS

FORMAT = "simplerace-replay"
MAX_BYTES = 256 * 1024 * 1024
_GET_AGAIN = "record or download it again"


class Seat(Strict):
    name: Name
    house: str | None = None  # a house bot's actions are recomputed, not stored
    notes: bytes | None = None  # compressed; `notes_of` reads them
    actions: bytes | None = None
    late_steps: list[int] | None = None  # those whose actions are not the bot's own
    score: int | float
    verdict: Name


class RecordedTrial(Strict):
    trial: int = Field(ge=0)
    seats: list[Seat] = Field(min_length=1, max_length=10)


class Replay(Strict):
    format: Literal["simplerace-replay"] = "simplerace-replay"
    version: Literal[1] = 1
    game: str
    package: Name | None = None  # of a plug-in game
    scores_every_seat: Literal[True] | None = None  # of its game, when it was recorded
    rules_version: int
    rules: dict[str, Any]
    seed: Seed
    own: Name | None = None  # the side for which it was downloaded
    trials: list[RecordedTrial] = Field(min_length=1)

    def to_bytes(self) -> bytes:
        fields = self.model_dump(exclude_none=True, exclude={"seed"})
        packed: bytes = msgpack.packb({**fields, "seed": hex(self.seed)})
        return packed

    @classmethod
    def from_file(cls, file: Path) -> "Replay":
        if file.stat().st_size > MAX_BYTES:
            raise UserError(
                "replay_too_large",
                f"it is over {MAX_BYTES >> 20} MB, too large for a replay",
                "name another file",
            )
        return cls.from_bytes(file.read_bytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Replay":
        """Read a replay, or refuse it with what is wrong."""
        otherwise = "it is not a replay, or it was cut short; --replay FILE writes one"
        replay = cls.parse(stored_fields(msgpack.unpackb, data, FORMAT, otherwise))
        game = Origin(replay.game, replay.package, replay.rules_version).find()
        if game.rules(replay.rules).steps * len(replay.trials) > MAX_STEPS:
            raise UserError(
                "replay_too_large", f"it has more than {MAX_STEPS:,} steps", "record fewer trials"
            )
        for seat in (seat for trial in replay.trials for seat in trial.seats):
            game.check_house_bot(seat.house)
        if any(len(trial.seats) > game.seats for trial in replay.trials):
            raise UserError(
                "damaged_replay",
                f"it has more seats than {game.name}, so it is damaged",
                _GET_AGAIN,
            )
        return replay


class Recorder(Watcher):
    """Keeps the actions of every trial, or only of those named."""

    reads_sensors = False

    def __init__(self, only: Container[int] | None = None) -> None:
        self._only = only
        self.trials: list[RecordedTrial] = []

    def started(self, match: Match, trials: range, seated: list[Player], batch: Batch) -> None:
        self._match, self._indexes, self._seated = match, trials, seated
        self._recordings = [
            (None if player.house else array("d"), actions)
            for player, actions in zip(seated, batch.actions, strict=True)
        ]
        self._step = 0
        self._late_steps: dict[Player, list[int]] = {player: [] for player in seated}

    def stepped(self) -> None:
        for recording, actions in self._recordings:
            if recording is not None:
                recording.extend(actions)
        for player, late in self._late_steps.items():
            if player.late_steps > len(late):
                late.append(self._step)
        self._step += 1

    def ended(self, results: list[list[TrialResult]]) -> None:
        for lane, index in enumerate(self._indexes):
            if self._only is None or index in self._only:
                seats = [
                    Seat(
                        name=player.name,
                        house=player.house,
                        actions=None if recording is None else self._compress(recording, lane),
                        notes=packed_notes(player.notes.of_lane.get(lane)),
                        late_steps=self._late_steps[player] or None,
                        score=own[lane].score,
                        verdict=own[lane].verdict,
                    )
                    for player, (recording, _), own in zip(
                        self._seated, self._recordings, results, strict=True
                    )
                ]
                self.trials.append(RecordedTrial(trial=index, seats=seats))
        self._recordings = []

    def _compress(self, recording: Rows, lane: int) -> bytes:
        """Compress a lane's actions one byte of the row at a time, as most never change."""
        width = len(self._match.game.actions)
        stride = width * len(self._indexes)
        columns = [recording[lane * width + action :: stride].tobytes() for action in range(width)]
        used = max(len(column.rstrip(b"\0")) for column in columns)  # other lanes may have gone on
        end = 8 * math.ceil(used / 8)
        planes = b"".join(each[byte:end:8] for each in columns for byte in range(8))
        stream = zlib.compressobj(strategy=zlib.Z_RLE)  # actions are held, so runs are enough
        return stream.compress(planes) + stream.flush()

    def replay(self) -> Replay:
        return replay_of(self._match, self.trials)


def packed_notes(notes: list[Fields] | None) -> bytes | None:
    return zlib.compress(msgpack.packb(notes), 1) if notes else None


def notes_of(seat: Seat) -> list[Fields]:
    """A seat's notes, each with its step first. They are checked again, as a file may be edited."""
    if not seat.notes:
        return []
    again = BatchNotes([0], [0])
    try:
        packed = zlib.decompressobj().decompress(seat.notes, 2 * MAX_TRIAL_NOTE_BYTES)
        for step, *note in msgpack.unpackb(packed):
            again.take(range(MAX_STEPS).index(int(step)), [[0, *note]])
    except (zlib.error, ValueError, TypeError, OverflowError):
        raise UserError("damaged_replay", "its notes are damaged", _GET_AGAIN) from None
    return again.of_lane[0]


def replay_of(match: Match, trials: list[RecordedTrial]) -> Replay:
    return Replay(
        game=match.game.name,
        package=Origin.of(match.game).package,
        scores_every_seat=match.game.scores_every_seat or None,
        rules_version=match.game.rules_version,
        rules=match.rules._asdict(),
        seed=match.seed,
        trials=trials,
    )


def own_seats(replay: Replay, name: str | None = None, *, bot: str | None = None) -> list[int]:
    """The seat, in each trial, of the side that a user's bot replaces.

    That is the side called `name`, or else the one for which the replay was downloaded, or else the
    one with the name of the `bot`, or else the first bot of the first trial.
    """
    # House bots come last, as a team may be named as one is.
    seated = [
        sorted(enumerate(trial.seats), key=lambda numbered: bool(numbered[1].house))
        for trial in replay.trials
    ]
    everywhere = set.intersection(*({seat.name for seat in each.seats} for each in replay.trials))
    sides = [seat.name for _, seat in seated[0] if seat.name in everywhere]
    if not sides:
        raise UserError("no_such_side", "no bot plays in every trial of the replay", _GET_AGAIN)
    side = name or replay.own or (bot if bot in sides else sides[0])
    if side not in sides:
        raise UserError(
            "no_such_side",
            f"no side called {side!r:.70} plays in every trial of the replay",
            f"choose {' or '.join(map(repr, sides))}",
        )
    return [next(number for number, seat in seats if seat.name == side) for seats in seated]


def batches(trials: Sequence[RecordedTrial], lanes: int) -> Iterator[list[RecordedTrial]]:
    """Groups that `playback` can play at once: consecutive trials with the same house bots."""

    def key(numbered: tuple[int, RecordedTrial]) -> object:
        position, trial = numbered
        return position // lanes, trial.trial - position, [seat.house for seat in trial.seats]

    for _, group in groupby(enumerate(trials), key):
        yield [trial for _, trial in group]


def playback(replay: Replay, trials: Sequence[RecordedTrial]) -> Iterator[Batch]:
    """Play consecutive trials with one lineup. Yields at the start and after every step."""
    game = find_game(replay.game)
    rules = game.rules(replay.rules)
    house = [seat.house for seat in trials[0].seats]
    batch = game.batch(rules, replay.seed, range(trials[0].trial, trials[-1].trial + 1), house)
    recordings = recorded_actions(replay, trials)
    yield batch
    step, playing, size = 0, True, len(batch.actions[0])
    while playing:
        for seat, recording in recordings.items():
            batch.actions[seat][:] = recording[step * size : (step + 1) * size]
        playing = batch.step()
        step += 1
        yield batch


def recorded_actions(replay: Replay, trials: Sequence[RecordedTrial]) -> dict[int, Rows]:
    """The actions of these trials, for each seat that has no house bot."""
    game = find_game(replay.game)
    steps = game.rules(replay.rules).steps
    return {
        number: actions_of(game, steps, [trial.seats[number] for trial in trials])
        for number, seat in enumerate(trials[0].seats)
        if not seat.house
    }


def actions_of(game: Game, steps: int, lanes: Sequence[Seat]) -> "array[float]":
    """The recorded actions of every step, with a row for each lane."""
    recording = _decompress(lanes, 8 * len(game.actions), steps)
    try:
        game.check_actions(recording)
    except UserError as error:
        raise UserError(
            "damaged_replay", f"it holds a wrong action: {error.cause}", _GET_AGAIN
        ) from None
    return recording


def _decompress(lanes: Sequence[Seat], row: int, steps: int) -> "array[float]":
    recording = bytearray(row * len(lanes) * steps)
    for lane, seat in enumerate(lanes):
        stream, planes = zlib.decompressobj(), b""
        with suppress(zlib.error):
            planes = stream.decompress(seat.actions or b"", row * steps + 1)
        if (seat.actions and not stream.eof) or len(planes) % row:
            raise UserError("damaged_replay", "its actions are damaged", _GET_AGAIN)
        played = len(planes) // row
        for byte in range(row):
            plane = planes[byte * played : (byte + 1) * played].ljust(steps, b"\0")
            recording[lane * row + byte :: row * len(lanes)] = plane
    return array("d", recording)


def recompute(replay: Replay) -> Iterator[tuple[RecordedTrial, list[float]]]:
    """Each trial with the scores that its actions really give. A fault scores the worst."""
    game = find_game(replay.game)
    rules = game.rules(replay.rules)
    game.compile(rules.steps * len(replay.trials))
    worst = game.worst_score(rules)
    for trials in batches(replay.trials, game.lanes(MAX_LANES)):
        *_, batch = playback(replay, trials)
        by_seat = [batch.scores(seat) for seat in range(len(trials[0].seats))]
        for lane, trial in enumerate(trials):
            scores = zip(trial.seats, by_seat, strict=True)
            yield trial, [own[lane] if seat.verdict == "ok" else worst for seat, own in scores]
