"""Marks for staff, and a team's own view of the course."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, NamedTuple

from simplerace_league.access import query, sees_final_results, shown_rules
from simplerace_league.contest import entries
from simplerace_league.course.marking import GoalResult, Mark, Marking
from simplerace_league.course.milestones import PLACES, Milestone, days_text
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.people.students import Student
from simplerace_league.records import Decision, Status, Team
from simplerace_league.spreadsheet import as_text
from simplerace_league.store.folder import League
from simplerace_league.times import iso_time, show_time


class GoalReport(NamedTuple):
    goal: str
    max_points: float
    points: float | None = None  # None while it is undecided
    result: str = ""
    is_close: bool = False


@dataclass
class MarkReport:
    """One mark, with all that led to it."""

    milestone: str
    team: str
    points: float | None  # None until it is due and played
    max_points: float
    deadline: float
    extension_reason: str | None
    is_due: bool
    may_rise: bool
    goals: list[GoalReport]
    version: int | None = None
    receipt: str | None = None
    score: float | None = None
    ci95: float | None = None
    verdict: str | None = None
    run: int | None = None
    days_late: int = 0
    grace_days: int = 0
    penalty_percent: float = 0
    earned: float | None = None  # before any override
    override_reason: str | None = None

    @property
    def is_waiting(self) -> bool:
        return self.is_due and self.points is None

    @property
    def remarks(self) -> str:
        """A letter or sign for each thing that staff may want to look at."""
        signs = {
            "L": self.days_late,
            "+": self.may_rise and not self.is_waiting,
            "*": self.override_reason is not None,
            "≈": any(goal.is_close for goal in self.goals),
        }
        return "".join(f"{sign} " for sign, applies in signs.items() if applies)

    def as_json(self, zone: tzinfo | None) -> dict[str, Any]:
        goals = [goal._asdict() for goal in self.goals]
        return vars(self) | {"deadline": iso_time(self.deadline, zone), "goals": goals}

    def sentences(self, zone: tzinfo | None) -> list[str]:
        """All but the goals."""
        lines = []
        if self.extension_reason is not None:
            until = show_time(self.deadline, zone)
            lines.append(f"The team has an extension until {until}: {self.extension_reason}")
        if not self.is_due:
            lines.append(f"It is marked after {show_time(self.deadline, zone)}.")
        elif self.is_waiting and self.version is None:
            lines.append("It has not been played yet.")
        elif self.version is None:
            lines.append("No version that earns points was handed in for it.")
        else:
            lines += [
                f"Version {self.version} of {self.team} counts for this milestone.",
                self.receipt or "",
            ]
            if self.is_waiting:
                lines.append("The mark is not decided yet.")
        if self.score is not None:
            width = "" if self.ci95 is None else f" ± {self.ci95:.2f}"
            lines.append(f"It scored {self.score:.2f}{width}.")
        if self.verdict not in (None, "ok"):
            lines.append(f"Some or all of its trials failed, with the verdict {self.verdict}.")
        if self.days_late:
            lines.append(
                f"It was {days_text(self.days_late)} late, used {days_text(self.grace_days)} of "
                f"grace, and lost {self.penalty_percent:g}% of its points."
            )
        if self.override_reason is not None:
            earned = "" if self.earned is None else f", in place of {self.earned:g}"
            lines.append(f"Staff set this mark{earned}: {self.override_reason}")
        elif self.may_rise and not self.is_waiting:
            lines.append("A late version may still raise this mark.")
        return lines


@dataclass
class StudentMarks:
    student_id: str
    name: str
    email: str
    team: str
    points: dict[str, float | None]  # by milestone
    total: float
    explanations: list[MarkReport]


class MilestoneSummary(NamedTuple):
    name: str
    due: float
    max_points: float
    seed: str | None  # once it is due
    released: bool


class Marks(NamedTuple):
    milestones: list[MilestoneSummary]
    students: list[StudentMarks]  # and teams that have none
    warnings: list[str]
    zone: tzinfo | None

    def as_json(self) -> dict[str, Any]:
        return {
            "milestones": [
                each._asdict() | {"due": iso_time(each.due, self.zone)} for each in self.milestones
            ],
            "marks": [
                vars(each)
                | {"explanations": [mark.as_json(self.zone) for mark in each.explanations]}
                for each in self.students
            ],
            "warnings": self.warnings,
        }

    def as_table(self) -> tuple[list[str], list[list[object]]]:
        names = [str(as_text(each.name)) for each in self.milestones]
        rows: list[list[object]] = [
            [each.student_id, each.name, each.email, each.team, *each.points.values(), each.total]
            for each in self.students
        ]
        return ["student_id", "name", "email", "team", *names, "total"], rows


class MilestoneView(NamedTuple):
    name: str
    due: float
    deadline: float  # the reader's own
    max_points: float
    trials: int  # for each condition
    rules: dict[str, Any] | None  # its own; None while they are secret
    goals: list[GoalReport]  # with a forecast, while a version may still count
    forecast_version: int | None = None
    is_due: bool = False
    mark: MarkReport | None = None  # once it is released


class CourseView(NamedTuple):
    milestones: list[MilestoneView]
    late_rules: str
    grace_days: int
    grace_days_used: int
    zone: tzinfo | None

    def as_json(self) -> dict[str, Any]:
        milestones = [
            each._asdict()
            | {
                "due": iso_time(each.due, self.zone),
                "deadline": iso_time(each.deadline, self.zone),
                "goals": [goal._asdict() for goal in each.goals],
                "mark": each.mark and each.mark.as_json(self.zone),
            }
            for each in self.milestones
        ]
        keys = ("late_rules", "grace_days", "grace_days_used")
        return {"milestones": milestones} | {key: getattr(self, key) for key in keys}


@query(*STAFF)
def marks(league: League, caller: Caller, who: str | None = None) -> Marks:
    """Of every student, of one, or of those who are now in one team."""
    only = None if who is None else league.team_or_student(who)
    marking = Marking(league.tables(), league.now())
    status, teams = marking.tables.status, marking.tables.teams
    of_team: dict[int, list[Mark]] = {}
    left, overrides = league.read.memberships(), league.read.student_overrides()

    def report(student: Student, at: int) -> MarkReport:
        milestone = status.milestones[at]
        earlier = (team for team, until in left[student.number] if until > milestone.due)
        team = teams[next((each for each in earlier if each in teams), student.team)]
        if team.id not in of_team:
            of_team[team.id] = marking.marks(team)
        override = overrides.get((student.number, milestone.key))
        return _report(league, status, team, of_team[team.id][at], override)

    members = defaultdict(list)
    for student in league.read.students():
        members[student.team].append(student)
    were_left = {team for each in left.values() for team, _ in each}
    rows = []
    for team in teams.values():
        if team.awaits_approval:
            continue
        is_listed = not team.is_benchmark and team.id not in were_left
        nobody = [Student(None, team.id, "", "", "")] * is_listed
        for student in members.get(team.id, nobody if team.versions or not members else []):
            if only in (None, student) or (isinstance(only, Team) and only.id == team.id):
                reports = [report(student, at) for at in range(len(status.milestones))]
                points = {each.milestone: each.points for each in reports}
                total = round(sum(each or 0 for each in points.values()), 2)
                rows.append(StudentMarks(*student[2:], team.name, points, total, reports))
    summaries = [
        MilestoneSummary(
            each.name,
            each.due,
            each.max_points,
            hex(each.seed) if each.seed else None,
            each.released,
        )
        for each in status.milestones
    ]
    return Marks(summaries, rows, _warnings(league, marking), status.zone)


@query(*STAFF)
def course_warnings(league: League, caller: Caller) -> list[str]:
    return _warnings(league, Marking(league.tables(), league.now()))


@query()
def course(league: League, caller: Caller) -> CourseView:
    """The milestones. A team also gets its own deadlines, forecasts and released marks."""
    status, now = league.status(), league.now()
    views = [_view(status, each, each.due, now) for each in status.milestones]
    used = 0
    if caller.team and views:
        marking, team = Marking(league.tables(), now), league.team_with_id(caller.team)
        own = marking.marks(team)
        views = [_own_view(league, caller, marking, team, mark) for mark in own]
        used = sum(mark.counting.grace_days for mark in own if mark.counting)
    late = status.late
    return CourseView(views, late.describe(), late.grace_days, used, status.zone)


def _view(status: Status, milestone: Milestone, deadline: float, now: float) -> MilestoneView:
    is_hidden = milestone.is_secret and milestone.own_rules and now <= deadline
    return MilestoneView(
        name=milestone.name,
        due=milestone.due,
        deadline=deadline,
        max_points=milestone.max_points,
        trials=status.settings_of("milestone", milestone.key).trials,
        rules=None if is_hidden else shown_rules(milestone.own_rules),
        goals=[_goal_report(status, GoalResult(goal)) for goal in milestone.goals],
        is_due=deadline < now,
    )


def _own_view(
    league: League, caller: Caller, marking: Marking, team: Team, mark: Mark
) -> MilestoneView:
    status, milestone = marking.tables.status, mark.milestone
    view = _view(status, milestone, mark.deadline, marking.now)
    # Whether a mark may rise would tell something of it before it is released.
    if marking.now <= status.last_moment_for(team, milestone) and (
        forecast := marking.forecast(team, milestone)
    ):
        goals = [_forecast_report(status, each) for each in forecast.goals]
        view = view._replace(goals=goals, forecast_version=forecast.entry.version)
    tells_a_place = any(goal.kind in PLACES for goal in milestone.goals)
    if milestone.released and (sees_final_results(caller, status) or not tells_a_place):
        view = view._replace(mark=_report(league, status, team, mark))
    return view


def _report(
    league: League, status: Status, team: Team, mark: Mark, override: Decision | None = None
) -> MarkReport:
    override, marked = override or mark.override, mark.counting
    points = 0 if mark.is_due else None
    results = {each.goal: each for each in marked.goals} if marked else {}
    report = MarkReport(
        milestone=mark.milestone.name,
        team=team.name,
        points=override.value if override else mark.earned,
        max_points=mark.milestone.max_points,
        deadline=mark.deadline,
        extension_reason=mark.extension.reason if mark.extension else None,
        is_due=mark.deadline < league.now(),
        may_rise=mark.may_rise and not override,
        goals=[
            _goal_report(status, results.get(goal, GoalResult(goal, points)))
            for goal in mark.milestone.goals
        ],
        earned=mark.earned,
        override_reason=override.reason if override else None,
    )
    if marked:
        report.version = marked.entry.version
        report.receipt = entries.receipt(team, marked.entry, status.zone)
        report.days_late, report.grace_days = marked.days_late, marked.grace_days
        report.penalty_percent = marked.penalty_percent
        report.verdict = "start_failed" if marked.entry.failed else None
        if marked.score and (run := marked.runs[0].run):
            report.score, report.ci95 = marked.score
            report.run, report.verdict = run.id, league.read.score(run).verdict
    return report


def _goal_report(status: Status, result: GoalResult) -> GoalReport:
    goal, text = result.goal, ""
    if result.got is not None:
        text = f"place {result.got:g}" if goal.kind in PLACES else f"{result.got:.2f}"
        text += "" if result.needed is None else f" against {result.needed:.2f}"
    points = None if result.points is None else round(result.points, 2)
    described = goal.describe(higher_wins=status.game.higher_wins)
    return GoalReport(described, goal.points, points, text, result.is_close)


def _forecast_report(status: Status, result: GoalResult) -> GoalReport:
    """Each provisional run has a seed of its own, while a milestone's runs share one."""
    report = _goal_report(status, result)
    if result.goal.kind == "above" and report.result:
        return report._replace(result=f"{report.result}, each on different trials")
    return report


def _warnings(league: League, marking: Marking) -> list[str]:
    status = marking.tables.status
    warnings = [
        f"A goal names {name}, which is neither a built-in bot nor a benchmark, so its marks "
        "cannot be decided. "
        "Correct the name in league.toml, or add the bot with `league add --benchmark`."
        for name in marking.unknown_rivals()
    ]
    keys = {each.key for each in status.milestones}
    warnings += [
        f"The milestone {stored['name']} was played, but league.toml no longer has it. "
        "Its results and decisions come back if you restore that name."
        for key, stored in league.played_milestones().items()
        if key not in keys
    ]
    warnings += [
        f"{each.name} was played with other rules, trials or cap than league.toml has now. "
        "To play it again with the new settings, use `league rejudge --milestone`."
        for each in status.milestones
        if status.milestone_settings[each.key] != league.settings.milestone_settings[each.key]
    ]
    return warnings + [
        f"{team.name} is disqualified, which does not change its marks. `league override` does."
        for team in marking.tables.teams.values()
        if team.disqualified is not None and status.milestones
    ]
