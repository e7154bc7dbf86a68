"""The search for copies that runs by itself, among the versions that each milestone marks.

Each version answers the recording once, in a run. So a late version costs one more job.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgpack

from simplerace_league.contest.standings import Rankings
from simplerace_league.copies import similarity
from simplerace_league.copies.similarity import Answers, Compared, Kind
from simplerace_league.operations import (
    guarded,
)
from simplerace_league.people.callers import Caller
from simplerace_league.play.recording import recording_of, why_left_out
from simplerace_league.records import STARTER, Entry, FlaggedPair, Run, Teams, WantedRun
from simplerace_league.store.folder import League


class Search(NamedTuple):
    milestone: str
    marked: list[Entry]
    runs: list[WantedRun]  # also those of the built-in bots, the benchmarks and earlier leagues
    missing_bots: list[str]  # built-in ones that have no team yet

    @property
    def is_ready(self) -> bool:
        return not self.missing_bots and all(each.is_finished for each in self.runs)


class Found(NamedTuple):
    milestone: str
    drives_like: dict[int, str]  # by entry, for each that was marked
    pairs: list[FlaggedPair]


def searches_due(
    tables: Rankings, marked: Iterable[tuple[str, Entry]], compared: Mapping[str, set[int]]
) -> list[Search]:
    by_milestone: dict[str, dict[int, Entry]] = defaultdict(dict)
    for key, entry in marked:
        by_milestone[key][entry.id] = entry
    return [
        _search(tables, key, list(entries.values()))
        for key, entries in by_milestone.items()
        if not entries.keys() <= compared.get(key, set())
    ]


def _search(tables: Rankings, key: str, marked: list[Entry]) -> Search:
    status, there = tables.status, {team.name: team for team in tables.builtin_teams.values()}
    # With no code among them, there is nothing to ask.
    entries = [each for each in marked if each.kind == "code" and not each.erased]
    bots = [STARTER, *status.game.house_bots, *status.trained_bots] if entries else []
    benchmarks = (team for team in tables.teams.values() if team.is_benchmark and entries)
    entries += [each for team in benchmarks for each in team.versions[-1:] if each.kind == "code"]
    earlier = (team for team in tables.earlier_teams.values() if entries)
    entries += [each for team in earlier for each in team.versions if not each.erased]
    entries += [there[name].versions[0] for name in bots if name in there]
    runs = [
        WantedRun("answers", (each,), status.run_of(tables.team(each.team), "answers", each))
        for each in entries
    ]
    return Search(key, marked, runs, [name for name in bots if name not in there])


def compare(league: League, search: Search) -> Found:
    """Compare the stored answers. It may take seconds, and changes nothing."""
    found = Found(search.milestone, dict.fromkeys((each.id for each in search.marked), ""), [])
    runs = [each.run for each in search.runs if each.run]
    if not runs:
        return found
    entries = {str(run.entries[0].id): run.entries[0] for run in runs}
    with league.db.reading():
        earlier = league.read.earlier_teams()
        answers = {run.entries[0].content: _answers(league, run) for run in runs}
    bots = [Compared(name, _kind(e, earlier), None, e.content) for name, e in entries.items()]
    recording = recording_of(league.game, runs[0].settings, runs[0].seed)
    trained = league.status().trained_bots
    for pair in similarity.compare(league.game, bots, answers, recording.repeated_steps).pairs:
        one, other = sorted(
            (entries[bot.name] for bot in pair.bots), key=lambda e: e.id not in found.drives_like
        )
        if not pair.flagged or one.team == other.team or one.id not in found.drives_like:
            continue
        found.pairs.append(FlaggedPair(one.id, other.id, pair.similarity))
        if other.kind == "builtin" and other.content in trained:
            found.drives_like[one.id] = found.drives_like[one.id] or other.content
    return found


@guarded("change", "league")
def store_comparisons(league: League, caller: Caller, comparisons: Sequence[Found]) -> None:
    for found in comparisons:
        league.write.save_comparison(found.milestone, found.drives_like, found.pairs)
        for entry, bot in found.drives_like.items():
            league.write.set_drives_like(entry, bot)


def _kind(entry: Entry, earlier: Teams) -> Kind:
    if entry.team in earlier:
        return "earlier"
    if entry.kind != "builtin":
        return "team"
    return "starter" if entry.content == STARTER else "builtin"


def _answers(league: League, run: Run) -> Answers | str:
    answers = msgpack.unpackb(next(league.read.replays(run)))
    problem, late_steps = league.read.logs(run)[0].problem, league.read.trials(run)[0].late_steps
    return why_left_out(problem, late_steps, answers) or answers
