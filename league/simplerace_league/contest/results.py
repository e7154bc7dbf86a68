"""The standings, a team's scores, the finals and replays."""

from datetime import tzinfo
from typing import Any, NamedTuple

from simplerace_league.access import (
    sees_final_results,
    sees_real_names,
    sees_replay,
    sees_run,
)
from simplerace_league.contest.ranking import BriefScore, Qualifier
from simplerace_league.contest.replays import replays_of
from simplerace_league.contest.standings import Rankings, Standings
from simplerace_league.ladder.rules import match_score
from simplerace_league.operations import (
    Group,
    guarded,
    operation,
)
from simplerace_league.people.callers import Caller
from simplerace_league.records import Run, plan_of
from simplerace_league.store.folder import League
from simplerace_server.play.replay import Replay


class Table(NamedTuple):
    """The standings, and what a page needs beside them."""

    standings: Standings
    ids: dict[str, int]  # of the teams, by the names in the standings
    updates_close: float | None
    zone: tzinfo
    finalists: int
    lower_wins: bool


class Clip(NamedTuple):
    """A trial that is worth watching."""

    run: int
    trial: int
    label: str


class TeamProfile(NamedTuple):
    alias: str
    row: Qualifier | None  # without its rank, which takes the whole table
    history: list[tuple[str, BriefScore]]
    clips: list[Clip]
    provisional: bool


class Finals(NamedTuple):
    table: Table
    pairings: list[dict[str, Any]]  # in the order of a show: the best qualifiers meet last
    heats: list[dict[str, Any]]


def _tables(league: League, caller: Caller) -> Rankings:
    return league.tables(aliases=not sees_real_names(caller))


@guarded("read")
def phase(league: League, caller: Caller) -> str:
    return league.status().phase


@operation("standings", "read", Group.RESULTS)
def standings(league: League, caller: Caller) -> Standings:
    """Show the qualifying scores and the finals."""
    tables = _tables(league, caller)
    return tables.standings(final=sees_final_results(caller, tables.status))


@guarded("read")
def table(league: League, caller: Caller) -> Table:
    status, real = league.status(), sees_real_names(caller)
    ids = {team.name if real else team.alias: team.id for team in league.read.teams().values()}
    lower_wins = not status.game.higher_wins
    return Table(
        standings(league, caller),
        ids,
        status.updates_close,
        status.zone,
        status.finalists,
        lower_wins,
    )


@guarded("read")
def team_profile(league: League, caller: Caller, team_id: int) -> TeamProfile | None:
    status, team = league.status(), league.read.team(team_id)
    if team is None or team.is_builtin or (team.awaits_approval and not caller.is_staff):
        return None
    final = sees_final_results(caller, status)
    runs = (status.finished_run(team, "provisional", each) for each in team.versions)
    history = [
        (f"v{run.entries[0].version}", league.read.brief_score(run))
        for run in runs
        if run and not run.entries[0].failed
    ]
    placing = Rankings(status, {}, league.read, aliases=True).placing(team, final=final)
    clips = []
    if placing and placing.run:
        history += (
            [("Final", BriefScore(placing.row.score or 0, placing.row.ci95))] if final else []
        )
        played = [each for each in league.read.trials(placing.run) if each.verdict == "ok"]
        played.sort(key=lambda each: each.score, reverse=status.game.higher_wins)
        for label, at in (("Best", 0), ("Worst", -1)) if played and not placing.run.pruned else ():
            text = f"{label} trial, scoring {played[at].score:g}"
            clips.append(Clip(placing.run.id, played[at].trial, text))
    return TeamProfile(team.alias, placing.row if placing else None, history, clips, not final)


@guarded("read")
def finals(league: League, caller: Caller) -> Finals:
    found, tables = table(league, caller), _tables(league, caller)
    if found.standings.provisional:
        return Finals(found, [], [])
    finalists = tables.finalists()
    names = {each.entry.id: each.row.team for each in finalists}
    places = {each.row.team: place for place, each in enumerate(finalists)}
    runs = {
        tuple(names[entry.id] for entry in run.entries): run
        for run in filter(None, tables.finals_runs(finalists))
    }
    pairings = []
    for pairing in found.standings.pairings:
        run = runs[tuple(pairing.teams)]
        pairings.append({**vars(pairing), "run": run.id, "halves": _halves(league, run)})
    pairings.sort(key=lambda each: sorted(-places[name] for name in each["teams"]))
    heats = []
    for number, heat in enumerate(found.standings.heats):
        clips = []  # each team's first trial of the heat, which is the same for all
        for team in heat.teams:
            first = league.read.trials(run := runs[team,])[number * heat.trials]
            trial = first.trial if first.verdict == "ok" else None
            clips.append({"team": team, "run": run.id, "trial": trial})
        heats.append({**vars(heat), "clips": clips})
    return Finals(found, pairings, heats)


def _halves(league: League, run: Run) -> list[dict[str, Any]]:
    """For each seating: a typical trial, and the totals so far."""
    sides = [league.read.trials(run, side) for side in (0, 1)]
    halves = []
    for block in plan_of(league.game, "pairing", run.settings.trials).blocks:
        start, stop = block.trials.start, block.trials.stop
        score = match_score(league.game, [side[start:stop] for side in sides])
        totals = [sum(each.score for each in side[:stop]) for side in sides]
        halves.append({"trial": score.typical_trial, "played": stop, "totals": totals})
    return halves


@guarded("read")
def sample_of_run(
    league: League, caller: Caller, run_id: int, steps: int
) -> tuple[Replay, dict[int, int]] | None:
    """The first trials of each condition in which the bot did not fail, and their late steps."""
    run = league.read.run(run_id)
    if run is None or run.left or not sees_run(caller, league.status(), run, league.now()):
        return None
    each = max(1, steps // run.settings.rules["steps"] // len(league.game.conditions))
    played = (trial for trial in league.read.trials(run) if trial.verdict == "ok")
    late = {t.trial: t.late_steps for t in played if t.trial % run.settings.trials < each}
    replays = [Replay.from_bytes(file.data) for file in replays_of(league, run)]
    trials = [trial for replay in replays for trial in replay.trials if trial.trial in late]
    return (replays[0].model_copy(update={"trials": trials}), late) if trials else None


@guarded("read")
def replay(league: League, caller: Caller, run_id: int, trial: int) -> Replay | None:
    """One trial, without any notes."""
    run = league.read.run(run_id)
    if run is None or not sees_replay(caller, league.status(), run, league.now()):
        return None
    found = next(replays_of(league, run, trial), None)
    return Replay.from_bytes(found.data) if found else None
