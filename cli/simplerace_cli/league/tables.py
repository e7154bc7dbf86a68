"""The tables that the league's commands print for people."""

from collections.abc import Callable, Iterator
from datetime import tzinfo
from typing import Any

from simplerace_cli.pairings import head_to_head_cells
from simplerace_cli.terminal import note, print_check, print_table, say, warn, with_interval
from simplerace_league.contest.ranking import Qualifier
from simplerace_league.contest.standings import Standings
from simplerace_league.copies.search import Copies
from simplerace_league.course.marks import Marks, StudentMarks
from simplerace_league.ladder.views import Ratings
from simplerace_league.overview import HostChecks
from simplerace_league.people.signing_up import SignUps
from simplerace_league.people.staff import History, StaffList
from simplerace_league.people.students import label_of
from simplerace_league.people.teams import TeamList
from simplerace_league.spreadsheet import csv_text
from simplerace_league.store.folder import League
from simplerace_league.times import exact_time, show_time
from simplerace_protocol.errors import UserError

UNFLAGGED_SHOWN = 10


def print_teams(league: League, found: TeamList) -> None:
    rows = []
    for team in found.teams:
        remarks = [
            "benchmark" if team.is_benchmark else "" if team.has_token else "no token",
            "waits for approval" if team.awaits_approval else "",
            "chosen" if team.has_chosen_version else "",
            f"until {show_time(team.extension, league.settings.zone)}" if team.extension else "",
            f"disqualified: {team.disqualified}" if team.disqualified is not None else "",
            "its latest version failed" if team.update_problem else "",
        ]
        remark = "; ".join(filter(None, remarks))
        rows.append([team.name, team.alias, remark, team.versions, team.counts])
    print_table(["Team", "Alias", "Remarks", "Versions", "Counts"], rows, left=3)


def print_sign_ups(league: League, found: SignUps) -> None:
    rows = [[team.name, "; ".join(map(label_of, team.students))] for team in found.teams]
    print_table(["Team", "Members"], rows, left=2)


def print_staff(league: League, found: StaffList) -> None:
    print_table(["Name", "Role"], [[each.name, each.role] for each in found.staff], left=2)


def print_history(league: League, found: History) -> None:
    zone = league.settings.zone
    rows = [[exact_time(each.time, zone), each.who, each.team, each.what] for each in found.history]
    print_table(["Time", "Who", "Team", "What"], rows, left=4)


def print_host_checks(league: League, found: HostChecks) -> None:
    for each in found.findings:
        print_check(each.ok, each.text)
    if any(each.ok is False for each in found.findings):
        remedy = "see the lines above that begin with NO"
        raise UserError("checks_failed", "this machine failed some checks", remedy)


def print_standings(league: League, table: Standings) -> None:
    seen = "published" if table.phase == "published" else "not yet published"
    stage = "provisional scores" if table.provisional else f"closing scores, {seen}"
    say(f"{table.name}: {stage}\n")
    if not table.qualifying:
        say("Nobody has entered yet.")
        return
    print_table(
        ["#", "Team", "Entry", "Verdict", "Score", "Trials", "Late steps"],
        map(_qualifying_row, table.qualifying),
        left=4,
    )
    say("\n± is a 95% interval. ≈ means that the lead over the next team could be chance.")
    if any(row.verdict == "closed" for row in table.qualifying):
        say("The verdict closed means that the bot crashed or left; `league report` has its log.")
    if any(row.fresh_seed for row in table.qualifying):
        say("* was scored on a fresh seed, not the common one.")
    if not table.provisional and not table.standard:
        say("The rules or trials were changed: scores are not comparable with published ones.")
    if not league.game.higher_wins:
        say("Lower scores win.")
    if table.heats:
        _print_heats(table)
    elif table.pairings:
        _print_finals(table, league.game.higher_wins)
    if table.champion:
        say(f"\nChampion: {table.champion}")


def _qualifying_row(row: Qualifier) -> list[object]:
    score = "" if row.score is None else with_interval(row.score, row.ci95)
    return [
        f"{row.rank or '-'}{' ≈' if row.level_with_next else ''}",
        row.team,
        f"{'benchmark' if row.benchmark else row.entry} v{row.version}",
        row.verdict,
        f"{'* ' if row.fresh_seed else ''}{score}",
        row.trials,
        row.late_steps,
    ]


def _print_finals(table: Standings, higher_wins: bool) -> None:
    cells = head_to_head_cells(table.pairings)
    names = [each.team for each in table.finals]
    say("\nFinals: mean scores head to head, the row's team first\n")
    print_table(
        ["#", "Team", *(f"v {place}" for place in range(1, len(names) + 1)), "Wins", "Difference"],
        [
            [
                row.rank,
                row.team,
                *(cells.get((row.team, rival), "-") for rival in names),
                f"{row.wins:g}",
                f"{row.difference:+g}",
            ]
            for row in table.finals
        ],
        left=2,
    )
    say("")
    for pairing in table.pairings:
        faults = "".join(
            f"; {team}: {verdict}"
            for team, verdict in zip(pairing.teams, pairing.verdicts, strict=True)
            if verdict != "ok"
        )
        if not pairing.difference:
            say(f"{' and '.join(pairing.teams)} are level{faults}")
            continue
        is_ahead = (pairing.difference > 0) == higher_wins
        leader, other = pairing.teams if is_ahead else pairing.teams[::-1]
        lead = with_interval(abs(pairing.difference), pairing.ci95)
        say(f"{leader} leads {other} by {lead} a trial{faults}")


def _print_heats(table: Standings) -> None:
    say("\nFinals: mean scores in each heat, after which the worst team drops out\n")
    cells = [dict(zip(heat.teams, heat.means, strict=True)) for heat in table.heats]
    print_table(
        [
            "#",
            "Team",
            *(f"Heat {n}{' ≈' if heat.level else ''}" for n, heat in enumerate(table.heats, 1)),
        ],
        [
            [row.rank, row.team, *(f"{c[row.team]:.1f}" if row.team in c else "-" for c in cells)]
            for row in table.finals
        ],
        left=2,
    )


def print_ladder(league: League, found: Ratings) -> None:
    say("The ladder\n")
    if all(row.builtin for row in found.ladder):
        say("Nobody is on it yet. A version joins it when its provisional run has started.")
        return
    rows = [
        [
            row.rank or "-",
            row.team,
            "built-in" if row.builtin else f"v{row.version}",
            "" if row.rating is None else f"{row.rating:.0f} ± {row.ci95:.0f}",
            row.matches,
        ]
        for row in found.ladder
    ]
    print_table(["#", "Team", "Entry", "Rating", "Matches"], rows, left=3)
    say(f"\n± is a 95% interval. The built-in bot {found.anchor} has 1000.")
    say("A bot that is 200 ahead of another wins about three trials in four.")


def print_marks(league: League, found: Marks) -> None:
    if not found.milestones:
        raise UserError(
            "no_milestones", "this league has no milestones", "add one", operation="settings"
        )
    _print_marks(found)
    _warn_of_waiting(found)


def print_explanations(league: League, found: Marks) -> None:
    say("\n\n".join("\n".join(_explanation(each, league.settings.zone)) for each in found.marks))
    _warn_of_waiting(found)


def _warn_of_waiting(found: Marks) -> None:
    reports = [each for student in found.marks for each in student.explanations]
    if waiting := {each.milestone for each in reports if each.is_waiting and not each.held_for}:
        warn(
            f"some marks for {', '.join(sorted(waiting))} are not decided yet. The server or "
            "`league run` plays what is due, and a goal for a place waits for the league's end. "
            "Once marks are released, a late version waits until its team can hand in no more."
        )


def _print_marks(found: Marks) -> None:
    titles = [f"{each.name} /{each.max_points:g}" for each in found.milestones]
    rows = [
        [
            *(each.student_id or each.email, each.name, each.team),
            *(report.remarks + _points(report.points) for report in each.explanations),
            f"{each.total:g}",
        ]
        for each in found.marks
    ]
    print_table(["ID", "Name", "Team", *titles, "Total"], rows, left=3)
    say(
        "\nA dash means that the mark is not due or not decided yet. L means late, + that it "
        "may still rise, H that it is held, * that staff set it, and ≈ that a goal was "
        "decided within the noise. --explain says more."
    )
    for each in found.milestones:
        if each.preview:
            say(f"\nWhat some bots would earn for {each.name}, by a short run under its rules\n")
            samples = [
                [one.bot, "-" if one.score is None else f"{one.score:.2f}", _points(one.points)]
                for one in each.preview
            ]
            print_table(["Bot", "Score", f"Points /{each.max_points:g}"], samples)
        if each.flagged:
            say(
                "\n".join([f"\nThe search for copies has flagged, for {each.name}:", *each.flagged])
            )
    if found.differences:
        say("\nThese released marks stand. Releasing again would change them.\n")
        changes = [
            [each.milestone, each.who, each.team, _points(each.before), _points(each.after)]
            for each in found.differences
        ]
        print_table(["Milestone", "Student", "Team", "Released", "Would be"], changes, left=3)
    if hidden := [each.name for each in found.milestones if each.seed and not each.released]:
        note(f"Teams see their marks for {', '.join(hidden)} after `simplerace league release`.")


def _points(points: float | None) -> str:
    return "-" if points is None else f"{points:g}"


def _explanation(student: StudentMarks, zone: tzinfo) -> Iterator[str]:
    who = ", ".join(
        filter(None, [student.name, student.student_id or student.email, f"team {student.team}"])
    )
    yield f"{who}: {student.total:g} points in all"
    for mark in student.explanations:
        yield f"\n{mark.milestone}: {_points(mark.points)} of {mark.max_points:g}"
        yield from (f"  {line}" for line in mark.sentences(zone))
        for goal in mark.goals if mark.is_due else ():
            noise = ", within the noise" if goal.is_close else ""
            result = f" ({goal.result}{noise})" if goal.result else ""
            yield f"  {goal.goal}: {_points(goal.points)} of {goal.max_points:g}{result}"


def print_copies(league: League, found: Copies) -> None:
    say(found.message)
    rows = []
    for pair in found.pairs[: sum(each.flagged for each in found.pairs) + UNFLAGGED_SHOWN]:
        (team, other), evidence = pair.teams, pair.evidence
        rows.append(
            [
                team,
                f"{other} (built-in)" if "builtin" in pair.kinds else other,
                ("same entry" if evidence.same_entry else "yes") if pair.flagged else "no",
                f"{pair.similarity:.2f}",
                None if evidence.agreement is None else f"{evidence.agreement:.1%}",
                evidence.shared_unusual,
            ]
        )
    if rows:
        headers = ["Team", "Drives like", "Flagged", "Similarity", "Same answers", "Unusual ones"]
        print_table(headers, rows, left=3)
        say("Similarity is the share of their unusual answers that both bots gave.")
        say(found.note)
    if found.unchanged_starters:
        say(f"These drive like the unchanged starter: {', '.join(found.unchanged_starters)}.")
    for each in found.left_out:
        say(f"{each.name} was left out, because {each.reason.rstrip('.')}.")


def standings_csv(table: Standings) -> str:
    keys = ["rank", "team", "score", "ci95", "trials", "late_steps", "verdict", "entry", "version"]
    finals = {each.team: [each.rank, each.wins] for each in table.finals}
    rows = (
        [getattr(row, key) for key in keys] + finals.get(row.team, [None, None])
        for row in table.qualifying
    )
    return csv_text([*keys, "finals_rank", "finals_wins"], rows)


def ladder_csv(found: Ratings) -> str:
    keys = ["rank", "team", "version", "rating", "ci95", "matches", "builtin"]
    return csv_text(keys, ([getattr(row, key) for key in keys] for row in found.ladder))


TABLES: dict[type, Callable[[League, Any], None]] = {
    Copies: print_copies,
    History: print_history,
    HostChecks: print_host_checks,
    Marks: print_marks,
    Ratings: print_ladder,
    SignUps: print_sign_ups,
    StaffList: print_staff,
    Standings: print_standings,
    TeamList: print_teams,
}
CSV_TABLES: dict[type, Callable[[Any], str]] = {Ratings: ladder_csv, Standings: standings_csv}
