"""The ladder as it was at the freeze. It goes by facts whose time is stored, so it stays still."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from simplerace_league.access import ladder_frozen_at
from simplerace_league.ladder.rules import Ladder, bot_of
from simplerace_league.people.callers import PUBLIC
from simplerace_league.records import Run, RunSettings, Status, Team, Teams
from simplerace_league.store.folder import League

NOTE = "ladder_before_freeze"  # in the metadata, as league.toml keeps no past


def settings_to_note(league: League, status: Status) -> dict[str, Any] | None:
    """The ladder's settings, unless they are noted already or came after the freeze."""
    if not status.ladder or status.published:
        return None
    noted = league.metadata().get(NOTE)
    if noted and ladder_frozen_at(PUBLIC, status, league.now()):
        return None
    current = {"bots": [*status.ladder.bots], "settings": status.run_settings["ladder"]._asdict()}
    return None if current == noted else current


def note_settings(league: League, status: Status) -> None:
    if current := settings_to_note(league, status):
        league.write.set_metadata(NOTE, current)


def as_at(league: League, ladder: Ladder, moment: float) -> Ladder:
    status = ladder.status
    if status.ladder and (noted := league.metadata().get(NOTE)):
        status = replace(
            status,
            ladder=status.ladder._replace(bots=noted["bots"]),
            run_settings={**status.run_settings, "ladder": RunSettings(**noted["settings"])},
        )
    last_rulings = {
        event.team: event.action
        for event in league.read.events("disqualify", "reinstate")
        if event.time <= moment
    }
    # When a version started or failed is not stored, but only one that had started gets a match.
    matched = league.read.matched_entries(moment)

    def rewound(teams: Teams) -> Teams:
        return {
            number: _team_at(team, moment, matched, is_out=last_rulings.get(number) == "disqualify")
            for number, team in teams.items()
        }

    bots = {n: bot for n, bot in rewound(ladder.builtin_teams).items() if bot.versions}
    return replace(
        ladder,
        status=status,
        teams=rewound(ladder.teams),
        builtin_teams=bots,
        pruned_matches=lambda entries: _matches_at(ladder.pruned_matches(entries), moment),
    )


def _team_at(team: Team, moment: float, matched: Collection[int], *, is_out: bool) -> Team:
    bots = {bot_of(each) for each in team.versions if each.id in matched}
    return replace(
        team,
        disqualified="disqualified" if is_out else None,
        decisions=tuple(each for each in team.decisions if each.time <= moment),
        versions=tuple(
            each._replace(started=True)
            for each in team.versions
            if each.received <= moment and bot_of(each) in bots
        ),
        runs=_matches_at(team.runs, moment),
    )


def _matches_at(runs: Iterable[Run], moment: float) -> tuple[Run, ...]:
    return tuple(
        run if run.voided is None else run._replace(voided=None)
        for run in runs
        if run.kind == "ladder" and not run.left and run.updated <= moment
        if not run.was_void_at(moment)
    )
