"""How a function of the league becomes a staff page, a JSON answer or an action.

Each only checks that the caller is staff. The commands and queries decide what a role may do.
"""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Any, NamedTuple

from aiohttp import web
from pydantic import create_model

from simplerace_league.commands import Unconfirmed
from simplerace_league.queries import Caller, count_sign_ups
from simplerace_league.service import League, Service
from simplerace_protocol.validation import Strict
from simplerace_web import authentication
from simplerace_web.middleware import html, read_json
from simplerace_web.render import league_page

MAX_JSON_BYTES = 64 * 1024


class Address(NamedTuple):
    """What a page's address says."""

    numbers: dict[str, int]  # from its path
    query: dict[str, str]


Read = Callable[[League, Caller, Address], Any]


def ask_first(caller: Caller, confirm: bool, *will: str) -> None:
    """For what cannot be undone. `will` says what it would do."""
    caller.require("organiser")
    if not confirm:
        raise Unconfirmed(*will)


def staff_page(league: League, caller: Caller, template: str, /, **values: Any) -> str:
    return league_page(
        league,
        f"staff/{template}",
        caller=caller,
        is_organiser=caller.role == "organiser",
        zone=league.settings.zone,
        has_sign_ups=league.settings.registration == "approval" or count_sign_ups(league, caller),
        builtin_bots=league.builtin_bots,
        **values,
    )


def sign_in_page(service: Service, caller: Caller) -> web.Response:
    return authentication.sign_in_page(
        service.league, "staff", 403 if caller.role == "team" else 401
    )


def _address_of(request: web.Request) -> Address:
    return Address(
        {key: int(text) for key, text in request.match_info.items()}, dict(request.query)
    )


def page_route(service: Service, path: str, make: Read) -> web.RouteDef:
    async def handle(request: web.Request) -> web.Response:
        caller = await authentication.caller_of(service, request)
        if not caller.is_staff:
            return sign_in_page(service, caller)
        return html(await service.read(make, caller, _address_of(request)))

    return web.get(f"/staff{path}", handle)


def json_route(service: Service, path: str, make: Read) -> web.RouteDef:
    async def handle(request: web.Request) -> web.Response:
        caller = await authentication.required_staff(service, request)
        address = _address_of(request)
        return await service.read(lambda league: web.json_response(make(league, caller, address)))

    return web.get(f"/api/staff{path}", handle)


def action_route(service: Service, act: Callable[..., str | dict[str, Any]]) -> web.RouteDef:
    """The function's name is the route's, and its arguments after the caller are the JSON's keys.

    It returns a sentence for people, or a map that has one as its `message`.
    """
    fields: dict[str, Any] = {
        name: (each.annotation, ... if each.default is Parameter.empty else each.default)
        for name, each in list(signature(act).parameters.items())[2:]
    }
    model = create_model(act.__name__, __base__=Strict, **fields)

    async def handle(request: web.Request) -> web.Response:
        caller = await authentication.required_staff(service, request)
        arguments = dict(model.parse(await read_json(request, MAX_JSON_BYTES)))
        done = await service.change(act, caller, **arguments)
        return web.json_response(done if isinstance(done, dict) else {"message": done})

    return web.post(f"/api/staff/{act.__name__.replace('_', '-')}", handle)
