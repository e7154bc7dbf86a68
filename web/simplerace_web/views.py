"""What the league's pages show, for the server and the static site alike. Teams have aliases."""

from collections.abc import Sequence
from math import ceil, floor
from typing import Any, NamedTuple

from simplerace_league import standings
from simplerace_league.league import League
from simplerace_league.ranking import Score
from simplerace_league.records import Run, Team, legs_of
from simplerace_league.results import replays_of, trials_of
from simplerace_server.replay import Replay

View = dict[str, Any]


class Clip(NamedTuple):
    """A trial worth watching."""

    run: int
    trial: int
    label: str


def table(league: League, *, public: bool) -> View:
    found = standings.standings(league, public=public, aliases=True)
    ends = [
        (row.score or 0) + sign * (row.ci95 or 0)
        for row in found.qualifying
        if row.rank and row.verdict == "ok"
        for sign in (-1, 1)
    ]
    ids = {team.alias: team.id for team in league.records().teams.values()}
    view = {"table": found, "ids": ids, "axis": _axis(ends), "settings": league.settings}
    return view | {"lower_wins": not league.game.higher_wins}


def _axis(values: Sequence[float]) -> tuple[int, int]:
    low, high = floor(min(values, default=0)), ceil(max(values, default=1))
    return low, max(high, low + 1)


def team(league: League, team: Team, table: standings.Standings) -> View:
    """It shows the close only if the table does."""
    records = league.records()
    rows = (row for row in table.qualifying if row.team == team.alias)
    row, versions = next(rows, None), records.versions[team.id]
    history: list[tuple[str, Score]] = []
    for entry in versions:
        run = records.run_of("provisional", entry)
        if run and not run.left and not entry.failed:
            history.append((f"v{entry.version}", standings.score_of(league, run)))
    clips = []
    if row and row.score is not None:
        final = not table.provisional
        run = records.run_of("closing" if final else "provisional", versions[row.version - 1])
        assert run
        history += [("Close", row)] if final else []
        played = [each for each in trials_of(league, run) if each.verdict == "ok"]
        played.sort(key=lambda each: each.score, reverse=league.game.higher_wins)
        for label, at in (("Best", 0), ("Worst", -1)) if played else ():
            clips.append(
                Clip(run.id, played[at].trial, f"{label} trial, scoring {played[at].score:g}")
            )
    ends = [(s.score or 0) + sign * (s.ci95 or 0) for _, s in history for sign in (-1, 1)]
    return {
        "alias": team.alias,
        "row": row,
        "history": history,
        "axis": _axis(ends),
        "clips": clips,
    }


def finals(league: League, *, public: bool) -> View:
    """Pairings come in the order of a show: the best qualifiers meet last."""
    view, records = table(league, public=public), league.records()
    entries = {row.team: entry for row, entry in standings.finalists(league, aliases=True)}
    places = {name: place for place, name in enumerate(entries)}
    pairings = []
    for pairing in view["table"].pairings:
        run = records.run_of("pairing", *(entries[name] for name in pairing.teams))
        assert run
        pairings.append({**vars(pairing), "run": run.id, "halves": _halves(league, run)})
    pairings.sort(key=lambda each: sorted(-places[name] for name in each["teams"]))
    heats = []
    for number, heat in enumerate(view["table"].heats):  # with its winner's first trial, to watch
        run = records.run_of("heats", entries[heat.teams[0]])
        assert run
        first = trials_of(league, run)[number * heat.trials]
        trial = first.trial if first.verdict == "ok" else None
        heats.append({**vars(heat), "run": run.id, "trial": trial})
    return view | {
        "pairings": pairings,
        "heats": heats,
        "finals": [*map(vars, view["table"].finals)],
    }


def _halves(league: League, run: Run) -> list[View]:
    """For each seating: the trial whose margin is nearest the mean, and the totals so far."""
    sides = list(zip(trials_of(league, run, 0), trials_of(league, run, 1), strict=True))
    halves = []
    for leg in legs_of(league.game, "pairing", run.terms.trials)[0]:
        own = sides[leg.trials.start : leg.trials.stop]
        mean = sum(one.score - other.score for one, other in own) / len(own)
        watchable = [
            (abs(one.score - other.score - mean), one.trial)
            for one, other in own
            if "ok" in (one.verdict, other.verdict)
        ]
        so_far = sides[: leg.trials.stop]
        halves.append(
            {
                "trial": min(watchable)[1] if watchable else None,
                "played": len(so_far),
                "totals": [sum(pair[side].score for pair in so_far) for side in (0, 1)],
            }
        )
    return halves


def replay(league: League, run_id: int, trial: int, *, public: bool) -> Replay | None:
    """For the public, only of a run that is over and is no secret of the close."""
    records = league.records()
    run = records.runs.get(run_id)
    if run is None or run.left or run.voided is not None:
        return None
    if public and run.kind != "provisional" and not records.published:
        return None
    return next(replays_of(league, run, trial), None)
