"""For teachers: the roster, the gradebook, reports and sources."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.league.common import Folder, NewFolder, new_folder, opened
from simplerace_cli.league.setup import print_tokens
from simplerace_cli.terminal import note, say, warn, with_interval
from simplerace_errors import UserError
from simplerace_league import class_list, entries, marks, teams
from simplerace_league.league import League
from simplerace_league.records import Team
from simplerace_league.report import RunReport, report_of
from simplerace_league.results import replays_of
from simplerace_league.roster import changes, enrol, look_alikes, placements


def roster(
    folder: Folder,
    file: Annotated[
        Path, Argument(metavar="FILE", help="A CSV with a column of teams, of students, or both.")
    ],
    aliases: Annotated[
        bool, Option("--aliases", help="Make up a public name for every new team.")
    ] = False,
) -> None:
    """Add a class list, and print each new team's token."""
    with opened(folder) as league, file.open("rb") as stream:
        rows = class_list.parse_class_list(stream.read(class_list.MAX_BYTES + 1))
        with league.transaction():  # tokens that could not be printed are not issued
            before = placements(league)
            tokens = enrol(league, rows, aliases=aliases)
            print_tokens(tokens)
            sys.stdout.flush()
        after = placements(league)
        summary = f"Students in all: {len(after)}. New teams: {len(tokens)}."
        note("\n".join([*changes(before, after, rows), *look_alikes(rows), summary]))


def gradebook(
    folder: Folder,
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="A new file, ready for a spreadsheet.")
    ] = None,
) -> None:
    """Print a CSV with every student, also those who handed in nothing."""
    with opened(folder) as league:
        if file:
            if file.exists():  # it may hold marks by now
                raise UserError(f"{file} exists already; choose a new name")
            with file.open("w", encoding="utf-8-sig", newline="") as stream:
                marks.write_gradebook(league, stream)
            say(f"Wrote {file}.")
        else:
            marks.write_gradebook(league, sys.stdout)
        if not league.records().closed:
            warn("these scores are provisional; `simplerace league finals` closes the league.")


def sources(folder: Folder, out: NewFolder) -> None:
    """Write each team's code into a folder of its own, for a plagiarism checker."""
    with opened(folder) as league, new_folder(out) as draft:
        identical = marks.export_sources(league, draft)
    say(f"Wrote {out}; entries.csv lists its folders.")
    for group in identical:
        say(f"Identical entries: {', '.join(group)}")


def report(
    folder: Folder,
    team: Annotated[str | None, Argument(metavar="TEAM", help="With none, every team.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write a folder for each team, with replays.")
    ] = None,
) -> None:
    """Show a team's scores, time a step, receipts and logs."""
    with opened(folder) as league:
        records = league.records()
        chosen = [teams.find_team(league, team)] if team else list(records.teams.values())
        if not out:
            say("\n\n".join("\n".join(_lines(league, each)) for each in chosen))
            return
        with new_folder(out) as draft:
            names = marks.folder_names(chosen)
            for each in chosen:
                _write_report(league, each, draft / names[each.id])
        say(f"Wrote {out}, with a folder for {chosen[0].name if team else 'each team'}.")
        if records.closed and not records.published:
            warn("its replays hold the closing seed; hand them out after `league publish`.")


def _write_report(league: League, team: Team, folder: Path) -> None:
    folder.mkdir()
    (folder / "report.txt").write_text("\n".join(_lines(league, team)) + "\n", encoding="utf-8")
    if latest := report_of(league, team).latest:
        for name, trial in (("best", latest.best), ("worst", latest.worst)):
            for replay in replays_of(league, league.records().runs[latest.run], trial.trial):
                (folder / f"{name}.replay").write_bytes(replay.to_bytes())


def _lines(league: League, team: Team) -> Iterator[str]:
    found = report_of(league, team)
    yield f"{team.name} in {league.settings.name}"
    if team.disqualified is not None:
        yield f"Disqualified: {team.disqualified}"
    yield from (entries.receipt(team, entry) for entry in found.versions)
    yield f"Version {found.counts} counts." if found.counts else "Nothing was handed in."
    if found.update_problem:
        yield f"Note: {found.update_problem}."
    for version, kind, score, reason in found.set_aside:
        yield f"Earlier {kind} score of version {version}: {score:.2f} ({reason})"
    for run in filter(None, [found.latest, found.failed]):
        yield from _run_lines(run)


def _run_lines(run: RunReport) -> Iterator[str]:
    score = run.score
    yield f"\nThe {run.kind} run of version {run.version}: {score.verdict}"
    if run.problem:
        yield f"  Problem: {run.problem}"
    if score.score is not None:
        yield f"  Score: {with_interval(score.score, score.ci95)} over {score.trials} trials"
        for name, each in score.conditions.items():
            yield f"    {name}: {with_interval(each['mean'], each['ci95'])}"
        yield f"  Best trial: {run.best.trial}, with {run.best.score:g}"
        yield f"  Worst trial: {run.worst.trial}, with {run.worst.score:g}"
        yield f"  Late steps: {score.late_steps}"
    if run.ms_a_step is not None:
        yield f"  Time a step: {run.ms_a_step:.4f} ms, of a cap of {run.cap_ms:g} ms"
    for name, log in (("Build log", run.build_log), ("Run log", run.run_log)):
        if log:
            yield f"  {name}:"
            yield from (f"  | {line}" for line in log.splitlines())
