"""What a league offers to a bot, so that its author can check it before handing it in."""

import sys
from dataclasses import dataclass

from simplerace_league.contest.requirements import Python
from simplerace_league.operations import Group, operation
from simplerace_league.people.callers import Caller
from simplerace_league.sandbox.bubblewrap import Host, describe
from simplerace_league.sandbox.languages import known_languages, usual_programs
from simplerace_league.store.folder import League


@dataclass
class Environment:
    game: str
    step_ms: float
    languages: dict[str, str]  # each with its program and version; empty until they are tried
    # These two are unknown on a cluster, whose workers have their own.
    programs: dict[str, bool]  # whether it has each of the usual compilers and interpreters
    python: Python | None


@operation("environment", "read", Group.SETUP, command=None)
def environment(league: League, caller: Caller) -> Environment:
    """Show the game, the time for a step, and the languages and packages that bots can use."""
    settings = league.settings
    host = Host.of(settings, league.folder)
    programs = {} if settings.cluster else usual_programs(host)
    languages = known_languages(host)
    return Environment(settings.game, settings.step_ms, languages, programs, python_of(league))


def python_of(league: League) -> Python | None:
    if league.settings.cluster:
        return None
    found = describe(league.settings.python)
    return Python(found.version, sys.platform, found.packages, found.modules)
