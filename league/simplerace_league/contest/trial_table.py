"""Every trial of a league, as a table."""

from collections.abc import Iterator, Mapping

from simplerace_league.access import sees_run
from simplerace_league.operations import File, Group, operation
from simplerace_league.people.callers import Caller
from simplerace_league.records import Run, plan_of
from simplerace_league.spreadsheet import csv_text
from simplerace_league.store.folder import League

HEADER = (
    *("run", "kind", "milestone", "team", "version", "opponent", "condition", "seat"),
    *("trial", "score", "late_steps", "verdict"),
)


@operation("trials", "task", Group.FILES, "organiser", recorded_as="the trials")
def trial_table(league: League, caller: Caller) -> File:
    """Write the trials of every finished run as a CSV table, with a row for each team in a trial.

    It leaves out runs that were replaced, and ladder matches that were pruned.
    """
    status, now, read = league.status(), league.now(), league.read
    teams = {**read.teams(), **read.builtin_teams(), **read.removed_teams()}
    runs = [
        run
        for team in teams.values()
        for run in team.runs
        if run.kind != "answers" and not run.left and run.voided is None
        if sees_run(caller, status, run, now)
    ]
    names = {number: team.name for number, team in teams.items()}
    runs.sort(key=lambda run: run.id)
    rows = (row for run in runs for row in _rows(league, run, names))
    done = File([], "trials.csv", csv_text(HEADER, rows).encode("utf-8-sig"))
    if not status.published:
        done.warnings.append("It has real names and unpublished results, so keep it private.")
    return done


def _rows(league: League, run: Run, names: Mapping[int, str]) -> Iterator[tuple[object, ...]]:
    plan = plan_of(league.game, run.kind, run.settings.trials)
    players = [*(names[entry.team] for entry in run.entries), *plan.house_bots]
    for side, entry in enumerate(run.entries):
        trials = league.read.trials(run, side)
        for block in plan.blocks:
            opponent = next((players[each] for each in block.lineup if each != side), None)
            shared = (
                *(run.id, run.kind, run.milestone, players[side], entry.version),
                *(opponent, block.condition, block.lineup.index(side)),
            )
            for each in trials[block.trials.start : block.trials.stop]:
                yield *shared, each.trial, each.score, each.late_steps, each.verdict
