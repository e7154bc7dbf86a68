"""What a league's small tables hold at one moment, and which entries and runs count."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from simplerace_games.game import Game
from simplerace_server.match import Leg
from simplerace_server.practice import pairing_legs, score_legs

RunKind = Literal["provisional", "closing", "pairing", "heats"]
EntryKind = Literal["code", "builtin", "connected"]
FINALS = ("pairing", "heats")


class Team(NamedTuple):
    id: int
    name: str
    alias: str
    token_hash: str | None
    extension: float | None
    chosen: int | None
    disqualified: str | None


class Entry(NamedTuple):
    id: int
    team: int
    version: int
    received: float
    kind: EntryKind
    content: str
    size: int
    started: bool | None
    problem: str | None

    @property
    def failed(self) -> bool:
        """It was tried, and never got as far as answering a frame."""
        return self.started is not None and not self.started


class Terms(NamedTuple):
    """What a run is played under. Later edits of league.toml do not change it."""

    trials: int  # for each condition, or of a pairing, or of all heats
    rules: dict[str, Any]
    step_ms: float
    reserve_ms: float
    network_ms: float

    def are_standard(self, game: Game) -> bool:
        return self.trials == game.standard_trials and self.rules == game.rules({})._asdict()


class Run(NamedTuple):
    id: int
    kind: RunKind
    entries: tuple[Entry, ...]  # its sides
    seed: int
    terms: Terms
    sittings: int
    voided: str | None
    size: int  # trials in all
    stored: list[range]

    @property
    def left(self) -> int:
        return self.size - sum(map(len, self.stored))

    @property
    def is_final(self) -> bool:
        return self.kind in FINALS

    @property
    def is_live(self) -> bool:
        return any(entry.kind == "connected" for entry in self.entries)


def legs_of(game: Game, kind: RunKind, trials: int) -> tuple[list[Leg], list[str]]:
    """A run's legs, and the house bots that are its players after the teams."""
    if kind == "heats":
        return [Leg(range(trials), (0,))], []
    return (pairing_legs(trials, ["", ""]), []) if kind == "pairing" else score_legs(game, trials)


def finals_kind(game: Game) -> RunKind:
    """Finalists who cannot meet each play every heat alone, on the same trials."""
    return "pairing" if game.seats > 1 else "heats"


def seed_hash(seed: int) -> str:
    """The commitment to a seed: SHA-256 of its text, as in `printf 0x1f | sha256sum`."""
    return hashlib.sha256(hex(seed).encode()).hexdigest()


def derived_seed(seed: int, purpose: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed:#x} {purpose}".encode()).digest()[:16])


def finals_seed(closing_seed: int, teams: Sequence[int]) -> int:
    purpose = "heats" if len(teams) == 1 else f"pairing {' '.join(map(str, teams))}"
    return derived_seed(closing_seed, purpose)


def sitting_seed(seed: int, earlier_sittings: int) -> int:
    """A bot that comes back has seen how its unfinished trials begin, so they change."""
    return derived_seed(seed, f"sitting {earlier_sittings}") if earlier_sittings else seed


@lru_cache(maxsize=64)
def _parse_terms(text: str) -> Terms:
    return Terms(**json.loads(text))


class Records:
    def __init__(self, db: sqlite3.Connection, game: Game) -> None:
        self.facts = {key: json.loads(value) for key, value in db.execute("SELECT * FROM facts")}
        self.seed = int(self.facts["seed"], 16)
        self.closed: float | None = self.facts.get("closed")
        self.published: float | None = self.facts.get("published")
        teams, entries, runs = (
            db.execute(f"SELECT * FROM {table} ORDER BY id")
            for table in ("teams", "entries", "runs")
        )
        self.teams = {row[0]: Team(*row) for row in teams}
        self.entries = {row[0]: Entry(*row) for row in entries}
        self.versions: dict[int, list[Entry]] = {team: [] for team in self.teams}
        for entry in self.entries.values():
            self.versions[entry.team].append(entry)
        stored = defaultdict(list)
        for run, first, count in db.execute("SELECT run, first, count FROM jobs ORDER BY 1, 2"):
            stored[run].append(range(first, first + count))
        self.runs: dict[int, Run] = {}
        for id_, kind, one, other, seed, text, sittings, voided in runs:
            terms = _parse_terms(text)
            size = terms.trials * (1 if kind in FINALS else len(game.conditions))
            sides = tuple(self.entries[side] for side in (one, other) if side)
            run = Run(id_, kind, sides, int(seed, 16), terms, sittings, voided, size, stored[id_])
            self.runs[id_] = run
        self._counting = {
            (run.kind, *(entry.id for entry in run.entries)): run
            for run in self.runs.values()
            if run.voided is None
        }

    def run_of(self, kind: RunKind, *entries: Entry) -> Run | None:
        return self._counting.get((kind, *(entry.id for entry in entries)))

    def standing(self, team: Team, until: float | None = None) -> Entry | None:
        """The version that counts: the teacher's pick, or the latest that did not fail to start."""
        versions = [each for each in self.versions[team.id] if not until or each.received <= until]
        chosen = [each for each in versions if each.id == team.chosen]
        working = [each for each in versions if not each.failed]
        return (chosen or working or versions)[-1] if versions else None
