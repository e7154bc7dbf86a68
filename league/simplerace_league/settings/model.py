"""Every key of league.toml. A new setting takes one field here."""

from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, model_validator

from simplerace_games import DEFAULT_GAME, find_game
from simplerace_league.course.milestones import Goal, GoalKind, LateRules, Milestone
from simplerace_league.records import LadderRules, RunKind, RunSettings, finals_kind
from simplerace_league.settings.conflicts import conflicts
from simplerace_league.settings.deadlines import find_zone, machine_zone, to_timestamp
from simplerace_league.settings.fields import Deadline, Reading, Section, Table, setting
from simplerace_league.settings.text import FORMAT
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import MAX_STEP_MS, MAX_TRIALS
from simplerace_protocol.text import is_printable
from simplerace_protocol.validation import Integer, mistake_at, together

MAX_POINTS = 1_000_000
MAX_PLACE = 1_000_000
MAX_SECONDS = 7 * 24 * 3600


class Limits(Table):
    memory_mb: Integer = setting(
        "Memory, in MB",
        "The private and shared memory in use, which is checked 20 times a second.",
        Section.LIMITS,
        default=1024,
        ge=64,
        le=1024 * 1024,
    )
    processes: Integer = setting(
        "Processes",
        "The number of processes and threads.",
        Section.LIMITS,
        default=64,
        ge=8,
        le=4096,
    )
    disk_mb: Integer = setting(
        "Disk, in MB",
        "The size of the bot's folder and /tmp.",
        Section.LIMITS,
        default=512,
        ge=1,
        le=1024 * 1024,
    )
    build_seconds: float = setting(
        "Seconds to build",
        "The CPU time for the bot's build command.",
        Section.LIMITS,
        default=120,
        gt=0,
        le=MAX_SECONDS,
    )
    start_seconds: float = setting(
        "Seconds to start",
        "The CPU time from launch until the bot says hello.",
        Section.LIMITS,
        default=30,
        gt=0,
        le=MAX_SECONDS,
    )


class LadderSettings(Table):
    on: bool = setting(
        "Teams race each other all term, and get ratings",
        "The game must have two seats.",
        Section.LADDER,
        default=False,
        example=True,
    )
    trials: Integer | None = setting(
        "Trials in a match",
        "An even number, as half are played in each seat.",
        Section.LADDER,
        default=None,
        ge=1,
        le=MAX_TRIALS,
        usually="a tenth of the game's standard trials",
        example=50,
    )
    matches: Integer = setting(
        "Matches for each version",
        "The least number of matches that each version gets.",
        Section.LADDER,
        default=10,
        ge=1,
        le=1000,
    )
    bots: list[str] = setting(
        "Built-in bots on it",
        "Built-in bots that teams can compare themselves with. They get a rating but no rank.",
        Section.LADDER,
        default=[],
        max_length=50,
    )
    challenges: Integer = setting(
        "Challenges",
        "How many challenges a team may make in 24 hours.",
        Section.LADDER,
        default=5,
        ge=0,
        le=1000,
    )
    freeze: Deadline | None = setting(
        "Freeze",
        "From this time until you publish, teams and the public see no change.",
        Section.LADDER,
        default=None,
        example="2027-03-05",
        see="[the freeze](ladder.md#the-freeze)",
    )


def _whole_percent(percent: float) -> float:
    if 0 < percent < 1:
        raise UserError(
            "bad_value", f"{percent:g} is less than one percent", "write 10 for a tenth"
        )
    return percent


class LateSettings(Table):
    grace_days: Integer = setting(
        "Free late days",
        "The days that each student may be late for free, over the whole course.",
        Section.LATE,
        default=0,
        ge=0,
        le=365,
        example=2,
    )
    penalty_percent: Annotated[float, AfterValidator(_whole_percent)] = setting(
        "Penalty in percent",
        "The share of the earned points that each further day takes away.",
        Section.LATE,
        default=100,
        ge=0,
        le=100,
        example=10,
    )
    max_days: Integer = setting(
        "Most days late",
        "The most days that a version can be late for one milestone, including the free ones.",
        Section.LATE,
        default=7,
        ge=0,
        le=60,
    )


class GoalSettings(Table):
    points: float = setting(
        "Points", "What the goal is worth.", Section.MILESTONES, gt=0, le=MAX_POINTS
    )
    score: float | None = setting(
        "Reaches a score",
        "The version reaches this score. Where lower scores win, it scores at most this.",
        Section.MILESTONES,
        default=None,
    )
    between: list[float] | None = setting(
        "Scores in a range",
        "Of two scores, the first earns nothing and the second all. Points rise evenly between.",
        Section.MILESTONES,
        default=None,
        min_length=2,
        max_length=2,
    )
    above: str | None = setting(
        "Scores better than a bot",
        "The version scores better than this bot does on the same trials.",
        Section.MILESTONES,
        default=None,
        min_length=1,
        max_length=200,
    )
    beats: str | None = setting(
        "Beats a bot in a race",
        "The version has the better total against this bot, with half of the trials in each seat.",
        Section.MILESTONES,
        default=None,
        min_length=1,
        max_length=200,
    )
    finals_place: Integer | None = setting(
        "Reaches a place in the finals",
        "The version has this place in the finals, or a better one.",
        Section.MILESTONES,
        default=None,
        ge=1,
        le=MAX_PLACE,
    )
    ladder_place: Integer | None = setting(
        "Reaches a place on the ladder",
        "The version has this place on the ladder when the league ends, or a better one.",
        Section.MILESTONES,
        default=None,
        ge=1,
        le=MAX_PLACE,
    )

    @property
    def kinds(self) -> list[GoalKind]:
        """What it asks for. A valid goal has one."""
        return [kind for kind in get_args(GoalKind) if kind in self.model_fields_set]

    @property
    def goal(self) -> Goal:
        (kind,) = self.kinds
        value = getattr(self, kind)
        if isinstance(value, str):
            return Goal(kind, self.points, rival=value.strip())
        return Goal(kind, self.points, tuple(value) if isinstance(value, list) else (value,))


def _milestone_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not (0 < len(name) <= 64 and is_printable(name)):
        raise UserError("bad_name", "that is no name", "use 1 to 64 printable characters")
    return name


class MilestoneSettings(Table):
    name: Annotated[str, AfterValidator(_milestone_name)] = setting(
        "Name of the milestone",
        "The title of its column in the gradebook.",
        Section.MILESTONES,
        example="Week 4",
    )
    due: Deadline = setting(
        "Due",
        "Each team's version is marked as it is then.",
        Section.MILESTONES,
        example="2027-02-12 17:00",
        see="[deadlines](league.md#deadlines)",
    )
    goals: list[GoalSettings] = setting(
        "Goals",
        "The mark is the sum of their points. A goal may name a built-in bot or your benchmark.",
        Section.MILESTONES,
        min_length=1,
        max_length=50,
        example=[{"above": "Staff", "points": 5}],
    )
    trials: Integer | None = setting(
        "Trials",
        "The trials in each condition, and in a head-to-head race.",
        Section.MILESTONES,
        default=None,
        ge=1,
        le=MAX_TRIALS,
        usually="the league's",
        example=100,
    )
    rules: dict[str, Any] = setting(
        "Its own rules",
        "Changes to the game, on top of the league's own.",
        Section.MILESTONES,
        default={},
        example={"steps": 500},
        see="[the rules](rules.md#changing-the-rules)",
    )
    secret: bool = setting(
        "Keep these rules secret",
        "Teams learn them only when none can hand in, counting late days and extensions.",
        Section.MILESTONES,
        default=True,
    )


class Settings(Table):
    format: Integer = setting(
        "Format",
        "The version of the file's format.",
        default=FORMAT,
        ge=1,
        le=FORMAT,
        usually="1, but `init` writes 2",
        see="[stored formats](stability.md#stored-formats)",
    )
    name: str = setting(
        "Name",
        "The league's title.",
        Section.LEAGUE,
        default="simplerace league",
        min_length=1,
        max_length=200,
    )
    game: str = setting(
        "Game",
        "Each has its own rules, trials and time limit. It cannot change once there are entries.",
        Section.LEAGUE,
        default=DEFAULT_GAME,
    )
    timezone: Annotated[str, AfterValidator(find_zone)] = setting(
        "Time zone",
        "The zone of deadlines, pages and receipts, such as Europe/Berlin.",
        Section.LEAGUE,
        default_factory=machine_zone,
        usually="the machine's, which `init` writes",
    )
    entries_close: Deadline | None = setting(
        "Last date for new teams",
        "After this time, a team that has handed in nothing can no longer enter.",
        Section.LEAGUE,
        default=None,
        example="2027-03-01 17:00",
        see="[deadlines](league.md#deadlines)",
    )
    updates_close: Deadline | None = setting(
        "Last date for new versions",
        "After this time, the league takes no new versions, and closes.",
        Section.LEAGUE,
        default=None,
        example="2027-03-08",
    )
    entry: Literal["hosted", "connected", "both"] = setting(
        "Entry",
        "Whether teams upload their bots, run them themselves, or may do both.",
        default="hosted",
        choices={"hosted": "Teams upload", "connected": "Teams connect", "both": "Either"},
    )
    builtin_entries: bool = setting(
        "A team may hand in a built-in bot",
        "This also lets a team import one, or hand in weights from our learners.",
        Section.LEAGUE,
        default=False,
        see="[built-in bots](sandbox.md#built-in-bots)",
    )
    sparring: bool = setting(
        "A practice race may name a team's bot as its opponent",
        "Only hosted bots can be named.",
        Section.LEAGUE,
        default=False,
        see="[sparring](league.md#sparring)",
    )
    registration: Literal["closed", "code", "approval", "open"] = setting(
        "Who may make a team",
        "Whether teams can sign up by themselves.",
        Section.SIGN_UP,
        default="closed",
        choices={
            "closed": "Only staff",
            "code": "Anyone with the code",
            "approval": "Anyone, once staff approve",
            "open": "Anyone",
        },
        see="[signing up](web.md#signing-up)",
    )
    registration_code: str = setting(
        "The code",
        "What a team must type, if signing up needs a code.",
        Section.SIGN_UP,
        default="",
        max_length=200,
    )
    max_teams: Integer = setting(
        "Most teams",
        "Signing up stops at this many teams. An organiser can still add more.",
        Section.SIGN_UP,
        default=500,
        ge=1,
        le=20_000,
    )
    max_team_size: Integer = setting(
        "Most students in a team",
        "Students can invite each other into teams of up to this size. With 1, they cannot.",
        Section.INVITATIONS,
        default=1,
        ge=1,
        le=20,
        see="[teams by invitation](teaching.md#teams-by-invitation)",
    )
    teams_close: Deadline | None = setting(
        "Last date for changing teams",
        "After this time, students can no longer invite, join or leave.",
        Section.INVITATIONS,
        default=None,
        example="2027-02-15 17:00",
    )
    trials: Integer = setting(
        "Trials in the closing run",
        "The trials in each qualifying condition.",
        Section.TRIALS,
        default=500,
        ge=1,
        le=MAX_TRIALS,
    )
    provisional_trials: Integer = setting(
        "Trials for a provisional score",
        "The trials in each condition. No more are played than in the closing run.",
        Section.TRIALS,
        default=50,
        ge=1,
        le=MAX_TRIALS,
    )
    step_ms: float = setting(
        "Time for a step, in ms",
        "This is CPU time for a hosted bot, and wall time for a connected one.",
        Section.TRIALS,
        default=1,
        ge=0.01,
        le=MAX_STEP_MS,
        see="[the cap](sandbox.md#the-cap)",
    )
    reserve_ms: float = setting(
        "Reserve for a trial, in ms",
        "Extra time in each trial, for the steps that take too long.",
        Section.TRIALS,
        default=200,
        ge=0,
        le=MAX_STEP_MS,
    )
    finalists: Integer = setting(
        "Finalists",
        "The number of teams in the finals. With 0 there are no finals.",
        Section.TRIALS,
        default=4,
        ge=0,
        le=64,
    )
    finalists_from: Literal["scores", "ladder"] = setting(
        "Finalists come from",
        "Whether the closing scores or the ladder choose the finalists.",
        Section.TRIALS,
        default="scores",
        choices={"scores": "The closing scores", "ladder": "The ladder"},
        see="[the ladder](ladder.md)",
    )
    finals_trials: Integer = setting(
        "Trials in the finals",
        "The trials of each heat, or of each pairing, which needs an even number.",
        Section.TRIALS,
        default=500,
        ge=1,
        le=MAX_TRIALS,
    )
    network_ms: float = setting(
        "Allowance for the network, in ms",
        "The extra time that a connected bot gets for each frame.",
        Section.CONNECTED,
        default=50,
        ge=0,
        le=MAX_STEP_MS,
    )
    closing_seconds: float = setting(
        "Seconds to begin a closing run",
        "After the close, a connected team has this long to begin its run.",
        Section.CONNECTED,
        default=600,
        gt=0,
        le=MAX_SECONDS,
        see="[connected teams](league.md#connected-teams)",
    )
    grace_seconds: float = setting(
        "Seconds for a finalist to connect",
        "A connected finalist has this long to connect, or to reconnect.",
        Section.CONNECTED,
        default=60,
        gt=0,
        le=MAX_SECONDS,
    )
    sandbox: Literal["bubblewrap", "none"] = setting(
        "Sandbox",
        'With "none", uploaded code runs with all your rights.',
        default="bubblewrap",
        choices={"bubblewrap": "Bubblewrap", "none": "None"},
    )
    workers: Integer = setting(
        "Workers",
        "How many jobs are played at once. 0 means one for each core, or each thread of a cluster.",
        default=0,
        ge=0,
        le=4096,
    )
    python: str | None = setting(
        "Python",
        "The interpreter that runs hosted bots. Install in it what students may import.",
        default=None,
        usually="the league's own",
        example="/path/to/python",
    )
    toolchains: list[Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]] = setting(
        "Toolchains",
        "Folders of compilers outside /usr that hosted bots may use.",
        default=[],
        max_length=20,
        example=["/usr/local/go"],
        see="[languages](sandbox.md#languages)",
    )
    show_game_source: bool = setting(
        "Show the game's source",
        "Whether anyone may have all of a plug-in game, as the editor needs. If not, hosted bots "
        "get only its types.",
        default=False,
        example=True,
        see="[plug-in games](games.md#in-a-course)",
    )
    cluster: str | None = setting(
        "Cluster",
        "The address of a Dask scheduler that plays the jobs.",
        default=None,
        pattern="^(tcp|tls)://",
        example="tcp://scheduler:8786",
        see="[a cluster](hosting.md#a-cluster)",
    )
    limits: Limits = setting(
        "Limits",
        "The limits for each hosted bot.",
        Section.LIMITS,
        default_factory=Limits,
        see="[limits](sandbox.md#limits)",
    )
    ladder: LadderSettings = setting(
        "Ladder",
        "Races between the teams during the term.",
        Section.LADDER,
        default_factory=LadderSettings,
        see="[the ladder](ladder.md)",
    )
    late: LateSettings = setting(
        "Late versions",
        "What a version earns if it comes after a milestone is due.",
        Section.LATE,
        default_factory=LateSettings,
        see="[late days](teaching.md#late-days)",
    )
    milestones: list[MilestoneSettings] = setting(
        "Milestones",
        "On each of these dates, every team's version is marked against the goals.",
        Section.MILESTONES,
        default=[],
        max_length=50,
        see="[milestones](teaching.md#milestones)",
    )
    rules: dict[str, Any] = setting(
        "Rules",
        "Changes to the game.",
        Section.RULES,
        default={},
        see="[the rules](rules.md#changing-the-rules)",
    )
    finals_rules: dict[str, Any] = setting(
        "Rules of the finals",
        "Further changes for the finals, with the same keys.",
        Section.FINALS_RULES,
        default={},
    )

    @model_validator(mode="before")
    @classmethod
    def _with_the_games_defaults(cls, keys: Any) -> Any:
        if not isinstance(keys, dict) or not isinstance(keys.get("game") or "", str):
            return keys
        try:
            usual = defaults_of_game(keys.get("game") or DEFAULT_GAME)
        except UserError as error:
            raise mistake_at("game", error) from None
        return keys | {key: value for key, value in usual.items() if keys.get(key) is None}

    @classmethod
    def parse(cls, data: Any, context: object = None) -> Self:
        """Validate each key, and the keys against each other. A refusal has every mistake."""
        zone = ZoneInfo("UTC")
        with suppress(UserError):  # the field reports a wrong zone
            zone = ZoneInfo(find_zone(str(data.get("timezone") or machine_zone())))
        try:
            settings, mistakes = super().parse(data, Reading(zone)), []
        except UserError as error:
            if "game" in error.fields:  # nearly everything else depends on it
                raise
            settings, mistakes = super().parse(data, Reading(zone, is_lenient=True)), [error]
        if mistakes := [*mistakes, *conflicts(settings)]:
            raise together(mistakes)
        return settings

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
        """The milestones, in the order of their dates."""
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
        """What each milestone would be played under, if it fell due now."""
        game, closing = find_game(self.game), self.run_settings["closing"]
        return {
            each.name.casefold(): closing._replace(
                trials=each.trials or self.trials,
                rules=game.rules(self.rules | each.rules)._asdict(),
            )
            for each in self.milestones
        }

    def deadline(self, moment: datetime | None) -> float | None:
        """Find the last timestamp that is on time."""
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
        return {
            kind: RunSettings(
                trials,
                game.rules(changes)._asdict(),
                self.step_ms,
                self.reserve_ms,
                self.network_ms,
            )
            for kind, trials, changes in kinds
        }


def defaults_of_game(name: str) -> dict[str, float]:
    """Give the defaults that differ between games."""
    game = find_game(name)
    return {
        "trials": game.standard_trials,
        "provisional_trials": max(2, game.standard_trials // 10),
        "finals_trials": game.standard_trials,
        "step_ms": game.cap_ms,
    }
