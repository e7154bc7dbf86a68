"""What a league keeps about its teams, their entries and their runs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cached_property
from math import inf
from typing import Any, Literal, NamedTuple

from simplerace_games.game import Game
from simplerace_league.course.milestones import LateRules, Mark, Milestone
from simplerace_protocol.errors import UserError
from simplerace_server.play.blocks import pairing_blocks, score_blocks
from simplerace_server.play.match import Block

RunKind = Literal[
    "provisional",
    "closing",
    "pairing",
    "heats",
    "ladder",
    "challenge",
    "milestone",
    "head_to_head",
    "answers",  # to the recording by which copies are found
]
EntryKind = Literal["code", "builtin", "connected"]
# An organiser makes a choice of a version, and a team a pick.
DecisionKind = Literal["extension", "choice", "pick", "late", "override", "acceptance"]
STARTER = "starter"  # among the built-in bots that the league plays for its own purposes
QUALIFYING = ("provisional", "closing", "milestone")
FINALS = ("pairing", "heats")
MATCHES = ("ladder", "challenge")
ANSWERS_CAP_FACTOR = 3
RECENT_RUNS = 20  # of each kind: a team's list has them, and its matches among them are not pruned
SAME_AS = " #"  # in the content of erased versions that had the same files, before the first's id


class NoteLimits(NamedTuple):
    trials: int  # the first of each condition or seating
    team_bytes: int  # a team's newest notes are kept, up to this size


# The runs that a team may study. Their seeds are drawn for them alone, after the bot is handed in.
OPEN_RUNS: Mapping[RunKind, NoteLimits] = {
    "provisional": NoteLimits(5, 1024**2),
    "ladder": NoteLimits(20, 5 * 1024**2),
    "challenge": NoteLimits(20, 2 * 1024**2),
}


class Entry(NamedTuple):
    """One version of a team's bot."""

    id: int
    team: int
    version: int
    received: float
    kind: EntryKind
    content: str  # the hash of its files, or the bot's name
    size: int
    started: bool | None
    problem: str | None
    receipt_team: str | None = None  # these two are set if the receipt may say otherwise
    receipt_version: int | None = None
    marks_only: bool = False  # it came too late for the competition, but not for a milestone
    erased: bool = False  # its code is gone, so it forfeits what it has still to play
    any_bot: bool = False  # it may be a built-in bot, or use one
    drives_like: str | None = None  # a trained built-in bot, or empty; None until that is known
    label: str = ""  # the team's own note, such as a commit

    @property
    def failed(self) -> bool:
        """It was tried, and never got as far as answering a frame."""
        return self.started is not None and not self.started


class RunSettings(NamedTuple):
    """What a run is played under. Later edits of league.toml do not change it."""

    trials: int  # for each condition, or of a pairing, or of all heats
    rules: dict[str, Any]
    step_ms: float
    reserve_ms: float
    network_ms: float

    def are_standard(self, game: Game) -> bool:
        return self.trials == game.standard_trials and self.rules == game.rules({})._asdict()

    def size(self, game: Game, kind: RunKind) -> int:
        """The number of trials in the whole run."""
        return self.trials * (len(game.conditions) if kind in QUALIFYING else 1)


class Run(NamedTuple):
    """The trials of a score, of a match of two, or of a team's heats."""

    id: int
    kind: RunKind
    entries: tuple[Entry, ...]  # its sides
    seed: int
    settings: RunSettings
    attempts: int  # how often connected bots began to play it
    voided: str | None  # why it no longer counts
    size: int
    stored: tuple[range, ...]  # the trials of each job that is stored
    created: float = 0
    updated: float = 0  # when its latest job was stored
    pruned: bool = False  # its replays were deleted, and the logs of jobs that did not fail
    milestone: str = ""  # its key; a head-to-head run without one is for a forecast
    voided_at: float | None = None
    summary: str | None = None  # once it is finished; the reader decodes it
    bytes: int = 0  # of its replays and logs, before any pruning

    @property
    def left(self) -> int:
        return self.size - sum(map(len, self.stored))

    def was_void_at(self, moment: float) -> bool:
        """Older releases stored no time, so their runs were void all along."""
        return self.voided is not None and (self.voided_at or 0) <= moment

    @property
    def is_final(self) -> bool:
        return self.kind in FINALS

    @property
    def is_for_marks(self) -> bool:
        return bool(self.milestone) or self.kind == "answers"

    @property
    def is_connected(self) -> bool:
        return any(entry.kind == "connected" and not entry.erased for entry in self.entries)


class WantedRun(NamedTuple):
    kind: RunKind
    entries: tuple[Entry, ...]
    run: Run | None  # None until it is created
    milestone: str = ""

    @property
    def is_finished(self) -> bool:
        return self.run is not None and not self.run.left


class Decision(NamedTuple):
    id: int
    kind: DecisionKind
    milestone: str  # its key; empty for the competition
    value: float | None  # a time, an entry's id or points; None undoes the decision before it
    time: float
    reason: str


def latest_decision(
    decisions: Sequence[Decision], kind: DecisionKind, milestone: str, until: float = inf
) -> Decision | None:
    """The last one of its kind, also if it only undoes another."""
    for each in reversed(decisions):
        if each.kind == kind and each.milestone == milestone and each.time <= until:
            return each
    return None


class Membership(NamedTuple):
    team: int
    until: float = inf


@dataclass(frozen=True)
class Member:
    """Someone who gets marks: a student, or a team that has never had one."""

    person: int | None
    memberships: tuple[Membership, ...]  # earliest first; the first reaches back to the start
    decisions: tuple[Decision, ...] = ()  # for this student alone
    released: Mapping[str, Mark | None] = field(default_factory=dict)  # by milestone

    def team_at(self, moment: float) -> int:
        return next(each.team for each in self.memberships if each.until > moment)


@dataclass(frozen=True)
class Team:
    id: int
    name: str
    alias: str  # the public name
    has_token: bool = False
    disqualified: str | None = None  # the reason
    versions: tuple[Entry, ...] = ()
    runs: tuple[Run, ...] = ()  # in which it is the first side, without pruned ladder matches
    is_builtin: bool = False  # a built-in bot that is on the ladder, or that a goal names
    is_benchmark: bool = False  # a staff solution, which has no rank and no marks
    decisions: tuple[Decision, ...] = ()
    awaits_approval: bool = False  # it signed up, and is not public yet
    is_removed: bool = False  # or merged into another; its former students still have its marks
    is_earlier: bool = False  # of an earlier league, and here only for the search for copies
    members: tuple[Member, ...] = ()
    merged_at: Mapping[int, float] = field(default_factory=dict)  # by entry, if a merge brought it

    @property
    def is_merged(self) -> bool:
        """Whether another team holds its versions now."""
        return any(entry.team != self.id for entry in self.versions)

    @property
    def extension(self) -> float | None:
        """Its own deadline for the competition."""
        found = self.decision("extension", "")
        return found.value if found else None

    @property
    def chosen(self) -> float | None:
        """The id of the entry that the organiser chose."""
        found = self.decision("choice", "")
        return found.value if found else None

    def version(self, number: int) -> Entry:
        """The versions of a merged team have the numbers that they got in the merge."""
        if found := next((each for each in self.versions if each.version == number), None):
            return found
        remedy = f"it has handed in {len(self.versions)}"
        if self.is_merged:
            numbers = ", ".join(str(each.version) for each in self.versions)
            remedy = f"since the merge, its numbers are {numbers}"
        raise UserError(
            "no_such_version", f"{self.name} has no version {number}", remedy, field="version"
        )

    def counting_version(self, until: float | None = None) -> Entry | None:
        """The organiser's choice, or the team's own pick, or the latest that did not fail."""
        if until is None or not self.versions or self._last_change <= until:
            return self._counting
        versions = [each for each in self.competing if each.received <= until]
        return _pick(versions, self.chosen or self._own_pick(versions, until))

    @property
    def picked(self) -> Entry | None:
        """The version that counts, if that is because the team picked it."""
        return self._counting if not self.chosen and self._own_pick(self.competing) else None

    @property
    def failed_pick(self) -> Entry | None:
        """The version that would count as the team's pick, if it had started."""
        pick = self.decision("pick", "")
        if pick is None or self.chosen:
            return None
        entry = self.entry(pick.value)
        is_replaced = any(each.received > pick.time and not each.failed for each in self.competing)
        return entry if entry and entry.failed and not is_replaced else None

    def _own_pick(self, versions: list[Entry], until: float = inf) -> float | None:
        """It holds until a later upload starts, as if that version had been handed in again."""
        pick = self.decision("pick", "", until)
        if pick is None:
            return None
        working = [each for each in versions if not each.failed]
        is_replaced = any(each.received > pick.time for each in working)
        return None if is_replaced or all(each.id != pick.value for each in working) else pick.value

    def version_at(self, moment: float) -> Entry | None:
        """The hosted version that counted at that moment."""
        hosted = [
            each
            for each in self.versions
            if each.kind != "connected"
            if max(each.received, self.merged_at.get(each.id, 0)) <= moment
        ]
        choice = self.decision("choice", "", until=moment)
        return _pick(hosted, choice.value if choice else self._own_pick(hosted, moment))

    def entry(self, entry_id: object) -> Entry | None:
        return next((each for each in self.versions if each.id == entry_id), None)

    def decision(self, kind: DecisionKind, milestone: str, until: float = inf) -> Decision | None:
        """The one of its kind that is in force."""
        found = latest_decision(self.decisions, kind, milestone, until)
        return found if found and found.value is not None else None

    def deadline_for(self, milestone: Milestone) -> float:
        extension = self.decision("extension", milestone.key)
        return max(milestone.due, extension.value or 0) if extension else milestone.due

    def run_of(self, kind: RunKind, *entries: Entry, milestone: str = "") -> Run | None:
        return self._runs_not_voided.get((kind, milestone, *(entry.id for entry in entries)))

    @cached_property
    def related(self) -> list[int]:
        """The other teams on which its members' marks depend."""
        teams = {each.team for member in self.members for each in member.memberships}
        return sorted(teams - {self.id})

    @cached_property
    def drives_like_a_bot(self) -> bool:
        """Whether any of its versions drives like a trained built-in bot."""
        return any(each.drives_like for each in self.versions)

    @cached_property
    def competing(self) -> list[Entry]:
        return [each for each in self.versions if not each.marks_only]

    @cached_property
    def ladder_matches(self) -> dict[int, list[Run]]:
        """Those in which it is the first side, by the id of its entry."""
        found: dict[int, list[Run]] = {}
        for run in self.runs:
            if run.kind == "ladder" and run.voided is None:
                found.setdefault(run.entries[0].id, []).append(run)
        return found

    @cached_property
    def open_challenges(self) -> list[Run]:
        return [
            run for run in self.runs if run.kind == "challenge" and run.voided is None and run.left
        ]

    @cached_property
    def _counting(self) -> Entry | None:
        return _pick(self.competing, self.chosen or self._own_pick(self.competing))

    @cached_property
    def _last_change(self) -> float:
        return max([each.received for each in self.versions] + [d.time for d in self.decisions])

    @cached_property
    def _runs_not_voided(self) -> dict[tuple[object, ...], Run]:
        runs = (run for run in self.runs if run.voided is None)
        return {(run.kind, run.milestone, *(each.id for each in run.entries)): run for run in runs}


def _pick(versions: list[Entry], chosen_id: object) -> Entry | None:
    chosen = [each for each in versions if each.id == chosen_id]
    working = [each for each in versions if not each.failed]
    return (chosen or working or versions)[-1] if versions else None


Teams = Mapping[int, Team]  # by id


class LadderRules(NamedTuple):
    matches: int  # for each version
    bots: Sequence[str]  # built-in ones; the first is the anchor, which fixes the scale
    challenges: int = 0  # for a team in 24 hours
    freeze: float | None = None
    chooses_finalists: bool = False


@dataclass(frozen=True)
class Status:
    """All that holds for the whole league at one moment."""

    name: str
    game: Game
    seed: int
    finalists: int
    run_settings: Mapping[RunKind, RunSettings]  # from league.toml, or as the close fixed them
    closed: float | None = None
    published: float | None = None
    entry: str = "hosted"
    entries_close: float | None = None
    updates_close: float | None = None
    zone: tzinfo = UTC  # in which times are shown
    ladder: LadderRules | None = None
    milestones: Sequence[Milestone] = ()  # in the order of their dates
    milestone_settings: Mapping[str, RunSettings] = field(default_factory=dict)  # fixed once due
    staff_seed: int = 0  # for the runs that are only for staff, and give no mark
    milestone_seeds: Mapping[str, int] = field(default_factory=dict)
    released: Mapping[str, Milestone] = field(default_factory=dict)  # as they were at the release
    late: LateRules = field(default_factory=LateRules)
    builtin_bots: Collection[str] = ()  # those that league.toml may name
    trained_bots: Sequence[str] = ()  # the built-in ones that have weights, and can play here

    @property
    def marked_milestones(self) -> list[Milestone]:
        """Those that have a column of marks. A released one stays, whatever league.toml says."""
        found = {each.key: each for each in self.milestones} | dict(self.released)
        return sorted(found.values(), key=lambda each: each.due)

    @property
    def has_goals_for_places(self) -> bool:
        milestones = (*self.milestones, *self.released.values())
        return any(goal.is_place for each in milestones for goal in each.goals)

    @property
    def why_no_ladder(self) -> str:
        if self.game.seats < 2:
            return f"{self.game.name} has only one seat, so it has no ladder"
        return "this league has no ladder"

    @property
    def phase(self) -> Literal["open", "closed", "published"]:
        return "published" if self.published else "closed" if self.closed else "open"

    def is_open_at(self, moment: float) -> bool:
        return all(moment <= end for end in (self.updates_close, self.closed) if end)

    def milestone_named(self, name: str) -> Milestone:
        for each in (*self.milestones, *self.released.values()):
            if each.name.casefold() == " ".join(name.split()).casefold():
                return each
        known = ", ".join(each.name for each in self.milestones)
        remedy = f"choose from {known}" if known else "add one in the settings"
        raise UserError(
            "no_such_milestone", f"there is no milestone {name!r:.80}", remedy, field="milestone"
        )

    def run_of(self, team: Team, kind: RunKind, *entries: Entry, milestone: str = "") -> Run | None:
        """The run that counts. Outside the close, a run stops counting when its settings change."""
        run = team.run_of(kind, *entries, milestone=milestone)
        is_fixed = kind == "closing" or kind in FINALS
        return run if run and (is_fixed or self.has_current_settings(run)) else None

    def settings_of(self, kind: RunKind, milestone: str = "") -> RunSettings:
        if kind == "head_to_head":  # half of its trials are in each seat
            settings = self.settings_of("milestone" if milestone else "provisional", milestone)
            return settings._replace(trials=settings.trials + settings.trials % 2)
        if kind == "answers":  # a late step is an answer lost, so the cap is wider
            usual = self.run_settings["provisional"]
            step_ms = ANSWERS_CAP_FACTOR * max(usual.step_ms, self.game.cap_ms)
            return usual._replace(trials=1, step_ms=step_ms, reserve_ms=max(usual.reserve_ms, 1000))
        return self.milestone_settings[milestone] if milestone else self.run_settings[kind]

    def has_current_settings(self, run: Run) -> bool:
        current = self.settings_of(run.kind, run.milestone)
        if run.settings == current or run.is_connected:
            return run.settings == current
        return run.settings == current._replace(network_ms=run.settings.network_ms)

    def finished_run(self, team: Team, kind: RunKind, *entries: Entry) -> Run | None:
        run = self.run_of(team, kind, *entries)
        return run if run and not run.left else None


class FlaggedPair(NamedTuple):
    """A marked version that drives like another, or like a built-in bot."""

    entry: int
    other: int
    similarity: float


class TrialScore(NamedTuple):
    trial: int
    score: float
    late_steps: int
    verdict: str


class TrialNotes(NamedTuple):
    trial: int
    data: bytes  # compressed


class SideResult(NamedTuple):
    """What one entry did in one job."""

    trials: list[TrialScore]
    started: bool = True
    ms_a_step: float | None = None
    problem: str | None = None
    build_log: str = ""
    run_log: str = ""
    notes: Sequence[TrialNotes] = ()


class JobResult(NamedTuple):
    sides: list[SideResult]
    replay: bytes | None
    answers: Sequence[bytes] = ()  # to a recording


def side_name(side: int) -> str:
    """Stored replays hold no team's name, since an alias can change."""
    return f"side {side}"


class RunPlan(NamedTuple):
    blocks: list[Block]
    house_bots: list[str]  # the players after the teams


def plan_of(game: Game, kind: RunKind, trials: int) -> RunPlan:
    """Say how a run's trials are cut into blocks, and which house bots play in them."""
    if kind in ("heats", "answers"):
        return RunPlan([Block(range(trials), (0,))], [])
    if kind in QUALIFYING:
        return RunPlan(*score_blocks(game, trials))
    return RunPlan(pairing_blocks(trials, ["", ""]), [])


def finals_kind(game: Game) -> RunKind:
    """Finalists who cannot meet each play every heat alone, on the same trials."""
    return "pairing" if game.seats > 1 else "heats"
