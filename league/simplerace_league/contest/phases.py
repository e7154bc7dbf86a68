"""A league's way from open to closed and published, and the decisions that make it play again."""

import secrets
from pathlib import Path

from simplerace_league.contest import schedule
from simplerace_league.contest.standings import seed_hash
from simplerace_league.course.milestones import Milestone
from simplerace_league.operations import command, record
from simplerace_league.people.callers import Caller
from simplerace_league.records import Run, Team
from simplerace_league.settings import Settings
from simplerace_league.store import folder, locks
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError


def create(path: Path, settings: Settings, seed: int | None = None) -> None:
    folder.create(path, settings, secrets.randbits(128) if seed is None else seed)


@command("organiser", "league")
def close(league: League, caller: Caller) -> None:
    """The time of the close is now, or the deadline if that has passed."""
    status = league.status()
    if not status.closed:
        league.write.set_metadata("closed", min(filter(None, [league.now(), status.updates_close])))
        _store_run_settings(league, provisional_too=True)
        record(league, caller, "close")


@command("organiser")
def reopen(league: League, caller: Caller, reason: str) -> str:
    """Undo the close. Returns the hash of the new closing seed, which is to be announced."""
    status = league.status()
    if not status.closed:
        raise UserError("tbd", "the league is open already")
    if status.published:
        raise UserError(
            "tbd",
            "the league cannot be reopened, because the closing seed is public now",
            "give teams extensions instead",
        )
    if status.updates_close and status.updates_close < league.now():
        raise UserError("tbd", "updates_close has passed", "move it in league.toml first")
    runs = [run for team in league.read.teams().values() for run in team.runs]
    if any(run.kind == "closing" and run.stored and run.entries[0].erased for run in runs):
        raise UserError(
            "tbd",
            "erased code has closing scores, which could not be played again",
            "give teams extensions instead",
        )
    what = f"reopened: {reason}"
    league.write.set_metadata("closed", None)
    seed = secrets.randbits(128)  # staff and the stage could read the old one
    league.write.set_metadata("seed", hex(seed))
    for team in league.read.teams().values():
        if team.competing or not status.entries_close:
            league.write.let_compete(team.id, league.now())
    league.write.void_runs(
        (run for run in runs if run.kind == "closing" or run.is_final), what, league.now()
    )
    record(league, caller, "reopen", reason=reason)
    return seed_hash(seed)


@command("organiser")
def publish(league: League, caller: Caller) -> None:
    if league.status().published:
        return
    if locks.is_taken(league.folder, "uploads"):
        raise UserError(
            "tbd", "the server is still taking uploads that were on time", "try again soon"
        )
    if not schedule.has_played_everything(league.tables()):
        raise UserError(
            "tbd",
            "the closing runs and finals are not finished",
            "run `simplerace league finals` first",
        )
    league.write.set_metadata("published", league.now())
    record(league, caller, "publish")


@command("organiser")
def rejudge(
    league: League, caller: Caller, name: str | None, reason: str, milestone: str | None = None
) -> None:
    """Have one team's runs played again, or everyone's under today's league.toml.

    Everyone's runs for a milestone are played again only if that milestone is named.
    """
    status, teams = league.status(), list(league.read.teams().values())
    find = league.team_named if milestone is None else league.team_now_or_then
    only = find(name) if name else None
    if only and only.versions and all(entry.erased for entry in only.versions):
        raise UserError("tbd", f"the code of {only.name} was erased, so it cannot be played again")
    if milestone is not None:
        _rejudge_milestone(league, caller, only, status.milestone_named(milestone), reason)
        return
    what = f"rejudged: {reason}"
    league.write.forget_failures(
        entry for team in ([only] if only else teams) for entry in team.versions if entry.failed
    )
    if status.closed and not only:
        _store_run_settings(league, provisional_too=False)
    _play_again(league, schedule.runs_to_rejudge(status, teams, only), what)
    record(league, caller, "rejudge", only.id if only else None, reason=reason)


def _rejudge_milestone(
    league: League, caller: Caller, only: Team | None, milestone: Milestone, reason: str
) -> None:
    if milestone.seed is None:
        raise UserError(
            "tbd", f"{milestone.name} has not been played yet, so there is nothing to rejudge"
        )
    what = f"{milestone.name} rejudged: {reason}"
    tables = league.tables()
    everyone = [
        *tables.teams.values(),
        *tables.builtin_teams.values(),
        *tables.removed_teams.values(),
    ]
    runs = [run for team in everyone for run in team.runs if run.milestone == milestone.key]
    runs = [run for run in runs if not only or run.entries[0] in only.versions]
    league.write.forget_failures(run.entries[0] for run in runs if run.entries[0].failed)
    if not only and (settings := league.settings.milestone_settings.get(milestone.name.casefold())):
        league.update_milestone(milestone, {"settings": settings._asdict()})
    _play_again(league, runs, what)
    team_id = only.id if only else None
    record(league, caller, "rejudge_milestone", team_id, reason=reason, milestone=milestone.name)


def _play_again(league: League, runs: list[Run], why: str) -> None:
    """Erased code could only forfeit, so its results stand as long as their settings do."""
    status = league.status()

    def stands(run: Run) -> bool:
        if not any(entry.erased for entry in run.entries):
            return False
        is_unlisted = run.milestone and run.milestone not in status.milestone_settings
        return bool(is_unlisted) or status.has_current_settings(run)

    league.write.void_runs((run for run in runs if not stands(run)), why, league.now())


def _store_run_settings(league: League, *, provisional_too: bool) -> None:
    """From now on all runs are played under the settings of this moment."""
    settings, ladder = league.settings, league.settings.ladder_rules
    for kind, each in settings.run_settings.items():
        if provisional_too or kind != "provisional":
            league.write.set_metadata(kind, each._asdict())
    league.write.set_metadata("finalists", settings.finalists)
    chooses = ladder and ladder.chooses_finalists
    league.write.set_metadata("ladder_rules", ladder._asdict() if ladder and chooses else None)
    if not chooses:  # then nothing of the close depends on it
        league.write.set_metadata("ladder", None)
