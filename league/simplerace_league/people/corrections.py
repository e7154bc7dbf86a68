"""Correcting the list of teams. Every receipt stays as it was issued."""

from simplerace_league.operations import command, decide, record
from simplerace_league.people import names
from simplerace_league.people.callers import Caller
from simplerace_league.people.enrolment import made_up_alias
from simplerace_league.people.mentions import Mentions, gives_away, spellings
from simplerace_league.people.names import TeamName
from simplerace_league.people.students import Student
from simplerace_league.records import Team, latest_decision
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError


@command("organiser")
def rename_team(league: League, caller: Caller, name: str, new_name: str) -> Team:
    """A team that has no alias of its own is public under its new name, unless that is private."""
    team, new_name = league.team_named(name), names.clean_name(new_name)
    the_class = Mentions(spellings(league.people.students()))
    is_private = gives_away(new_name, league.people.students(team.id), the_class)
    follows = team.alias == team.name and (team.is_benchmark or not is_private)
    alias = new_name if follows else team.alias
    others = [each for each in league.read.team_names() if each.id != team.id]
    if clash := names.by_name(others).get(new_name.casefold()):
        raise UserError(
            "tbd",
            f"{new_name!r} is a name of the team {clash.name}",
            "choose another, or join the two teams with `league merge`",
        )
    names.check_unique([*others, TeamName(team.id, new_name, alias)])
    league.write.keep_receipts(team)
    league.write.update_team(team.id, "name", new_name)
    league.write.update_team(team.id, "alias", alias)
    if team.is_benchmark:
        _keep_as_rival(league, team)
    record(league, caller, "rename", team.id, name=team.name, new_name=new_name)
    return league.team_with_id(team.id)


def _keep_as_rival(league: League, benchmark: Team) -> None:
    """Make the goals that name a benchmark refer to it by its id."""
    status, name = league.status(), benchmark.name.casefold()
    for milestone in (*status.released.values(), *status.milestones):
        if any(goal.rival.casefold() == name for goal in milestone.goals):
            rivals = league.stored_milestones().get(milestone.key, {}).get("rivals", {})
            league.update_milestone(milestone, {"rivals": {name: benchmark.id} | rivals})


@command("organiser")
def merge_teams(league: League, caller: Caller, name: str, into: str) -> Team:
    """Move a team's students and versions to another. What was due before stays as it was."""
    team, target = league.team_named(name), league.team_named(into)
    if team.id == target.id:
        raise UserError("tbd", f"{name} and {into} are the same team", "name two different teams")
    if team.versions and league.status().published:
        raise UserError(
            "tbd", "the results are public, so versions can no longer move to another team"
        )
    for each in (team, target):
        if each.disqualified is not None:
            raise UserError(
                "tbd", f"{each.name} is disqualified", "undo that first, or leave it as it is"
            )
    if target.awaits_approval:
        raise UserError("tbd", f"{target.name} is waiting for approval", "approve it first")
    if team.is_benchmark != target.is_benchmark:
        raise UserError("tbd", "only one of the two is a benchmark, so they cannot be merged")
    now = league.now()
    # The seeds of the finals follow from the teams' numbers.
    runs = (run for each in league.read.teams().values() for run in each.runs if run.is_final)
    league.write.void_runs(
        (run for run in runs if any(entry.team == team.id for entry in run.entries)),
        "teams were merged",
        now,
    )
    for each in (team, target):
        league.write.keep_receipts(each)
    league.write.move_versions(team, target, now)
    _carry_decisions(league, caller, team, target)
    students = league.people.students(team.id)
    league.people.save_students((each._replace(team=target.id) for each in students), now)
    if gives_away(target.alias, students):
        alias = made_up_alias({*names.by_name(league.read.team_names())})
        league.write.update_team(target.id, "alias", alias)
    if target.has_token:
        league.people.end_team_token(team.id)
    league.people.move_team_token(team.id, target.id)
    league.write.remove_team(team)
    record(league, caller, "merge", target.id, name=team.name, new_name=target.name)
    return league.team_with_id(target.id)


def _carry_decisions(league: League, caller: Caller, team: Team, target: Team) -> None:
    """Keep what was decided for the future, without taking anything from the other team."""
    now = league.now()
    for key in ["", *(each.key for each in league.status().milestones if each.due >= now)]:
        ours, theirs = (each.decision("extension", key) for each in (team, target))
        if ours and (ours.value or 0) > ((theirs and theirs.value) or 0):
            decide(league, caller, target.id, "extension", key, ours.value, ours.reason)
        for kind in ("pick", "choice"):
            if not target.versions and (found := team.decision(kind, key)):
                decide(league, caller, target.id, kind, key, found.value, found.reason)
        if override := team.decision("override", key):
            for member in team.members:
                own = latest_decision(member.decisions, "override", key)
                if member.person and (own is None or own.value is None):
                    league.write.add_decision(
                        override._replace(time=now), caller, student=member.person
                    )


@command("organiser")
def remove_team(league: League, caller: Caller, name: str) -> tuple[Team, list[Student]]:
    """Take a team and its students off every list. Returns what was taken off."""
    team = league.team_named(name)
    if team.versions and league.status().closed:
        raise UserError(
            "tbd",
            f"{team.name} is in the closing results, so it cannot be removed",
            "use `league disqualify`",
        )
    students = league.people.students(team.id)
    league.write.keep_receipts(team)
    for student in students:
        league.people.remove(student.number, league.now())
    league.people.end_team_token(team.id)
    league.write.remove_team(team)
    record(league, caller, "remove", team.id, students=len(students), versions=len(team.versions))
    return team, students
