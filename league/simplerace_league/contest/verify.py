"""Checking an export from its own files.

Its replays give the scores. The league's own functions then derive the ranks, the finalists, the
pairings and the champion, and all of that must be what the export lists.
"""

import json
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from simplerace_games import find_game
from simplerace_games.game import Game
from simplerace_games.registry import Origin
from simplerace_league.contest import ranking, schedule
from simplerace_league.contest.archive import (
    FORMAT,
    RESULTS,
    Disqualification,
    ExportedDecisions,
    ExportedEntry,
    ExportedLadder,
    ExportedRun,
)
from simplerace_league.contest.ranking import BriefScore, Score
from simplerace_league.contest.schedule import attempt_seed
from simplerace_league.contest.standings import Rankings, Standings, seed_hash
from simplerace_league.ladder.rules import MatchScore, match_score
from simplerace_league.records import (
    Decision,
    Entry,
    EntryKind,
    LadderRules,
    Run,
    RunKind,
    RunSettings,
    Status,
    Team,
    Teams,
    TrialScore,
    finals_kind,
    plan_of,
)
from simplerace_protocol.errors import UserError
from simplerace_protocol.records import parse_seed
from simplerace_protocol.validation import stored_fields
from simplerace_server.launch.workers import Workers
from simplerace_server.play.replay import MAX_BYTES, Replay, recompute

Track = Callable[[Iterator[Any], int], Iterable[Any]]
PUBLISHED = 1e9  # entries are given times before or after this, in their order


class Export(NamedTuple):
    standings: Standings
    runs: list[ExportedRun]
    decisions: ExportedDecisions | None


class Confirmation(NamedTuple):
    standings: Standings
    decisions: ExportedDecisions
    unchecked: list[str]  # teams whose part in the finals an export of 1.0.0 cannot prove


class _Replayed:
    """The results of an export's runs. A run's id is its position."""

    def __init__(self, game: Game, sides: list[list[list[TrialScore]]]) -> None:
        self._game, self._sides = game, sides
        self.taken_as_listed: dict[int, Score] = {}

    def trials(self, run: Run, side: int = 0) -> Sequence[TrialScore]:
        return self._sides[run.id][side]

    def score(self, run: Run) -> Score:
        return self.taken_as_listed.get(run.id) or ranking.score_of(self._game, self.trials(run))

    def brief_score(self, run: Run) -> BriefScore:
        return ranking.brief_score_of(self._game, [each.score for each in self.trials(run)])

    def match_score(self, run: Run) -> MatchScore:
        return match_score(self._game, self._sides[run.id])


def verify(
    path: Path,
    workers: Workers,
    announced_hash: str | None = None,
    track: Track = lambda items, _: items,
) -> Confirmation:
    """Check an export, and raise a UserError at the first thing that does not hold."""
    export = _read_export(path)
    listed, game = export.standings, find_game(export.standings.game)
    is_announced = announced_hash in (None, listed.seed_hash)
    require(
        is_announced,
        "the export's seed is not the one whose hash was announced",
        "if the league was reopened, give the hash that was announced then",
    )
    is_its_seed = seed_hash(parse_seed(listed.seed)) == listed.seed_hash
    require(is_its_seed, "the closing seed does not match its hash")
    decisions, unchecked = (
        (export.decisions, []) if export.decisions else _infer_decisions(export, game)
    )
    runs = [*export.runs, *decisions.earlier_runs]
    matches = decisions.ladder.runs if decisions.ladder else []
    status = _status(listed, game, decisions, runs, matches)

    replayed = workers.map(partial(_replay_run, path, game.name), [*runs, *matches])
    results = _Replayed(game, list(track(replayed, len(runs) + len(matches))))
    teams = _teams(status, decisions, export.runs, results)
    for row in listed.finals:
        if row.team in unchecked:
            _take_as_listed(status, teams, row, results)
    tables = Rankings(status, {team.id: team for team in teams.values()}, results)
    if decisions.ladder:
        tables = _with_ladder(tables, decisions.ladder, first_run=len(runs))
    _compare(listed, tables, finals_listed=sum(run.kind != "closing" for run in runs))
    return Confirmation(listed, decisions, unchecked)


def _status(
    listed: Standings,
    game: Game,
    decisions: ExportedDecisions,
    runs: list[ExportedRun],
    matches: list[ExportedRun],
) -> Status:
    settings: dict[RunKind, RunSettings] = {}
    fit = all(run.kind in ("closing", finals_kind(game)) for run in runs)
    require(fit and all(run.kind == "ladder" for run in matches), "a run is of the wrong kind")
    for run in (*runs, *matches):
        own = _run_settings(run.trials, run.rules)
        is_same = settings.setdefault(run.kind, own) == own
        require(is_same, f"the {run.kind} runs have different trials or rules")
    if heats := settings.get("heats"):
        fits = decisions.finalists > 1 and heats.trials % (decisions.finalists - 1) == 0
        require(fits, "the heats do not fit their runs")
    settings.setdefault("closing", _run_settings(0, {}))
    published = PUBLISHED if listed.phase == "published" else None
    seed, finalists = parse_seed(listed.seed), decisions.finalists
    return Status(listed.name, game, seed, finalists, settings, closed=1, published=published)


def _run_settings(trials: int, rules: dict[str, Any]) -> RunSettings:
    return RunSettings(trials, rules, step_ms=0, reserve_ms=0, network_ms=0)


def _entry(number: int, team: int, version: int, received: float, kind: EntryKind) -> Entry:
    return Entry(number, team, version, received, kind, "", size=0, started=True, problem=None)


def _teams(
    status: Status, decisions: ExportedDecisions, runs: list[ExportedRun], results: _Replayed
) -> dict[str, Team]:
    """The teams by name, as the league held them."""
    out = {each.team for each in decisions.disqualifications if not each.undone}
    teams: dict[str, Team] = {}
    for number, each in enumerate(decisions.entries, 1):
        reason = "disqualified" if each.team in out else None
        new = Team(each.team_number, each.team, each.team, is_benchmark=each.benchmark)
        team = teams.get(each.team, new)
        received = PUBLISHED + number if each.after_publishing else number
        entry = _entry(number, team.id, each.version, received, each.kind)
        versions = (*team.versions, entry._replace(started=not each.failed, erased=each.erased))
        chosen = (Decision(number, "choice", milestone="", value=number, time=0, reason=""),)
        teams[each.team] = replace(team, versions=versions, decisions=chosen, disqualified=reason)
    require(len({team.id for team in teams.values()}) == len(teams), "two teams have one number")

    for number, listed in enumerate([*runs, *decisions.earlier_runs]):
        who = " v ".join(listed.teams)
        require(teams.keys() >= set(listed.teams), f"{who} is not among the entries")
        counts_now = listed.kind == "closing" and number < len(runs)
        sides = tuple(teams[name].versions[-1 if counts_now else 0] for name in listed.teams)
        run = _finished_run(status, number, listed.kind, sides, listed.seed)
        seed = schedule.common_seed(status, run.kind, sides)
        require(
            seed in (None, run.seed), f"the seed of {who} does not follow from the closing seed"
        )
        if sides[0].failed:
            played = any(each.verdict == "ok" for each in results.trials(run))
            require(not played, f"{who} is said never to have started, but it played")
        team = teams[listed.teams[0]]
        require(not team.run_of(run.kind, *sides), f"{who} has two {run.kind} runs")
        teams[team.name] = replace(team, runs=(*team.runs, run))
    return teams


def _with_ladder(tables: Rankings, listed: ExportedLadder, first_run: int) -> Rankings:
    """Add the ladder's matches, and check the ratings that follow from them."""
    rules = LadderRules(listed.matches, listed.bots, chooses_finalists=listed.chooses_finalists)
    status, builtin_teams = replace(tables.status, ladder=rules), {}
    for position, bot in enumerate(listed.bots):
        number = min([0, *tables.teams]) - 1 - position
        entry = _entry(number, number, version=1, received=0, kind="builtin")._replace(content=bot)
        builtin_teams[number] = Team(number, bot, bot, versions=(entry,), is_builtin=True)
    ladder = replace(tables, status=status, builtin_teams=builtin_teams).ladder()
    players = {ladder.name_of(team): entry for team, entry in ladder.players.values()}
    seeds = {status.seed}
    own: dict[int, list[Run]] = defaultdict(list)
    for number, match in enumerate(listed.runs, first_run):
        who = " v ".join(match.teams)
        require(len(players.keys() & {*match.teams}) == 2, f"{who} is no match of the ladder")
        require(match.seed not in seeds, f"a match of {who} repeats a seed")
        seeds.add(match.seed)
        sides = tuple(players[name] for name in match.teams)
        own[sides[0].team].append(_finished_run(status, number, "ladder", sides, match.seed))

    def with_matches(teams: Teams) -> Teams:
        return {n: replace(team, runs=(*team.runs, *own[n])) for n, team in teams.items()}

    teams, bots = with_matches(tables.teams), with_matches(builtin_teams)
    tables = Rankings(status, teams, tables.results, builtin_teams=bots)
    derived = {row.team: asdict(row) for row in tables.ladder().rows.values()}
    is_same = {str(row.get("team")): row for row in listed.ladder} == derived
    require(is_same, "the ladder's ratings do not follow from its replays")
    return tables


def _finished_run(
    status: Status, number: int, kind: RunKind, sides: tuple[Entry, ...], seed: int
) -> Run:
    settings = status.run_settings[kind]
    size = settings.size(status.game, kind)
    stored = (range(size),)
    return Run(
        number, kind, sides, seed, settings, attempts=0, voided=None, size=size, stored=stored
    )


def _compare(listed: Standings, tables: Rankings, finals_listed: int) -> None:
    derived = tables.standings(final=True)
    rows = {row.team: row for row in derived.qualifying}
    for row in listed.qualifying:
        score = rows[row.team].score if row.team in rows else None
        require(
            row.score == score,
            f"{row.team} is listed with {row.score}, but its replays give {score}",
        )
    # A replay does not say which steps were late.
    as_listed = [replace(row, late_steps=0) for row in listed.qualifying]
    require(as_listed == derived.qualifying, "the qualifying ranks do not follow from the scores")
    require(
        listed.standard == derived.standard or not rows,
        "the export is wrong about whether it used the game's standard trials and rules",
    )

    finalists = tables.finalists()
    names = [each.row.team for each in finalists]
    require(
        sorted(names) == sorted(row.team for row in listed.finals),
        f"the finalists do not follow from the scores, which give {', '.join(names) or 'none'}",
    )
    is_whole = schedule.has_played_everything(tables) and finals_listed == len(
        tables.fixtures(finalists)
    )
    require(is_whole, "its runs are not those that the entries and finalists had to play")
    require(
        listed.pairings == derived.pairings, "a pairing's result does not follow from its replays"
    )
    require(listed.heats == derived.heats, "a heat's result does not follow from its replays")
    require(
        (listed.finals, listed.champion) == (derived.finals, derived.champion),
        "the finals' ranks do not follow from the pairings",
    )


def _infer_decisions(export: Export, game: Game) -> tuple[ExportedDecisions, list[str]]:
    """The decisions behind an export of release 1.0.0, as far as its tables show them.

    It lacks the closing run by which a team reached the finals before it handed in again after
    `publish`. Such teams are returned as unchecked.
    """
    listed = export.standings
    closing = {run.teams[0]: run for run in export.runs if run.kind == "closing"}
    in_finals = {row.team: row.qualifying_score for row in listed.finals}
    entries, unchecked = [], []
    for position, row in enumerate(listed.qualifying):
        run = closing.get(row.team)
        all_failed = bool(run and run.faults and len(run.faults[0]) == row.trials)
        is_connected = row.entry == "connected"
        entry = ExportedEntry(
            team=row.team,
            team_number=run.team_numbers[0] if run and run.team_numbers else -1 - position,
            version=row.version,
            kind="connected" if is_connected else "code",
            failed=all_failed and row.team not in in_finals,
            after_publishing=False,
        )
        played_the_finals = is_connected and in_finals.get(row.team) == row.score
        if listed.phase == "published" and row.fresh_seed and not played_the_finals:
            unchecked.append(row.team)
            if row.team in in_finals:
                entries.append(entry)
            entry = entry.model_copy(update={"after_publishing": True})
        entries.append(entry)
    heats = [run.trials // max(1, heat.trials) for run in export.runs[-1:] for heat in listed.heats]
    out = [row.team for row in listed.qualifying if row.verdict == "disqualified"]
    decisions = ExportedDecisions.parse(
        {
            "finalists": heats[0] + 1 if heats else len(listed.finals),
            "entries": entries,
            "disqualifications": [Disqualification(team=team, time="") for team in out],
            "rejudges": [],
            "earlier_runs": [],
        }
    )
    return decisions, unchecked


def _take_as_listed(
    status: Status, teams: dict[str, Team], row: ranking.Finalist, results: _Replayed
) -> None:
    team = teams[row.team]
    run = _finished_run(status, -team.versions[0].id, "closing", team.versions[:1], status.seed)
    results.taken_as_listed[run.id] = Score(row.qualifying_score, verdict="ok")
    teams[team.name] = replace(team, runs=(*team.runs, run))


def _read(export: Path, name: str) -> bytes:
    """Read a file of an export, which is a folder or a zip of one."""
    if ".." in Path(name).parts or Path(name).is_absolute():
        raise UserError(
            "damaged_export", f"{name!r:.80} is outside the export", "get the export again"
        )
    try:
        if export.is_dir():
            with (export / name).open("rb") as file:
                return file.read(MAX_BYTES)
        with zipfile.ZipFile(export) as archive, archive.open(name) as member:
            return member.read(MAX_BYTES)
    except (FileNotFoundError, KeyError, zipfile.BadZipFile):
        raise UserError(
            "damaged_export",
            f"{export} has no {name:.80}",
            "get a complete export",
            operation="export",
        ) from None


def _read_export(export: Path) -> Export:
    damaged = f"{RESULTS} is damaged; get the export again"
    results = stored_fields(json.loads, _read(export, RESULTS), FORMAT, damaged)
    decisions = {key: results[key] for key in ExportedDecisions.model_fields if key in results}
    try:
        if "origin" in results:  # release 1.0.0 did not record it
            _require_game(TypeAdapter(Origin).validate_python(results["origin"]))
        runs = TypeAdapter(list[object]).validate_python(results.get("runs"))
        return Export(
            TypeAdapter(Standings).validate_python(results.get("standings")),
            [ExportedRun.parse(run) for run in runs],
            ExportedDecisions.parse(decisions) if decisions else None,
        )
    except ValidationError:
        raise UserError("damaged_export", f"{RESULTS} is damaged", "get the export again") from None


def _require_game(origin: Origin) -> None:
    try:
        origin.find()
    except UserError as error:
        raise error.within("as for this export") from None


def _replay_run(export: Path, game_name: str, run: ExportedRun) -> list[list[TrialScore]]:
    """Play a run's recorded actions again, and return each side's trials as they really score."""
    game, who = find_game(game_name), " v ".join(run.teams)
    blocks, house = plan_of(game, run.kind, run.trials)
    lineups = {trial: block.lineup for block in blocks for trial in block.trials}
    seeds = {attempt_seed(run.seed, each) for each in range(max(1, run.sittings))}
    sides = range(2 if run.kind in ("pairing", "ladder") else 1)
    require(len(run.teams) == len(run.faults) == len(sides), f"the run of {who} is malformed")
    scores: dict[tuple[int, int], float] = {}
    for name in run.replays:
        try:
            replay = Replay.from_bytes(_read(export, name))
            same = replay.seed in seeds and (replay.game, replay.rules) == (game.name, run.rules)
            require(same, "it has another seed or other rules than its run")
            for trial, true_scores in recompute(replay):
                lineup = lineups.get(trial.trial, ())
                if house and len(lineup) > 1 and not replay.scores_every_seat:
                    lineup = (0, max(lineup))  # as plug-in games too were scored before 2.0.0
                require(len(lineup) == len(trial.seats), f"trial {trial.trial} does not belong")
                for player, seat, score in zip(lineup, trial.seats, true_scores, strict=True):
                    require(score == seat.score, f"trial {trial.trial} really scores {score:g}")
                    if player in sides:
                        scores[player, trial.trial] = score
                    else:
                        require(seat.house == house[player - 1], "it has the wrong house bot")
        except UserError as error:
            raise error.within(f"in {name:.80} of {who}") from None
    for side in sides:
        for trial_number in lineups:
            known = (side, trial_number) in scores or str(trial_number) in run.faults[side]
            require(known, f"trial {trial_number} of {who} has no replay")
    worst = game.worst_score(game.rules(run.rules))
    return [
        [
            TrialScore(
                n,
                scores.get((side, n), worst),
                late_steps=0,
                verdict=run.faults[side].get(str(n), "ok"),
            )
            for n in lineups
        ]
        for side in sides
    ]


def require(condition: object, cause: str, remedy: str = "") -> None:
    if not condition:
        raise UserError("unconfirmed_results", cause, remedy)
