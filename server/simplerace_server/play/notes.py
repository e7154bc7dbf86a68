"""The notes that a player sends with its actions, kept by trial and step."""

from collections.abc import Container, Iterable, Sequence
from itertools import islice

from simplerace_games.notes import Allowance, Fields, checked
from simplerace_protocol import MAX_NOTED_LANES, MAX_STEP_NOTE_BYTES

_MOST_IN_A_STEP = MAX_STEP_NOTE_BYTES // 10  # of one lane, since no note is smaller
_NOT_A_LIST = "The notes were not a list of lists, each with its lane, its kind and its values."


def first_trials(blocks: Iterable[Sequence[int]], most: int = MAX_NOTED_LANES) -> frozenset[int]:
    """Choose the trials whose notes are kept: the first of each condition or seating."""
    return frozenset(trial for trials in blocks for trial in trials[:most])


class BatchNotes:
    """One player's notes in one batch. Nothing that it sends here is a fault."""

    def __init__(self, trials: Sequence[int] = (), noted: Container[int] = ()) -> None:
        lanes = islice((n for n, trial in enumerate(trials) if trial in noted), MAX_NOTED_LANES)
        self._allowances = {lane: Allowance() for lane in lanes}
        self.of_lane: dict[int, list[Fields]] = {lane: [] for lane in self._allowances}
        """Each note has its step before its kind."""

    @property
    def size(self) -> int:
        return sum(each.used for each in self._allowances.values())

    def take(self, step: int, notes: object) -> None:
        """Keep the `notes` of a reply."""
        for note in notes[: _MOST_IN_A_STEP * len(self.of_lane)] if type(notes) is list else [0]:
            if type(note) is list and len(note) > 1 and type(note[0]) in (int, float):
                self._add(note[0], step, note[1], note[2:])
            elif self.of_lane:
                self._add(min(self.of_lane), step, "note", [_NOT_A_LIST])

    def _add(self, lane: int, step: int, kind: object, values: Fields) -> None:
        if (allowance := self._allowances.get(lane)) and allowance.has_room(step):
            self.of_lane[lane].append([step, *allowance.admit(step, checked(kind, values))])
