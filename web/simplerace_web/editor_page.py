"""The page on which a student writes a bot, runs it and hands it in."""

import asyncio
import secrets
from functools import cache
from typing import Any

from aiohttp import web

from simplerace_games import DEFAULT_GAME, GAMES, find_game
from simplerace_games.game import Game
from simplerace_league.contest.reports import public_settings
from simplerace_league.contest.status import own_status
from simplerace_league.people.callers import PUBLIC, Caller
from simplerace_league.people.signing_up import why_no_sign_up
from simplerace_league.service import Service
from simplerace_league.store.folder import League
from simplerace_server.launch.starters import starter_files
from simplerace_web import authentication, browser_libraries
from simplerace_web.editor_files import runner_config, why_not_playable
from simplerace_web.middleware import HEADERS, html
from simplerace_web.render import league_page, render


class EditorPage:
    def __init__(self, service: Service | None) -> None:
        self._service = service

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/editor", self._page)]

    async def _page(self, request: web.Request) -> web.Response:
        service, nonce = self._service, secrets.token_urlsafe()
        game = (
            service.league.game if service else find_game(request.query.get("game", DEFAULT_GAME))
        )
        values = {
            "game": game,
            "why_not_playable": why_not_playable(game, service),
            "codemirror": browser_libraries.folder_path() + "codemirror.js",
            "nonce": nonce,
        }
        if service:
            caller = await authentication.caller_of(service, request, "team")
            response = html(await service.read(_league_page, caller, values))
        else:
            response = html(await asyncio.to_thread(_practice_page, game, values))
        # CodeMirror makes a style sheet, and Chromium styles what is typed over a selection.
        styles = f"style-src 'self' 'nonce-{nonce}'; style-src-attr 'unsafe-inline'"
        policy = "Content-Security-Policy"
        response.headers[policy] = f"{HEADERS[policy]}; {styles}"
        return response


@cache
def _starter(game_name: str) -> str:
    return starter_files(game_name)["bot.py"].decode()


def _practice_page(game: Game, values: dict[str, Any]) -> str:
    return render(
        "editor",
        starter=_starter(game.name),
        runner=None if values["why_not_playable"] else runner_config(game, game.rules({})),
        drafts=f"draft/practice/{game.name}",
        games=GAMES,
        me=None,
        secret_rules=[],
        **values,
    )


def _league_page(league: League, caller: Caller, values: dict[str, Any]) -> str:
    game, settings = league.game, public_settings(league, PUBLIC)
    rules = {
        key: each for key, each in settings.rules.items() if each == league.settings.rules[key]
    }
    return league_page(
        league,
        "editor",
        starter=_starter(game.name),
        runner=None if values["why_not_playable"] else runner_config(game, game.rules(rules)),
        drafts=f"draft/{league.public_id}/{game.name}",
        me=own_status(league, caller) if caller.role == "team" else None,
        secret_rules=[key for key in settings.rules if key not in rules],
        settings=settings,
        can_sign_up=not why_no_sign_up(league, PUBLIC),
        **values,
    )
