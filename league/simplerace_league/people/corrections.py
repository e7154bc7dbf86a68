"""Renaming, merging and removing teams. Every receipt stays as it was issued."""

from typing import Annotated

from simplerace_league.operations import (
    Confirm,
    Group,
    Help,
    NameOfTeam,
    Said,
    ask_first,
    decide,
    operation,
    record,
)
from simplerace_league.people import names
from simplerace_league.people.callers import Caller
from simplerace_league.people.enrolment import made_up_alias
from simplerace_league.people.mentions import Mentions, gives_away, spellings
from simplerace_league.people.names import TeamName
from simplerace_league.people.students import Student, label_of
from simplerace_league.records import Team, latest_decision
from simplerace_league.store.folder import League
from simplerace_protocol.errors import Advice, UserError


@operation("rename", "change", Group.TEAMS, "organiser")
def rename_team(
    league: League,
    caller: Caller,
    team: NameOfTeam,
    name: Annotated[str, Help("The team's new name.", "NAME")],
) -> Said:
    """Give a team another name.

    It keeps its token, its versions and its receipts. The public sees the new name too, unless the
    team has an alias or the name gives a student away.
    """
    return _rename(league, caller, league.team_named(team), names.clean_name(name))


def _rename(league: League, caller: Caller, team: Team, new_name: str) -> Said:
    the_class = Mentions(spellings(league.people.students()))
    is_private = gives_away(new_name, league.people.students(team.id), the_class)
    follows = team.alias == team.name and (team.is_benchmark or not is_private)
    alias = new_name if follows else team.alias
    others = [each for each in league.read.team_names() if each.id != team.id]
    if clash := names.by_name(others).get(new_name.casefold()):
        raise UserError(
            "name_taken",
            f"{new_name!r} is a name of the team {clash.name}",
            "choose another, or merge the two teams",
            field="name",
            operation="merge",
        )
    names.check_unique([*others, TeamName(team.id, new_name, alias)])
    league.write.keep_receipts(team)
    league.write.update_team(team.id, "name", new_name)
    league.write.update_team(team.id, "alias", alias)
    if team.is_benchmark:
        _keep_as_rival(league, team)
    record(league, caller, "rename", team.id, name=team.name, new_name=new_name)
    return Said([f"{team.name} is now called {new_name}.", f"The public sees it as {alias}."])


def _keep_as_rival(league: League, benchmark: Team) -> None:
    """Make the goals that name a benchmark refer to it by its id."""
    status, name = league.status(), benchmark.name.casefold()
    for milestone in (*status.released.values(), *status.milestones):
        if any(goal.rival.casefold() == name for goal in milestone.goals):
            rivals = league.stored_milestones().get(milestone.key, {}).get("rivals", {})
            league.update_milestone(milestone, {"rivals": {name: benchmark.id} | rivals})


@operation("merge", "change", Group.TEAMS, "organiser")
def merge_teams(
    league: League,
    caller: Caller,
    team: NameOfTeam,
    into: Annotated[str, Help("The team to merge it into, which remains.", "INTO")],
    *,
    confirm: Confirm = False,
) -> Said:
    """Merge one team into another.

    Its students and versions move to the team that remains.
    """
    source, target = league.team_named(team), league.team_named(into)
    _merge(league, caller, source, target)
    merged, effects = league.team_with_id(target.id), []
    if entry := merged.counting_version():
        effects.append(
            f"The versions are numbered again by their times, and version {entry.version} of "
            f"{len(merged.versions)} counts."
        )
    if league.settings.milestones:
        effects.append("Marks that were already due stay. Later ones follow the joined team.")
    if source.has_token and target.has_token:
        effects.append(f"Only the token of {target.name} works.")
    ask_first(confirm, f"{source.name} becomes a part of {target.name}.", *effects, routine=True)
    return Said([f"{source.name} is now a part of {target.name}.", *effects])


def _merge(league: League, caller: Caller, team: Team, target: Team) -> None:
    if team.id == target.id:
        raise UserError(
            "same_team",
            f"both names are those of {team.name}",
            "name two different teams",
            field="into",
        )
    if team.versions and league.status().published:
        raise UserError(
            "published", "the results are public, so versions can no longer move to another team"
        )
    for each in (team, target):
        if each.disqualified is not None:
            raise UserError(
                "disqualified",
                f"{each.name} is disqualified",
                "undo that first, or leave it as it is",
                operation="disqualify.undo",
            )
    if target.awaits_approval:
        raise UserError(
            "not_approved",
            f"{target.name} is waiting for approval",
            "approve it first",
            operation="approve",
        )
    if team.is_benchmark != target.is_benchmark:
        raise UserError("benchmark", "only one of the two is a benchmark, so they cannot be merged")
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


@operation("remove", "change", Group.TEAMS, "organiser")
def remove_team(
    league: League, caller: Caller, team: NameOfTeam, *, confirm: Confirm = False
) -> Said:
    """Remove a team and its students from the league.

    Its token stops working. Its receipts are kept.
    """
    found = league.team_named(team)
    students = take_off_the_lists(league, found)
    record(league, caller, "remove", found.id, students=len(students), versions=len(found.versions))
    will = f"{found.name} and its students are taken off every list, and its token stops working."
    ask_first(confirm, will, routine=True)
    said = [f"{found.name} is removed, and its token no longer works."]
    said += [f"{label_of(each)} is no longer on the class list." for each in students]
    if found.versions:
        said.append(Advice("Its report still shows its receipts.", "report"))
    return Said(said)


def take_off_the_lists(league: League, team: Team) -> list[Student]:
    """Remove the team, and return the students who leave with it."""
    if team.versions and league.status().closed:
        raise UserError(
            "closed",
            f"{team.name} is in the closing results, so it cannot be removed",
            "disqualify it instead",
            operation="disqualify",
        )
    students = league.people.students(team.id)
    league.write.keep_receipts(team)
    for student in students:
        league.people.remove(student.number, league.now())
    league.people.end_team_token(team.id)
    league.write.remove_team(team)
    return students
