"""What the league does by itself. Runs and their results are their own history."""

import secrets

import msgpack

from simplerace_league.contest import schedule
from simplerace_league.contest.phases import close
from simplerace_league.contest.ranking import ABSENT
from simplerace_league.course.marking import Marking
from simplerace_league.course.milestones import Milestone
from simplerace_league.course.releases import settle
from simplerace_league.ladder import freezing
from simplerace_league.operations import command, record
from simplerace_league.people.callers import Caller
from simplerace_league.people.mentions import ERASED
from simplerace_league.play.due import left_to_do
from simplerace_league.records import JobResult, Run, SideResult, TrialScore
from simplerace_league.store import erasing, locks
from simplerace_league.store.folder import League


@command("league")
def advance(league: League, caller: Caller) -> None:
    """Close the league and its milestones when it is time, and create the runs that it wants."""
    status, now = league.status(), league.now()
    freezing.note_settings(league, status)
    is_time = not status.closed and not status.is_open_at(now)
    if is_time and not locks.is_taken(league.folder, "uploads"):
        close(league, caller)
    for milestone in status.milestones:
        if milestone.seed is None and milestone.due < now:
            _start_milestone(league, caller, milestone)
    for milestone in league.renamed_or_moved(status):
        league.update_milestone(milestone)
    for bot in left_to_do(league, league.marking()).builtin_bots:
        league.write.add_builtin_team(bot, now)
    tables = league.tables()
    for kind, entries, run, key in left_to_do(league, Marking(tables, now)).runs:
        if run:
            continue
        owner = tables.team(entries[0].team)
        if outdated := owner.run_of(kind, *entries, milestone=key):
            league.write.void_runs([outdated], "the rules, trials or cap were changed", now)
        seed = schedule.common_seed(tables.status, kind, entries, key)
        seed = secrets.randbits(128) if seed is None else seed
        league.write.add_run(kind, entries, seed, tables.status.settings_of(kind, key), now, key)
    if status.released:
        settle(league)


def _start_milestone(league: League, caller: Caller, milestone: Milestone) -> None:
    """Its seed does not follow from the closing seed, which may be public while versions come."""
    earlier = league.stored_milestones().get(milestone.key, {})
    settings = league.settings.milestone_settings[milestone.name.casefold()]
    seed = earlier.get("seed", hex(secrets.randbits(128)))
    league.update_milestone(
        milestone, {"seed": seed, "settings": settings._asdict(), "time": league.now()}
    )
    record(league, caller, "fell_due", milestone=milestone.name)


@command("league")
def store_job(league: League, caller: Caller, run: Run, result: JobResult) -> None:
    if run.kind == "answers":
        result = _as_one_trial(result)
    if result.sides[0].trials:
        sides = [
            _as_erased(side) if erasing.is_erased(league.db, entry.id) else side
            for entry, side in zip(run.entries, result.sides, strict=True)
        ]
        league.write.add_job(run, result._replace(sides=sides), league.now())


def _as_one_trial(result: JobResult) -> JobResult:
    """The answers to a recording are stored where a replay would be."""
    (side,) = result.sides
    verdict = next((each.verdict for each in side.trials if each.verdict != "ok"), "ok")
    trial = TrialScore(0, 0, sum(each.late_steps for each in side.trials), verdict)
    return JobResult([side._replace(trials=[trial], run_log="")], msgpack.packb(result.answers))


def _as_erased(side: SideResult) -> SideResult:
    """A job that was under way during the erase must not bring its logs back."""
    started = side.started and side.trials[0].verdict != ABSENT
    problem = ERASED if any(each.verdict != "ok" for each in side.trials) else None
    return SideResult(side.trials, started, side.ms_a_step, problem)


@command("league")
def begin_attempt(league: League, caller: Caller, run_id: int) -> Run | None:
    """The run as it was before this attempt, or None if nothing of it is left to play."""
    run = league.read.run(run_id)
    if run is None or not run.left or run.voided is not None:
        return None
    league.write.count_attempt(run)
    return run


@command("league")
def note_interruption(league: League, caller: Caller, run: Run, trial: int) -> None:
    record(league, caller, "interruption", run=run.id, trial=trial)
