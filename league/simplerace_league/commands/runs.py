"""What the league does by itself. Runs and their results are their own history."""

import secrets

from simplerace_league.commands.history import command, record
from simplerace_league.commands.phases import close
from simplerace_league.competition import schedule
from simplerace_league.competition.records import JobResult, Run
from simplerace_league.people.callers import Caller
from simplerace_league.store import locks
from simplerace_league.store.folder import League


@command("league")
def advance(league: League, caller: Caller) -> None:
    """Close the league if it is time, and create the runs that it wants."""
    status, now = league.status(), league.now()
    is_time = not status.closed and not status.is_open_at(now)
    if is_time and not locks.is_taken(league.folder, "uploads"):
        close(league, caller)
    for bot in league.tables().ladder().missing_landmarks():
        league.write.add_landmark(bot, now)
    tables = league.tables()
    for kind, entries, run in list(schedule.wanted(tables)):
        if run:
            continue
        if outdated := tables.teams[entries[0].team].run_of(kind, *entries):
            league.write.void_runs([outdated], "the rules, trials or cap were changed")
        seed = schedule.common_seed(tables.status, kind, entries)
        seed = secrets.randbits(128) if seed is None else seed
        league.write.add_run(kind, entries, seed, tables.status.run_settings[kind], now)


@command("league")
def store_job(league: League, caller: Caller, run: Run, result: JobResult) -> None:
    if result.sides[0].trials:
        league.write.add_job(run, result, league.now())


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
    record(league, caller, "note_interruption", f"run {run.id} was interrupted at trial {trial}")
