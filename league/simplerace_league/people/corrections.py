"""Correcting the list of teams. Every receipt stays as it was issued."""

from simplerace_errors import UserError
from simplerace_league.operations import command, record
from simplerace_league.people import names
from simplerace_league.people.callers import Caller
from simplerace_league.people.names import TeamName
from simplerace_league.people.students import Student
from simplerace_league.records import Team
from simplerace_league.store.folder import League


@command("organiser")
def rename_team(league: League, caller: Caller, name: str, new_name: str) -> Team:
    """A team that has no alias of its own is public under its new name, unless that is private."""
    team, new_name = league.team_named(name), names.clean_name(new_name)
    private = {
        text.casefold()
        for student in league.read.students()
        for text in (student.name, student.student_id, student.email)
    }
    follows = team.alias == team.name and new_name.casefold() not in private
    alias = new_name if follows else team.alias
    others = [each for each in league.read.team_names() if each.id != team.id]
    if clash := names.by_name(others).get(new_name.casefold()):
        raise UserError(
            f"{new_name!r} is a name of the team {clash.name}; choose another, "
            "or join the two teams with `league merge`"
        )
    names.check_unique([*others, TeamName(team.id, new_name, alias)])
    league.write.keep_receipts(team)
    league.write.update_team(team.id, "name", new_name)
    league.write.update_team(team.id, "alias", alias)
    record(league, caller, "rename_team", f"renamed from {team.name} to {new_name}", team.id)
    return league.team_with_id(team.id)


@command("organiser")
def merge_teams(league: League, caller: Caller, name: str, into: str) -> Team:
    """Move a team's students and versions to another. The versions are numbered by their times."""
    team, target = league.team_named(name), league.team_named(into)
    if team.id == target.id:
        raise UserError(f"{name} and {into} are the same team; name two different teams")
    if team.versions and league.status().published:
        raise UserError("the results are public, so versions can no longer move to another team")
    for each in (team, target):
        if each.disqualified is not None:
            raise UserError(f"{each.name} is disqualified; undo that first, or leave it as it is")
    if target.awaits_approval:
        raise UserError(f"{target.name} is waiting for approval; approve it first")
    if team.is_benchmark != target.is_benchmark:
        raise UserError("only one of the two is a benchmark, so they cannot be merged")
    what = f"{team.name} merged into {target.name}"
    # The seeds of the finals follow from the teams' numbers.
    runs = (run for each in league.read.teams().values() for run in each.runs if run.is_final)
    league.write.void_runs(
        (run for run in runs if any(entry.team == team.id for entry in run.entries)),
        what,
        league.now(),
    )
    for each in (team, target):
        league.write.keep_receipts(each)
    versions = sorted([*target.versions, *team.versions], key=lambda entry: entry.received)
    league.write.renumber_versions(target.id, versions)
    league.write.save_students(
        each._replace(team=target.id) for each in league.read.students(team.id)
    )
    league.write.move_course_records(team, target)
    extension = max(filter(None, [team.extension, target.extension]), default=None)
    league.write.update_team(target.id, "extension", extension)
    if not target.versions:
        league.write.update_team(target.id, "chosen", team.chosen)
    league.write.remove_team(team, token_goes_to=None if target.has_token else target.id)
    record(league, caller, "merge_teams", what, target.id)
    return league.team_with_id(target.id)


@command("organiser")
def remove_team(league: League, caller: Caller, name: str) -> tuple[Team, list[Student]]:
    """Take a team and its students off every list. Returns what was taken off."""
    team = league.team_named(name)
    if team.versions and league.status().closed:
        raise UserError(
            f"{team.name} is in the closing results, so it cannot be removed; "
            "use `league disqualify`"
        )
    were_left = {left for each in league.read.memberships().values() for left, _ in each}
    if team.id in were_left and any(run.milestone for run in team.runs):
        raise UserError(
            f"students who have left {team.name} have marks from it; "
            "keep the team, and stop its uploads with `league token --revoke`"
        )
    students = league.read.students(team.id)
    league.write.keep_receipts(team)
    league.write.remove_team(team)
    what = f"removed; students: {len(students)}, versions: {len(team.versions)}"
    record(league, caller, "remove_team", what, team.id)
    return team, students
