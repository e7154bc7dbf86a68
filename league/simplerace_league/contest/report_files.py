"""A team's report as text, and as a folder with its replays."""

from collections.abc import Callable, Iterator
from pathlib import Path

from simplerace_league.contest.reports import Report, RunReport, report
from simplerace_league.contest.results import replay as replay_of
from simplerace_league.contest.teachers_files import folder_names
from simplerace_league.people.callers import Caller
from simplerace_league.people.lists import teams
from simplerace_league.store.folder import League


def write_reports(
    league: League,
    caller: Caller,
    out: Path,
    team: str | None = None,
    count: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """A folder for one team, or for each."""
    caller.require("organiser")
    names = folder_names({each.id: each.name for each in teams(league, caller)})
    wanted: list[str | int] = [team] if team else [*names]
    for done, each in enumerate(wanted, 1):
        found = report(league, caller, each)
        _write_report(league, caller, found, out / names[found.id])
        count(done, len(wanted))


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
