"""The standings, always computed from the stored trials."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Literal

from simplerace_league import ranking
from simplerace_league.league import League
from simplerace_league.ranking import Finalist, Heat, Pairing, Qualifier, Score
from simplerace_league.records import Entry, Records, Run, Team, finals_kind, seed_hash
from simplerace_league.results import trials_of
from simplerace_league.teams import MAX_TEAMS


@dataclass
class Standings:
    name: str
    game: str
    phase: Literal["open", "closed", "published"]
    provisional: bool
    standard: bool  # comparable with published scores
    seed_hash: str
    seed: str | None
    qualifying: list[Qualifier]
    finals: list[Finalist]
    pairings: list[Pairing]
    heats: list[Heat]  # in place of pairings, in a game with one seat
    champion: str | None  # once the finals are over, and unless first place is shared


def standings(league: League, *, public: bool = False, aliases: bool = False) -> Standings:
    """The public's have aliases, and nothing of the close until it is published."""
    with league.transaction("DEFERRED"):
        records, game = league.records(), league.game
        final = bool(records.published if public else records.closed)
        aliases = aliases or public
        table = qualifying(league, final=final, aliases=aliases)
        rows = [row for row, _ in table]
        runs = [records.run_of("closing" if final else "provisional", entry) for _, entry in table]
        best = finalists(league, aliases=aliases) if final else []
        finals, names = finals_runs(league, best), {entry.id: row.team for row, entry in best}
        pairings, heats = _pairings(league, finals, names), _heats(league, finals, names)
        places = ranking.rank_finalists(game, [row for row, _ in best], pairings, heats)
        return Standings(
            name=league.settings.name,
            game=game.name,
            phase="published" if records.published else "closed" if records.closed else "open",
            provisional=not final,
            standard=final and all(run.terms.are_standard(game) for run in runs if run),
            seed_hash=seed_hash(records.seed),
            seed=hex(records.seed) if final else None,
            qualifying=rows,
            finals=places,
            pairings=pairings,
            champion=ranking.champion_of(places, pairings, heats),
            heats=heats,
        )


def qualifying(
    league: League, *, final: bool, aliases: bool = False, until: float | None = None
) -> list[tuple[Qualifier, Entry]]:
    """Every team that has entered, best first. Of equal scores, the earlier entry comes first."""
    records = league.records()
    found = [_counted(records, team, final, until) for team in records.teams.values()]
    entries, rows = {}, []
    for entry, run in sorted(filter(None, found), key=lambda each: each[0].received):
        team = records.teams[entry.team]
        row = Qualifier(
            **vars(score_of(league, run) if run else Score()),
            team=team.alias if aliases else team.name,
            entry="connected" if entry.kind == "connected" else "hosted",
            version=entry.version,
            fresh_seed=bool(final and run and run.seed != records.seed),
        )
        if team.disqualified is not None:
            row.verdict = "disqualified"
        entries[row.team] = entry
        rows.append(row)
    return [(row, entries[row.team]) for row in ranking.rank_qualifiers(league.game, rows)]


def _counted(
    records: Records, team: Team, final: bool, until: float | None
) -> tuple[Entry, Run | None] | None:
    entry = records.standing(team, until)
    if entry is None:
        return None
    # While a new version waits for its provisional score, the one before it is shown.
    earlier = [] if final else records.versions[team.id][: entry.version - 1]
    for each in [entry, *(each for each in reversed(earlier) if not each.failed)]:
        run = records.run_of("closing" if final else "provisional", each)
        if run and not run.left:
            return each, run
    return entry, None


def score_of(league: League, run: Run) -> Score:
    """Of a finished qualifying run."""
    return _score_of(league, run.id)


@lru_cache(maxsize=2 * MAX_TEAMS)
def _score_of(league: League, run: int) -> Score:
    """A finished run's trials never change."""
    return ranking.score_of(league.game, trials_of(league, league.records().runs[run]))


def finalists(league: League, *, aliases: bool = False) -> list[tuple[Qualifier, Entry]]:
    """Nobody until all closing runs are played. What came after `publish` has no part."""
    records = league.records()
    table = qualifying(league, final=True, aliases=aliases, until=records.published)
    if not records.closed or any(row.verdict == "pending" for row, _ in table):
        return []
    eligible = [(row, entry) for row, entry in table if row.rank and not entry.failed]
    return eligible[: records.facts["finalists"]]


def fixtures(league: League, best: list[tuple[Qualifier, Entry]]) -> list[tuple[Entry, ...]]:
    """The sides of each of the finals' runs."""
    entries = sorted((entry for _, entry in best), key=lambda each: each.team)
    return list(combinations(entries, min(league.game.seats, 2))) if len(best) > 1 else []


def finals_runs(league: League, best: list[tuple[Qualifier, Entry]]) -> list[Run | None]:
    """For each fixture its run, once that is played out."""
    records, kind = league.records(), finals_kind(league.game)
    runs = (records.run_of(kind, *sides) for sides in fixtures(league, best))
    return [run if run and not run.left else None for run in runs]


def _pairings(league: League, runs: list[Run | None], names: dict[int, str]) -> list[Pairing]:
    return [
        ranking.pairing_of(
            league.game,
            [names[entry.id] for entry in run.entries],
            [trials_of(league, run, side) for side in (0, 1)],
        )
        for run in runs
        if run and run.kind == "pairing"
    ]


def _heats(league: League, runs: list[Run | None], names: dict[int, str]) -> list[Heat]:
    """Nobody drops out until all have played."""
    played = {run.entries[0].id: run for run in runs if run and run.kind == "heats"}
    if not played or None in runs:
        return []
    trials = {team: trials_of(league, played[entry]) for entry, team in names.items()}
    size = next(iter(played.values())).size // (league.records().facts["finalists"] - 1)
    return ranking.heats_of(league.game, trials, size)
