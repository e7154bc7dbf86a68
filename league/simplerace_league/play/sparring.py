"""A practice race against another team's hosted entry, whose code and output stay unseen."""

import asyncio

from simplerace_league.people.callers import LEAGUE
from simplerace_league.play import jobs
from simplerace_league.play.runs import sparring_partner
from simplerace_league.sandbox.bubblewrap import Host
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_league.sandbox.hosted_entrant import HostedEntrant
from simplerace_league.store.threads import Threads
from simplerace_protocol import Fault
from simplerace_protocol.errors import UserError
from simplerace_server.connection import Connection
from simplerace_server.launch.playing import Connected, Entrant, play_entrants
from simplerace_server.play import practice
from simplerace_server.play.budget import Cap
from simplerace_server.play.lockstep import LockstepBot
from simplerace_server.play.match import Player
from simplerace_server.play.remote import RealtimeBot
from simplerace_server.play.scoring import summarise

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
    match, opponent = planned.match, Entrant(Player(alias, source.house))
    opponent.player.is_entrant = False
    if not source.house:
        host, cap = Host.of(settings, league.folder), Cap(settings.step_ms, settings.reserve_ms)
        opponent = HostedEntrant(opponent.player, source, host, cap, blames_host_for_kill=False)
    own = Connected((RealtimeBot if match.realtime else LockstepBot)(connection, match))
    try:
        async with places, asyncio.timeout(60 * MAX_MINUTES):
            side, _ = await play_entrants(match, [own, opponent], connection.clock)
    except TimeoutError:
        raise Fault(
            "timeout", f"sparring ends after {MAX_MINUTES} minutes", "ask for fewer trials"
        ) from None
    except HostFault:
        raise Fault("busy", "the league could not start that bot", "tell the organiser") from None
    connection.send_model(summarise(match, side.trials, standard=planned.standard))
    connection.finish()
    return True
