"""The organiser's form for league.toml."""

from typing import Any

from aiohttp import web

from simplerace_games import GAMES, find_game
from simplerace_games.columns import columns_of
from simplerace_league import commands, queries
from simplerace_league.commands import Unconfirmed
from simplerace_league.queries import Caller
from simplerace_league.service import League, Service
from simplerace_league.settings import Group, Settings, declared
from simplerace_web.middleware import Refusal
from simplerace_web.staff.routing import Address, action_route, json_route, page_route, staff_page

FOLDED = (Group.TRIALS, Group.CONNECTED, Group.RULES, Group.FINALS_RULES, Group.LIMITS)


def routes(service: Service) -> list[web.RouteDef]:
    return [
        page_route(service, "/settings", _page),
        json_route(service, "/settings", _json),
        action_route(service, settings),
    ]


def settings(
    league: League, caller: Caller, revision: str, settings: dict[str, Any], confirm: bool = False
) -> dict[str, Any]:
    try:
        edit = commands.edit_settings(league, caller, revision, settings, confirm=confirm)
    except commands.NewerEdit as error:
        raise Refusal(409, str(error)) from None
    if edit.unconfirmed:
        raise Unconfirmed(*edit.unconfirmed)
    is_same = edit.revision == revision
    message = "Nothing has changed." if is_same else "The settings are saved, and apply from now."
    return {"message": message, "revision": edit.revision}


def _json(league: League, caller: Caller, _: Address) -> dict[str, Any]:
    found = queries.editable_settings(league, caller)
    return {"revision": found.revision, "settings": found.written}


def _page(league: League, caller: Caller, _: Address) -> str:
    found = queries.editable_settings(league, caller)
    game = find_game(found.settings.game)
    standard = Settings.parse({"game": game.name})
    usual = standard.model_dump(warnings=False) | {"rules": game.rules({})._asdict()}
    usual["ladder"]["trials"] = standard.ladder_trials
    groups = list(Group)
    if game.seats < 2:
        groups.remove(Group.LADDER)
    if found.settings.entry == "hosted":
        groups.remove(Group.CONNECTED)
    return staff_page(
        league,
        caller,
        "settings",
        form=found,
        settings=declared(Settings),
        groups=groups,
        folded=FOLDED,
        usual=usual,
        played=game,
        games={name: name for name in GAMES},
        rules=columns_of(game.rules_type),
    )
