"""A practice race against another team's hosted entry, whose code and output stay unseen."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace

from simplerace_league.people.callers import LEAGUE
from simplerace_league.play import jobs
from simplerace_league.play.runs import sparring_partner
from simplerace_league.sandbox.bubblewrap import Host
from simplerace_league.sandbox.hosted_bot import HostedBot, HostFault
from simplerace_league.store.threads import Threads
from simplerace_protocol import Fault
from simplerace_protocol.errors import UserError
from simplerace_server.connection import Connection
from simplerace_server.play import practice
from simplerace_server.play.budget import Cap
from simplerace_server.play.match import Player

MAX_MINUTES = 10


async def spar(
    threads: Threads,
    connection: Connection,
    builtin: jobs.BuiltinCommand,
    places: asyncio.Semaphore,
) -> bool:
    """Race the bot against the team that it asks for, or return False if it asks for none."""
    league, hello = threads.league, connection.hello
    settings, wanted = league.settings, hello.play.opponent
    is_its_game = hello.game == league.game.name or "game" not in hello.model_fields_set
    if not (settings.sparring and is_its_game and wanted) or wanted in league.game.house_bots:
        return False
    partner = await threads.read(sparring_partner, LEAGUE, wanted)
    if partner is None:
        if hello.game != league.game.name:  # it named no game, so it may mean the usual one
            return False
        raise Fault("bad_message", f"{wanted!r} is no house bot, and no hosted team's public name")
    alias, entry = partner
    source = await threads.read(jobs.source_of, entry, builtin)
    request = hello.play.model_copy(update={"opponent": None})
    try:
        planned = practice.plan(league.game, request, [hello.name, alias])
    except UserError as error:
        raise Fault("bad_message", f"in hello, {error}") from None
    if places.locked():
        raise Fault("busy", "all places for sparring are taken", "try again in a minute")

    connection.send_model(practice.welcome(league.game))
    try:
        async with places, AsyncExitStack() as stack, asyncio.timeout(60 * MAX_MINUTES):
            opponent = Player(alias, source.house)
            if not source.house:
                match = replace(planned.match, cap=Cap(settings.step_ms, settings.reserve_ms))
                opponent = await HostedBot(source, Host.of(settings, league.folder), stack).seat(
                    match
                )
                opponent.name, opponent.is_entrant = alias, False
            await practice.run(planned, [connection], others=[opponent])
    except TimeoutError:
        raise Fault(
            "timeout", f"sparring ends after {MAX_MINUTES} minutes", "ask for fewer trials"
        ) from None
    except HostFault:
        raise Fault("busy", "the league could not start that bot", "tell the organiser") from None
    return True
