"""Who is asking, and what is secret from whom. Every query decides that by these functions."""

from collections.abc import Mapping
from math import inf
from typing import Any

from simplerace_games.game import Game
from simplerace_games.registry import Origin
from simplerace_league.people.callers import Caller
from simplerace_league.records import OPEN_RUNS, Run, Status
from simplerace_league.store.folder import League


def sees_final_results(caller: Caller, status: Status) -> bool:
    """That is the closing seed and scores, the finals, and their replays."""
    return bool(status.closed if caller.is_staff or caller.role == "stage" else status.published)


def ladder_frozen_at(caller: Caller, status: Status, now: float) -> float | None:
    """From the freeze until `publish`, the public and the teams see the ladder as it was then."""
    freeze = status.ladder.freeze if status.ladder else None
    is_hidden = caller.role in ("public", "team") and not status.published
    return freeze if freeze and freeze < now and is_hidden else None


def sees_run(caller: Caller, status: Status, run: Run, now: float) -> bool:
    if run.is_for_marks:  # a late version could be fitted to its seed
        return caller.is_staff
    if run.kind in ("challenge", "head_to_head"):
        return caller.is_staff or any(e.team == caller.team for e in run.entries)
    if run.kind == "ladder":
        return run.updated <= (ladder_frozen_at(caller, status, now) or run.updated)
    return run.kind == "provisional" or sees_final_results(caller, status)


def sees_replay(caller: Caller, status: Status, run: Run, now: float) -> bool:
    """A replay holds its run's seed, so nobody gets one until the run is over."""
    frozen_at = ladder_frozen_at(caller, status, now) if run.kind == "ladder" else None
    is_void = run.was_void_at(frozen_at or inf)
    return not run.left and not is_void and sees_run(caller, status, run, now)


def sides_to_study(caller: Caller, run: Run) -> list[int]:
    """The sides whose notes the caller sees, and for which it may download the replay."""
    if run.kind not in OPEN_RUNS:
        return []
    return [
        n for n, entry in enumerate(run.entries) if caller.is_staff or entry.team == caller.team
    ]


def is_secret_map(game: Game, rules: Mapping[str, Any]) -> bool:
    """Say whether these rules hold a map that bots may not know."""
    maps, chosen = game.maps, rules.get("map", "")
    return bool(maps and chosen not in maps.names and maps.public(chosen) is None)


def gets_replay_file(caller: Caller, game: Game, run: Run) -> bool:
    """A file holds the rules, and so the text of the map."""
    return caller.is_staff or not is_secret_map(game, run.settings.rules)


def shown_rules(rules: Mapping[str, Any]) -> dict[str, Any]:
    """The text of a map may be a secret."""
    return {
        key: "the organiser's own" if isinstance(value, str) and "{" in value else value
        for key, value in rules.items()
    }


def hides_game_source(league: League | None, game: Game) -> bool:
    """A plug-in is secret unless this league plays and shows it. Next year's may be installed."""
    is_shown = league and league.settings.show_game_source and game.name == league.game.name
    return bool(Origin.of(game).package) and not is_shown


def sees_real_names(caller: Caller) -> bool:
    return caller.is_staff


def revision(league: League) -> object:
    """Something that differs after any change to the teams, the results or the settings."""
    rules = league.settings.ladder_rules
    is_frozen = bool(rules and rules.freeze and rules.freeze < league.now())
    return league.read.revision(), league.settings, is_frozen
