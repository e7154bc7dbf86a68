"""A league's way from open to closed and published, and the decisions that make it play again."""

import secrets
from pathlib import Path
from typing import Annotated

from simplerace_league.contest import schedule
from simplerace_league.contest.standings import seed_hash
from simplerace_league.course.milestones import Milestone
from simplerace_league.operations import (
    Confirm,
    ForMilestone,
    Group,
    Help,
    Reason,
    Said,
    ask_first,
    operation,
    record,
)
from simplerace_league.people.callers import Caller
from simplerace_league.records import Run, Team
from simplerace_league.settings import Settings
from simplerace_league.store import folder, locks
from simplerace_league.store.folder import League
from simplerace_protocol.errors import Advice, UserError


def create(path: Path, settings: Settings, seed: int | None = None) -> None:
    folder.create(path, settings, secrets.randbits(128) if seed is None else seed)


@operation(
    "close", "change", Group.RESULTS, "organiser", "league", command="finals", then_plays=True
)
def close(league: League, caller: Caller, *, confirm: Confirm = False) -> Said:
    """Close the league, and play the closing trials and finals."""
    status = league.status()
    if not status.closed:
        has_entries = any(team.versions for team in league.read.teams().values())
        ask_first(
            confirm,
            *([] if has_entries else ["Nobody has entered yet."]),
            "The competition takes no more versions, and the closing runs and finals are played.",
            "Until you publish, you can discard those results and reopen the league.",
            routine=has_entries,
        )
        league.write.set_metadata("closed", min(filter(None, [league.now(), status.updates_close])))
        _store_run_settings(league, provisional_too=True)
        record(league, caller, "close")
    return Said(["The league is closed."])


@operation("reopen", "change", Group.RESULTS, "organiser")
def reopen(league: League, caller: Caller, *, reason: Reason, confirm: Confirm = False) -> Said:
    """Open a closed league again.

    This works only until the league is published. The results of the close are kept, but no longer
    count, and the closing seed is drawn anew.
    """
    status = league.status()
    if not status.closed:
        raise UserError("not_closed", "the league is open already")
    if status.published:
        raise UserError(
            "published",
            "the league cannot be reopened, because the closing seed is public now",
            "give teams extensions instead",
            operation="extend",
        )
    if status.updates_close and status.updates_close < league.now():
        raise UserError(
            "too_late",
            "updates_close has passed",
            "move it in the settings first",
            operation="settings",
        )
    runs = [run for team in league.read.teams().values() for run in team.runs]
    if any(run.kind == "closing" and run.stored and run.entries[0].erased for run in runs):
        raise UserError(
            "code_erased",
            "erased code has closing scores, which could not be played again",
            "give teams extensions instead",
            operation="extend",
        )
    ask_first(confirm, "The closing runs and the finals no longer count.", routine=True)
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
    return Said(
        [
            "The league is open again.",
            f"Announce the hash of its new closing seed: {seed_hash(seed)}",
        ]
    )


@operation("publish", "change", Group.RESULTS, "organiser")
def publish(league: League, caller: Caller, *, confirm: Confirm = False) -> Said:
    """Make the closing results, seeds and replays public."""
    status = league.status()
    done = Said([f"The results are public. The closing seed was {status.seed:#x}."])
    if status.published:
        return done
    if locks.is_taken(league.folder, "uploads"):
        raise UserError(
            "busy", "the server is still taking uploads that were on time", "try again soon"
        )
    if not schedule.has_played_everything(league.tables()):
        raise UserError(
            "not_finished",
            "the closing runs and finals are not finished",
            "close the league, and wait until they are played",
            operation="close",
        )
    done.warnings += [
        f"{team.name} may still hand in. A new version would replace its score, on a fresh seed, "
        "and have no part in the finals."
        for team in league.read.teams().values()
        if team.extension and team.extension > league.now()
    ]
    ask_first(
        confirm,
        "Everyone can see the closing scores, the finals, their replays and the closing seed.",
        "The league can then never be reopened.",
        *done.warnings,
        routine=True,
    )
    league.write.set_metadata("published", league.now())
    record(league, caller, "publish")
    return done


@operation("rejudge", "change", Group.RESULTS, "organiser", then_plays=True)
def rejudge(
    league: League,
    caller: Caller,
    team: Annotated[
        str | None,
        Help(
            "The team's name or alias. Without one, all are rejudged under today's settings.",
            "TEAM",
        ),
    ] = None,
    *,
    reason: Reason,
    milestone: ForMilestone = None,
    confirm: Confirm = False,
) -> Said:
    """Play one team's trials again, or those of all teams.

    The earlier results are kept, but no longer count. Everyone's runs for a milestone are played
    again only if you name that milestone.
    """
    _rejudge(league, caller, team, reason, milestone)
    runs = f"The runs of {team or 'all teams'}{f' for {milestone}' if milestone else ''}"
    said = [
        f"{runs} are played again{'' if team else ', under the settings of today'}.",
        Advice("The earlier results no longer count, but stay in each team's report.", "report"),
        "Ranks may change, and released marks stand.",
    ]
    ask_first(confirm, *said, routine=True)
    fixed = league.status().run_settings
    edited = {
        key
        for kind, current in league.settings.run_settings.items()
        for key, value in current._asdict().items()
        if kind not in ("provisional", "ladder") and value != getattr(fixed[kind], key)
    }
    warning = (
        f"The close fixed {', '.join(sorted(edited))} for all teams, so your edit has no effect. "
        "To apply it, rejudge all teams."
    )
    return Said(said, warnings=[warning] if edited else [])


def _rejudge(
    league: League, caller: Caller, name: str | None, reason: str, milestone: str | None
) -> None:
    status, teams = league.status(), list(league.read.teams().values())
    find = league.team_named if milestone is None else league.team_now_or_then
    only = find(name) if name else None
    if only and only.versions and all(entry.erased for entry in only.versions):
        raise UserError(
            "code_erased", f"the code of {only.name} was erased, so it cannot be played again"
        )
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
    league.write.void_pruned_matches(only, what, league.now())
    record(league, caller, "rejudge", only.id if only else None, reason=reason)


def _rejudge_milestone(
    league: League, caller: Caller, only: Team | None, milestone: Milestone, reason: str
) -> None:
    if milestone.seed is None:
        raise UserError(
            "not_played",
            f"{milestone.name} has not been played yet, so there is nothing to rejudge",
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
