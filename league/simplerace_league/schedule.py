"""Which runs a league wants now, and the organiser's moves that change that.

Nothing is queued. What is due follows from the stored state, so a restart needs no recovery.
"""

import json
import secrets
from collections.abc import Iterator

from simplerace_errors import UserError
from simplerace_league import standings
from simplerace_league.entries import why_refused
from simplerace_league.league import League
from simplerace_league.records import Entry, Run, RunKind, Team, Terms, finals_kind, finals_seed

Wanted = tuple[RunKind, tuple[Entry, ...]]


def due(league: League) -> list[Run]:
    """Close the league if it is time, create the runs that it wants, and return the unfinished."""
    deadline = league.settings.updates_close
    if deadline and league.now() > deadline.timestamp():
        close(league, deadline.timestamp())
    records = league.records()
    wanted = list(_wanted(league))
    if any(not records.run_of(kind, *entries) for kind, entries in wanted):
        with league.transaction():
            records, wanted = league.records(), list(_wanted(league))
            rows = [
                _new_run(league, *each) for each in wanted if not records.run_of(each[0], *each[1])
            ]
            league.db.executemany(
                "INSERT INTO runs (kind, entry, rival, seed, terms) VALUES (?, ?, ?, ?, ?)", rows
            )
            records = league.records()
    runs = (records.run_of(kind, *entries) for kind, entries in wanted)
    return sorted((run for run in runs if run and run.left), key=lambda run: run.id)


def place_in_queue(league: League, team: Team) -> int | None:
    """Of its provisional run, from 1. The place of a closing run could hint at the results."""
    runs = [run for run in due(league) if run.kind == "provisional" and not run.is_live]
    places = (place for place, run in enumerate(runs, 1) if run.entries[0].team == team.id)
    return next(places, None)


def _wanted(league: League) -> Iterator[Wanted]:
    records, now = league.records(), league.now()
    for team in records.teams.values():
        entry = records.standing(team)
        if entry is None or team.disqualified is not None:
            continue
        if not records.closed or why_refused(league, team, now) is None:
            yield "provisional", (entry,)
        if records.closed:
            yield "closing", (entry,)
            earlier = records.standing(team, records.published)
            if earlier and earlier != entry:  # the finals go by this one
                yield "closing", (earlier,)
    if records.closed:
        for sides in standings.fixtures(league, standings.finalists(league)):
            yield finals_kind(league.game), sides


def _new_run(league: League, kind: RunKind, entries: tuple[Entry, ...]) -> tuple[object, ...]:
    records, entry = league.records(), entries[0]
    after_publishing = records.published and entry.received > records.published
    if kind == finals_kind(league.game):
        seed = finals_seed(records.seed, [each.team for each in entries])
    elif kind == "closing" and entry.kind != "connected" and not after_publishing:
        seed = records.seed
    else:
        seed = secrets.randbits(128)
    terms = terms_now(league, kind)._asdict() if kind == "provisional" else records.facts[kind]
    return kind, entry.id, entries[1].id if entries[1:] else None, hex(seed), json.dumps(terms)


def terms_now(league: League, kind: RunKind) -> Terms:
    settings = league.settings
    trials = {
        "provisional": min(settings.provisional_trials, settings.trials),
        "closing": settings.trials,
        "pairing": settings.finals_trials,
        "heats": settings.finals_trials * (settings.finalists - 1),
    }
    changes = settings.rules | (settings.finals_rules if kind == finals_kind(league.game) else {})
    rules = league.game.rules(changes)._asdict()
    return Terms(trials[kind], rules, settings.step_ms, settings.reserve_ms, settings.network_ms)


def _fix_terms(league: League) -> None:
    """All closing runs and finals are played under the settings of this moment."""
    kinds: list[RunKind] = ["closing", finals_kind(league.game)]
    for kind in kinds:
        league.set_fact(kind, terms_now(league, kind)._asdict())
    league.set_fact("finalists", league.settings.finalists)


def terms_edited_since_the_close(league: League) -> list[str]:
    records = league.records()
    kinds: list[RunKind] = ["closing", finals_kind(league.game)] if records.closed else []
    edited = {
        key
        for kind in kinds
        for key, value in terms_now(league, kind)._asdict().items()
        if value != records.facts[kind][key]
    }
    return sorted(edited)


def close(league: League, moment: float) -> None:
    if league.records().closed:
        return
    with league.transaction():
        if not league.records().closed:
            league.set_fact("closed", moment)
            _fix_terms(league)
            league.log_event("league closed")


def reopen(league: League, reason: str) -> None:
    deadline = league.settings.updates_close
    with league.transaction():
        records = league.records()
        if not records.closed:
            raise UserError("the league is open already")
        if records.published:
            raise UserError("the closing seed is public now; give teams extensions instead")
        if deadline and deadline.timestamp() < league.now():
            raise UserError("updates_close has passed; move it in league.toml first")
        league.db.execute("DELETE FROM facts WHERE key = 'closed'")
        runs = [run for run in records.runs.values() if run.kind != "provisional"]
        _void(league, runs, f"reopened: {reason}", None)


def publish(league: League) -> None:
    with league.transaction():
        if league.records().published:
            return
        if not league.records().closed or any(run.kind != "provisional" for run in due(league)):
            raise UserError("the league is not played out; run `simplerace league finals` first")
        league.set_fact("published", league.now())
        league.log_event("results published")


def rejudge(league: League, team: Team | None, reason: str) -> None:
    """Have one team's runs played again, or everyone's under today's league.toml."""
    with league.transaction():
        records = league.records()
        entries = records.versions[team.id] if team else list(records.entries.values())
        ids = {entry.id for entry in entries}
        # Earlier versions keep their provisional scores, as history.
        current = {records.standing(each) for each in records.teams.values()}
        runs = [
            run
            for run in records.runs.values()
            if any(entry.id in ids for entry in run.entries)
            and (
                run.kind != "provisional"
                or run.entries[0].failed
                or (run.entries[0] in current and not records.closed and not run.is_live)
            )
        ]
        league.db.executemany(
            "UPDATE entries SET started = NULL, problem = NULL WHERE id = ?",
            [[entry.id] for entry in entries if entry.failed],
        )
        if records.closed and not team:
            _fix_terms(league)
        _void(league, runs, f"rejudged: {reason}", team)


def _void(league: League, runs: list[Run], reason: str, team: Team | None) -> None:
    rows = [[reason, run.id] for run in runs]
    league.db.executemany("UPDATE runs SET voided = ? WHERE id = ? AND voided IS NULL", rows)
    league.log_event(reason, team)
