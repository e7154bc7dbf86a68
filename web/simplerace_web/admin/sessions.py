"""Who the server's administrator is: whoever can read the token in the folder of the leagues."""

import asyncio
import hmac
import secrets
import time
from pathlib import Path

from aiohttp import web

from simplerace_league.people.callers import new_token, token_hash
from simplerace_protocol.files import write_atomically
from simplerace_server.launch.bundle import text_of
from simplerace_web import authentication
from simplerace_web.middleware import Refusal

TOKEN_FILE = "administrator.token"
COOKIE = "simplerace-administrator"
SESSION_SECONDS = 12 * 3600
MAX_SESSIONS = 50


class Administrator:
    """A new token in the file ends every session, and so does a restart."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / TOKEN_FILE
        self._sessions: dict[str, tuple[str, float]] = {}  # by hash: its token's hash, and its end
        self._hash_of_token()

    async def is_asking(self, request: web.Request) -> bool:
        wanted = await asyncio.to_thread(self._hash_of_token)
        if (token := authentication.bearer_token(request)) is not None:
            return hmac.compare_digest(token_hash(token), wanted)
        began_with, ends = self._sessions.get(token_hash(request.cookies.get(COOKIE, "")), ("", 0))
        return began_with == wanted and time.time() < ends

    async def require(self, request: web.Request) -> None:
        if not await self.is_asking(request):
            raise Refusal(401, "this is for the server's administrator", "sign in at /admin")

    async def sign_in(self, request: web.Request, response: web.Response, token: str) -> bool:
        wanted = await asyncio.to_thread(self._hash_of_token)
        if not hmac.compare_digest(token_hash(token), wanted):
            return False
        secret = secrets.token_urlsafe()
        self._sessions[token_hash(secret)] = wanted, time.time() + SESSION_SECONDS
        if len(self._sessions) > MAX_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        authentication.set_cookie(request, response, COOKIE, secret)
        return True

    def sign_out(self, request: web.Request, response: web.Response) -> None:
        self._sessions.pop(token_hash(request.cookies.get(COOKIE, "")), None)
        authentication.set_cookie(request, response, COOKIE, "")

    def _hash_of_token(self) -> str:
        """Read the token, and first make one if the file is missing or empty."""
        if not (self._file.is_file() and text_of(self._file.read_bytes()).strip()):
            write_atomically(self._file, f"{new_token()}\n".encode(), private=True)
        return token_hash(text_of(self._file.read_bytes()))
