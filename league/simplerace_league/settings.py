"""league.toml."""

import json
from datetime import date, datetime, time
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from simplerace_errors import UserError
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_league.competition.records import RunKind, RunSettings, finals_kind
from simplerace_protocol.messages import MAX_STEP_MS, MAX_TRIALS
from simplerace_protocol.validation import NEWER, Integer, Strict, parse_toml
from simplerace_server.maps import read_map
from simplerace_server.practice import MAX_STEPS

FILE = "league.toml"


def parse_moment(value: object) -> datetime:
    """A date with a time. Without an offset, it is in this machine's time zone."""
    moment = value
    if isinstance(value, str) and ":" in value:
        try:
            moment = datetime.fromisoformat(value.strip())
        except ValueError:
            moment = None
    if isinstance(moment, datetime) and 2000 <= moment.year < 3000:
        return moment if moment.tzinfo else moment.astimezone()
    shown = value.isoformat() if isinstance(value, date | time) else value
    raise UserError(f"{shown!r:.40} is no date and time; write it as 2027-03-01T17:00:00+01:00")


Moment = Annotated[datetime, BeforeValidator(parse_moment)]
Trials = Annotated[Integer, Field(ge=1, le=MAX_TRIALS)]
Milliseconds = Annotated[float, Field(ge=0, le=MAX_STEP_MS)]
Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600)]


class Limits(Strict):
    memory_mb: Integer = Field(default=1024, ge=64, le=1024 * 1024)
    processes: Integer = Field(default=64, ge=8, le=4096)
    disk_mb: Integer = Field(default=512, ge=1, le=1024 * 1024)
    build_seconds: Seconds = 120
    start_seconds: Seconds = 30


class Settings(Strict):
    format: Integer = Field(default=1, ge=1, le=1)
    name: str = Field(default="simplerace league", min_length=1, max_length=200)
    game: str = DEFAULT_GAME
    entry: Literal["hosted", "connected", "both"] = "hosted"
    trials: Trials = 500
    provisional_trials: Trials = 50
    step_ms: Annotated[Milliseconds, Field(ge=0.01)] = 1
    reserve_ms: Milliseconds = 200
    network_ms: Milliseconds = 50
    finalists: Integer = Field(default=4, ge=0, le=64)
    finals_trials: Trials = 500
    sandbox: Literal["bubblewrap", "none"] = "bubblewrap"
    sparring: bool = False
    workers: Integer = Field(default=0, ge=0, le=4096)
    closing_seconds: Seconds = 600
    grace_seconds: Seconds = 60
    python: str | None = None
    cluster: str | None = Field(default=None, pattern="^(tcp|tls)://")
    entries_close: Moment | None = None
    updates_close: Moment | None = None
    limits: Limits = Field(default_factory=Limits)
    rules: dict[str, Any] = Field(default_factory=dict)
    finals_rules: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _defaults_by_game(cls, keys: Any) -> Any:
        name = isinstance(keys, dict) and (keys.get("game") or DEFAULT_GAME)
        if not isinstance(name, str):
            return keys
        game = find_game(name)
        trials = game.standard_trials
        usual = {
            "trials": trials,
            "provisional_trials": max(2, trials // 10),
            "finals_trials": trials,
            "step_ms": game.cap_ms,
        }
        return keys | {key: value for key, value in usual.items() if keys.get(key) is None}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        game = find_game(self.game)
        heats = 1 if game.seats > 1 else self.finalists - 1
        for table, changes, trials in (
            ("rules", self.rules, self.trials * len(game.conditions)),
            ("finals_rules", self.rules | self.finals_rules, self.finals_trials * heats),
        ):
            try:
                steps = game.rules(changes).steps * trials
            except UserError as error:
                raise UserError(f"under [{table}], {error}") from None
            if steps > MAX_STEPS:
                raise UserError(f"trials × steps is {steps:,}; keep it within {MAX_STEPS:,}")
        if self.finals_trials % 2 and game.seats > 1:
            raise UserError("finals_trials is odd; make it even, so that half are in each seat")
        if self.entries_close and self.updates_close and self.updates_close < self.entries_close:
            raise UserError("updates_close is before entries_close; make it the later one")
        return self

    @cached_property
    def run_settings(self) -> dict[RunKind, RunSettings]:
        """What each kind of run would be played under, if the league closed now."""
        game = find_game(self.game)
        finals = finals_kind(game)
        heats = 1 if finals == "pairing" else self.finalists - 1
        kinds: list[tuple[RunKind, int, dict[str, Any]]] = [
            ("provisional", min(self.provisional_trials, self.trials), self.rules),
            ("closing", self.trials, self.rules),
            (finals, self.finals_trials * heats, self.rules | self.finals_rules),
        ]
        cap = self.step_ms, self.reserve_ms, self.network_ms
        return {
            kind: RunSettings(trials, game.rules(changes)._asdict(), *cap)
            for kind, trials, changes in kinds
        }


def map_files(keys: dict[str, Any]) -> dict[str, str]:
    """The maps that league.toml names, by table."""
    tables = {table: keys.get(table) for table in ("rules", "finals_rules")}
    return {
        table: rules["map"]
        for table, rules in tables.items()
        if isinstance(rules, dict) and isinstance(rules.get("map"), str)
    }


def parse_settings(data: bytes, folder: Path = Path()) -> Settings:
    def with_maps(keys: dict[str, Any]) -> Settings:
        if keys.get("format", 1) != 1:
            raise UserError(f"format is not 1, so {NEWER}")
        for table, name in map_files(keys).items():
            if Path(name).name != name:
                raise UserError("a map's file must lie beside it; give just the file's name")
            keys[table]["map"] = read_map(
                find_game(str(keys.get("game", DEFAULT_GAME))), name, folder
            )
        return Settings.parse(keys)

    return parse_toml(FILE, data, with_maps)


_COMMENTS = {
    "format": "the version of this file's format",
    "name": "",
    "game": "for another, use `init --game`, which sets its trials and cap too",
    "entry": 'or "connected", or "both"',
    "trials": "for each qualifying condition",
    "provisional_trials": "the same while entries are open; capped at `trials`",
    "step_ms": "the compute cap: CPU time for hosted bots, wall time for connected ones",
    "reserve_ms": "for each trial; steps over the cap use it up",
    "network_ms": "added once a frame, for connected bots only",
    "finalists": "0 for no finals",
    "finals_trials": "for each pair, half in each seat; or for each heat",
    "sandbox": 'or "none": uploaded code then runs with all of your rights',
    "sparring": "may a practice race name a hosted team as its opponent?",
    "workers": "jobs at once; 0 is one for each core",
    "closing_seconds": "after the close, connected teams have this long to begin their run",
    "grace_seconds": "a connected finalist has this long to turn up, or to come back",
}


def commented(settings: Settings) -> str:
    """The text of a new league.toml."""

    def line(key: str, value: object, comment: str = "") -> str:
        assignment = f"{key} = {json.dumps(value, ensure_ascii=False)}"
        return f"{assignment:28} # {comment}\n" if comment else f"{assignment}\n"

    values = settings.model_dump(warnings=False)
    rules = find_game(settings.game).rules({})._asdict()
    return (
        "".join(line(key, values[key], comment) for key, comment in _COMMENTS.items())
        + '# python = "/path/to/python"                # for hosted bots; by default our own\n'
        + '# cluster = "tcp://scheduler:8786"          # play the jobs on this Dask cluster\n'
        + "# entries_close = 2027-03-01T17:00:00+01:00 # no new teams after this\n"
        + "# updates_close = 2027-03-08T17:00:00+01:00 # no new versions; the league closes\n"
        + "\n# For each hosted bot; threads count as processes.\n# [limits]\n"
        + "".join(f"# {line(key, value)}" for key, value in values["limits"].items())
        + "\n# Changes to the game.\n# [rules]\n"
        + "".join(f"# {line(key, value)}" for key, value in rules.items())
        + "\n# Further changes for the finals, with the same keys.\n# [finals_rules]\n"
    )
