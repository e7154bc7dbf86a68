"""The files that staff take from a league: a backup, the gradebook, sources and reports."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from simplerace_league.contest.entries import receipt
from simplerace_league.contest.reports import Report, RunReport, report_of
from simplerace_league.contest.results import replay as replay_of
from simplerace_league.operations import (
    File,
    Group,
    Help,
    NewFolder,
    Progress,
    Said,
    ignore,
    operation,
)
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.spreadsheet import csv_text, write_csv
from simplerace_league.store.folder import League
from simplerace_league.times import iso_time
from simplerace_protocol.errors import Advice
from simplerace_server.launch import bundle


@operation("backup", "task", Group.FILES, "organiser", recorded_as="a backup")
def backup(league: League, caller: Caller, out: NewFolder) -> Said:
    """Copy a league, even while it runs.

    The copy is a complete league, which you can run as it is.
    """
    league.copy_to(out)
    return Said(["It holds all names, code and secret seeds, so keep it private."])


@operation("gradebook", "read", Group.FILES, "organiser", path="/api/staff/downloads/gradebook.csv")
def gradebook(league: League, caller: Caller) -> File:
    """Write every student's score and rank as a CSV table.

    It includes the students who handed in nothing.
    """
    tables = league.tables()
    zone = league.settings.zone
    table = tables.standings(final=bool(tables.status.closed))
    students = defaultdict(list)
    for each in league.people.students():
        students[each.team].append([each.student_id, each.name, each.email])
    qualifiers = {row.team: row for row in table.qualifying}
    finals = {row.team: row.rank for row in table.finals}
    conditions = list(league.game.conditions)
    header = [
        *("student_id", "name", "email", "team", "alias", "verdict", "run", "version", "received"),
        *("score", "ci95", "rank", *conditions, "late_steps", "finals_rank", "fresh_seed"),
        "extension",
    ]
    rows = []
    for team in tables.teams.values():
        if team.is_benchmark or team.awaits_approval:
            continue
        result: list[object] = ["no_entry"]
        if row := qualifiers.get(team.name):
            figures = [row.score, row.ci95]
            means = [row.conditions.get(name, {}).get("mean") for name in conditions]
            result = [
                row.verdict,
                "provisional" if table.provisional else "closing",
                row.version,
                iso_time(team.versions[row.version - 1].received, zone),
                *map(_rounded, figures),
                row.rank,
                *map(_rounded, means),
                row.late_steps,
                finals.get(team.name),
                row.fresh_seed,
            ]
        nobody = [["", "", ""]] if row or not students else []
        for student in students.get(team.id, nobody):
            cells = [*student, team.name, team.alias, *result]
            extension = iso_time(team.extension, zone) if team.extension else None
            rows.append([*cells, *[None] * (len(header) - len(cells) - 1), extension])
    done = File([], "gradebook.csv", csv_text(header, rows).encode("utf-8-sig"))
    if not tables.status.closed:
        done.warnings.append(
            Advice("These scores are provisional until the league closes.", "close")
        )
    return done


def _rounded(figure: float | None) -> float | None:
    return None if figure is None else round(figure, 4)


def folder_names(teams: Mapping[int, str]) -> dict[int, str]:
    """For each team, a name that is safe and distinct on any file system."""
    names: dict[int, str] = {}
    taken = {"con", "prn", "aux", "nul"}  # devices, on Windows
    for team, own_name in teams.items():
        name = re.sub(r"[^\w-]+", "_", own_name).strip("_-")[:50] or "team"
        if name.casefold() in taken:
            name = f"{name}.{team}"
        taken.add(name.casefold())
        names[team] = name
    return names


@operation("sources", "task", Group.FILES, "organiser", recorded_as="the sources")
def write_sources(league: League, caller: Caller, out: NewFolder) -> Said:
    """Write each team's code into a folder of its own.

    You can give these folders to a plagiarism checker. The file entries.csv lists them.
    """
    teams = league.read.teams().values()
    zone = league.settings.zone
    names = folder_names({team.id: team.name for team in teams})
    by_contents: dict[object, list[str]] = defaultdict(list)
    rows = []
    for team in teams:
        entry = team.counting_version()
        if entry and entry.kind == "code" and not entry.erased:
            files = bundle.read_zip(league.archive_path(entry.content))
            bundle.write_files(files, out / names[team.id])
            # Renaming a file or changing its line ends does not make it another entry.
            code = [
                data.replace(b"\r\n", b"\n") for name, data in files.items() if name != "bot.toml"
            ]
            group = by_contents[hash(frozenset(code)) if code else entry.content]
            group.append(team.name)
            rows.append((team, entry, group))
    with (out / "entries.csv").open("w", encoding="utf-8-sig", newline="") as file:
        write_csv(
            file,
            ["team", "folder", "version", "received", "sha256", "identical_to"],
            [
                [
                    *(team.name, names[team.id], entry.version, iso_time(entry.received, zone)),
                    entry.content,
                    "; ".join(other for other in group if other != team.name),
                ]
                for team, entry, group in rows
            ],
        )
    groups = (group for group in by_contents.values() if len(group) > 1)
    return Said([f"Identical entries: {', '.join(group)}" for group in groups])


OneOrAll = Annotated[
    str | None, Help("The team's name or alias. Without one, it is for all teams.", "TEAM")
]


@operation("report", "read", Group.FILES, *STAFF)
def report(league: League, caller: Caller, team: OneOrAll = None) -> Said:
    """Show a team's scores, speed, receipts and logs."""
    removed = [
        each
        for each in league.read.removed_teams().values()
        if each.versions
        and not each.is_merged
        and (team or each.name).casefold() == each.name.casefold()
    ]
    texts = [
        "\n".join(
            [
                f"{each.name} was removed.",
                *(receipt(each, entry, league.settings.zone) for entry in each.versions),
            ]
        )
        for each in removed
    ]
    if team:
        listed = {each.name.casefold() for each in league.read.team_names()}
        teams = [] if removed and team.casefold() not in listed else [league.team_named(team)]
    else:
        teams = list(league.read.teams().values())
    texts += [report_text(league, report_of(league, caller, each)) for each in teams]
    return Said(["\n\n".join(texts)])


@operation("reports", "task", Group.FILES, "organiser", command="report --out")
def write_reports(
    league: League,
    caller: Caller,
    team: OneOrAll = None,
    *,
    out: NewFolder,
    progress: Progress = ignore,
) -> Said:
    """Write a folder for each team, with its report and its best and worst replay."""
    teams = league.read.teams()
    names = folder_names({each.id: each.name for each in teams.values()})
    wanted = [league.team_named(team)] if team else list(teams.values())
    for done, each in enumerate(wanted, 1):
        _write_report(league, caller, report_of(league, caller, each), out / names[each.id])
        progress(done, len(wanted))
    warning = Advice(
        "Its replays hold the closing seed, so publish before you share it.", "publish"
    )
    return Said([], warnings=[warning] if league.status().phase == "closed" else [])


def _write_report(league: League, caller: Caller, found: Report, folder: Path) -> None:
    folder.mkdir()
    (folder / "report.txt").write_text(report_text(league, found) + "\n", encoding="utf-8")
    if latest := found.latest:
        for name, trial in (("best", latest.best), ("worst", latest.worst)):
            if replay := replay_of(league, caller, latest.run, trial.trial):
                (folder / f"{name}.replay").write_bytes(replay.to_bytes())


def report_text(league: League, found: Report) -> str:
    return "\n".join([f"{found.team} in {league.settings.name}", *_lines(found)])


def _lines(found: Report) -> Iterator[str]:
    if found.disqualified is not None:
        yield f"Disqualified: {found.disqualified}"
    yield from found.receipts
    yield found.summary
    if found.warning:
        yield f"Warning: {found.warning}"
        for version, brief in found.scores.items():
            yield f"Provisional score of version {version}: {_figure(*brief)}"
    if found.update_problem:
        yield f"Note: {found.update_problem}."
    for version, kind, score, reason in found.earlier_scores:
        yield f"Earlier {kind} score of version {version}: {score:.2f} ({reason})"
    for run in filter(None, [found.latest, found.failed]):
        yield from _run_lines(run)


def _run_lines(run: RunReport) -> Iterator[str]:
    score = run.score
    yield f"\nThe {run.kind} run of version {run.version}: {score.verdict}"
    if run.problem:
        yield f"  Problem: {run.problem}"
    if score.score is not None:
        yield f"  Score: {_figure(score.score, score.ci95)} over {score.trials} trials"
        for name, each in score.conditions.items():
            yield f"    {name}: {_figure(each['mean'], each['ci95'])}"
        yield f"  Best trial: {run.best.trial}, with {run.best.score:g}"
        yield f"  Worst trial: {run.worst.trial}, with {run.worst.score:g}"
        yield f"  Late steps: {score.late_steps}"
    if run.ms_a_step is not None:
        yield f"  Time a step: {run.ms_a_step:.4f} ms, of a cap of {run.cap_ms:g} ms"
    for name, log in (("Build log", run.build_log), ("Run log", run.run_log)):
        if log:
            yield f"  {name}:"
            yield from (f"  | {line}" for line in log.splitlines())


def _figure(mean: float, ci95: float | None) -> str:
    return f"{mean:z.2f}" + ("" if ci95 is None else f" ± {ci95:.2f}")
