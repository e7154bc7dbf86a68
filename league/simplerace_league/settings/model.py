"""The keys of league.toml, with their defaults and limits."""

from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, ValidationInfo, field_validator, model_validator

from simplerace_games import DEFAULT_GAME, find_game
from simplerace_league.course.milestones import LateRules, Milestone
from simplerace_league.records import LadderRules, RunKind, RunSettings, finals_kind
from simplerace_league.settings.course import LateSettings, MilestoneSettings
from simplerace_league.settings.deadlines import parse_moment, to_timestamp
from simplerace_league.settings.file import FORMAT
from simplerace_league.settings.zones import find_zone, machine_zone
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import MAX_STEP_MS, MAX_TRIALS
from simplerace_protocol.validation import Integer, Strict
from simplerace_server.play.practice import MAX_STEPS

Trials = Annotated[Integer, Field(ge=1, le=MAX_TRIALS)]
Milliseconds = Annotated[float, Field(ge=0, le=MAX_STEP_MS)]
Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600)]


class Limits(Strict):
    memory_mb: Integer = Field(default=1024, ge=64, le=1024 * 1024)
    processes: Integer = Field(default=64, ge=8, le=4096)
    disk_mb: Integer = Field(default=512, ge=1, le=1024 * 1024)
    build_seconds: Seconds = 120
    start_seconds: Seconds = 30


class LadderSettings(Strict):
    on: bool = False
    trials: Trials | None = None  # for each match; by default a tenth of the game's standard
    matches: Integer = Field(default=10, ge=1, le=1000)
    bots: list[str] = Field(default_factory=list, max_length=50)
    challenges: Integer = Field(default=5, ge=0, le=1000)
    freeze: datetime | None = None


def _read_in_the_zone(deadline: object, info: ValidationInfo) -> datetime:
    # A zone that was refused is missing here, and its error is the one that is shown.
    return parse_moment(deadline, ZoneInfo(info.data.get("timezone", "UTC")))


def _check_steps(steps: int) -> None:
    if steps > MAX_STEPS:
        raise UserError(
            "tbd",
            f"trials × steps is {steps:,}",
            f"lower one of them, so that it is at most {MAX_STEPS:,}",
        )


class Settings(Strict):
    format: Integer = Field(default=FORMAT, ge=1, le=FORMAT)
    name: str = Field(default="simplerace league", min_length=1, max_length=200)
    game: str = DEFAULT_GAME
    entry: Literal["hosted", "connected", "both"] = "hosted"
    registration: Literal["closed", "code", "approval", "open"] = "closed"
    registration_code: str = Field(default="", max_length=200)
    max_teams: Integer = Field(default=500, ge=1, le=20_000)  # signing up stops there
    trials: Trials = 500
    provisional_trials: Trials = 50
    step_ms: Annotated[Milliseconds, Field(ge=0.01)] = 1
    reserve_ms: Milliseconds = 200
    network_ms: Milliseconds = 50
    finalists: Integer = Field(default=4, ge=0, le=64)
    finalists_from: Literal["scores", "ladder"] = "scores"
    finals_trials: Trials = 500
    sandbox: Literal["bubblewrap", "none"] = "bubblewrap"
    sparring: bool = False
    builtin_entries: bool = False
    show_game_source: bool = False
    workers: Integer = Field(default=0, ge=0, le=4096)
    closing_seconds: Seconds = 600
    grace_seconds: Seconds = 60
    python: str | None = None
    toolchains: list[Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]] = Field(
        default_factory=list, max_length=20
    )
    cluster: str | None = Field(default=None, pattern="^(tcp|tls)://")
    timezone: str = Field(default_factory=machine_zone)  # before the deadlines, which need it
    entries_close: datetime | None = None
    updates_close: datetime | None = None
    limits: Limits = Field(default_factory=Limits)
    ladder: LadderSettings = Field(default_factory=LadderSettings)
    rules: dict[str, Any] = Field(default_factory=dict)
    finals_rules: dict[str, Any] = Field(default_factory=dict)
    late: LateSettings = Field(default_factory=LateSettings)
    milestones: list[MilestoneSettings] = Field(default_factory=list, max_length=50)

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

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        return find_zone(name)

    @field_validator("entries_close", "updates_close", mode="before")
    @classmethod
    def _in_the_zone(cls, value: object, info: ValidationInfo) -> datetime:
        return _read_in_the_zone(value, info)

    @field_validator("ladder", mode="before")
    @classmethod
    def _freeze_in_the_zone(cls, keys: Any, info: ValidationInfo) -> Any:
        if not isinstance(keys, dict) or keys.get("freeze") is None:
            return keys
        return keys | {"freeze": _read_in_the_zone(keys["freeze"], info)}

    @field_validator("milestones", mode="before")
    @classmethod
    def _each_in_the_zone(cls, tables: Any, info: ValidationInfo) -> list[MilestoneSettings]:
        if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
            raise UserError(
                "tbd", "begin each milestone with a line [[milestones]], in double brackets"
            )
        milestones = []
        for number, keys in enumerate(tables, 1):
            try:
                due = {"due": _read_in_the_zone(keys["due"], info)} if "due" in keys else {}
                milestones.append(MilestoneSettings.parse(keys | due))
            except UserError as error:
                raise UserError(
                    "tbd", f"in the milestone {keys.get('name', number)!r:.40}, {error}"
                ) from None
        return milestones

    @model_validator(mode="after")
    def _milestones_fit(self) -> Self:
        if self.milestones and self.entry == "connected":
            raise UserError(
                "tbd", "milestones play code that was handed in", 'use entry = "hosted"'
            )
        names = [each.name.casefold() for each in self.milestones]
        for each in self.milestones:
            try:
                if names.count(each.name.casefold()) > 1:
                    raise UserError(
                        "tbd",
                        "another one has the same name",
                        "give each milestone a name of its own",
                    )
                self._check_milestone(each)
            except UserError as error:
                raise UserError("tbd", f"in the milestone {each.name!r}, {error}") from None
        return self

    def _check_milestone(self, milestone: MilestoneSettings) -> None:
        game = find_game(self.game)
        trials = (milestone.trials or self.trials) * len(game.conditions)
        _check_steps(game.rules(self.rules | milestone.rules).steps * trials)
        for goal in milestone.goals:
            if goal.beats and game.seats < 2:
                raise UserError(
                    "tbd", f"{game.name} has only one seat", "use above in place of beats"
                )
            if goal.ladder_place and not self.ladder.on:
                raise UserError(
                    "tbd", "a goal asks for a ladder_place", "write on = true under [ladder]"
                )
            if goal.finals_place and self.finalists < 2:
                raise UserError(
                    "tbd", "a goal asks for a finals_place", "set finalists to 2 or more"
                )
            none, full = goal.between or (0, 0)
            if goal.between and (none == full or (full > none) != game.higher_wins):
                raise UserError(
                    "tbd",
                    "between needs the score that earns nothing, and then the "
                    f"{'higher' if game.higher_wins else 'lower'} one that earns all the points",
                )

    @model_validator(mode="after")
    def _ladder_fits(self) -> Self:
        game = find_game(self.game)
        if self.ladder.on and game.seats < 2:
            raise UserError(
                "tbd", f"{game.name} has only one seat, so it has no ladder", "set on = false"
            )
        if self.ladder_trials % 2:
            raise UserError(
                "tbd", "ladder.trials is odd", "make it even, so that half are in each seat"
            )
        if self.finalists_from == "ladder" and not self.ladder.on:
            raise UserError("tbd", 'finalists_from is "ladder"', "write on = true under [ladder]")
        if self.finalists_from == "ladder" and self.entry != "hosted":
            raise UserError(
                "tbd", "connected teams are not on the ladder", 'use finalists_from = "scores"'
            )
        return self

    @model_validator(mode="after")
    def _has_its_code(self) -> Self:
        if self.registration == "code" and not self.registration_code.strip():
            raise UserError(
                "tbd", 'registration is "code"', "give a registration_code for teams to type"
            )
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        game = find_game(self.game)
        heats = 1 if game.seats > 1 else self.finalists - 1
        for table, changes, trials in (
            ("rules", self.rules, self.trials * len(game.conditions)),
            ("rules", self.rules, self.ladder_trials * self.ladder.on),
            ("finals_rules", self.rules | self.finals_rules, self.finals_trials * heats),
        ):
            try:
                steps = game.rules(changes).steps * trials
            except UserError as error:
                raise UserError("tbd", f"under [{table}], {error}") from None
            _check_steps(steps)
        if self.finals_trials % 2 and game.seats > 1:
            raise UserError(
                "tbd", "finals_trials is odd", "make it even, so that half are in each seat"
            )
        if self.entries_close and self.updates_close and self.updates_close < self.entries_close:
            raise UserError("tbd", "updates_close is before entries_close", "make it the later one")
        return self

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def ladder_trials(self) -> int:
        return self.ladder.trials or 2 * max(2, find_game(self.game).standard_trials // 20)

    @cached_property
    def ladder_rules(self) -> LadderRules | None:
        ladder, game = self.ladder, find_game(self.game)
        if not ladder.on:
            return None
        anchor = next(filter(None, [*game.conditions.values(), *game.house_bots]))
        bots = list(dict.fromkeys([anchor, *ladder.bots]))
        freeze, chooses = self.deadline(ladder.freeze), self.finalists_from == "ladder"
        return LadderRules(ladder.matches, bots, ladder.challenges, freeze, chooses)

    @cached_property
    def course(self) -> list[Milestone]:
        """In the order of their dates."""
        milestones = (
            Milestone(
                key=each.name.casefold(),
                name=each.name,
                due=to_timestamp(each.due),
                goals=[goal.goal for goal in each.goals],
                late=LateRules(**dict(self.late)),
                own_rules=each.rules,
                is_secret=each.secret,
            )
            for each in self.milestones
        )
        return sorted(milestones, key=lambda each: each.due)

    @cached_property
    def milestone_settings(self) -> dict[str, RunSettings]:
        """What each would be played under, if it fell due now."""
        game, closing = find_game(self.game), self.run_settings["closing"]
        return {
            each.name.casefold(): closing._replace(
                trials=each.trials or self.trials,
                rules=game.rules(self.rules | each.rules)._asdict(),
            )
            for each in self.milestones
        }

    def deadline(self, moment: datetime | None) -> float | None:
        """The last timestamp that is on time."""
        return to_timestamp(moment) if moment else None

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
            ("ladder", self.ladder_trials, self.rules),
        ]
        cap = self.step_ms, self.reserve_ms, self.network_ms
        return {
            kind: RunSettings(trials, game.rules(changes)._asdict(), *cap)
            for kind, trials, changes in kinds
        }
