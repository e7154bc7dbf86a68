"""A practice race against another team's hosted entry, whose code and output stay unseen."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace

from simplerace_errors import UserError
from simplerace_league.league import League
from simplerace_league.play import jobs
from simplerace_league.sandbox.hosted_bot import HostedBot, HostFault
from simplerace_protocol import Fault
from simplerace_server import practice
from simplerace_server.budget import Cap
from simplerace_server.connection import Connection
from simplerace_server.match import Player

MAX_MINUTES = 10


async def spar(
    league: League, connection: Connection, builtin: jobs.BuiltinCommand, places: asyncio.Semaphore
) -> bool:
    """Returns False unless the bot asks for a team, by its public name, and may."""
    hello, settings, records = connection.hello, league.settings, league.records()
    wanted = hello.play.opponent
    if not settings.sparring or not wanted or wanted in league.game.house_bots:
        return False
    hosted = {
        team.alias.casefold(): (team.alias, entry)
        for team in records.teams.values()
        if (entry := records.standing(team)) and entry.kind != "connected" and not team.disqualified
    }
    if wanted.casefold() not in hosted:
        raise Fault("bad_message", f"{wanted!r} is no house bot, and no hosted team's public name")
    alias, entry = hosted[wanted.casefold()]
    request = hello.play.model_copy(update={"opponent": None})
    try:
        planned = practice.plan(league.game, request, [hello.name, alias])
    except UserError as error:
        raise Fault("bad_message", f"in hello, {error}") from None
    if places.locked():
        raise Fault("busy", "all places for sparring are taken; try again in a minute")

    connection.tell(practice.welcome(league.game))
    source = jobs.source_of(league, entry, builtin)
    try:
        async with places, AsyncExitStack() as stack, asyncio.timeout(60 * MAX_MINUTES):
            opponent = Player(alias, source.house)
            if not source.house:
                match = replace(planned.match, cap=Cap(settings.step_ms, settings.reserve_ms))
                opponent = await HostedBot(source, jobs.host_of(league), stack).seat(match)
                opponent.name, opponent.is_entrant = alias, False
            await practice.run(planned, [connection], others=[opponent])
    except TimeoutError:
        raise Fault("timeout", f"sparring ends after {MAX_MINUTES} minutes; ask for less") from None
    except HostFault:
        raise Fault("busy", "the league could not start that bot; tell the organiser") from None
    return True
