"""Asking a league's server, with a team's token."""

import json
import sys
from getpass import getpass
from http.client import HTTPException
from typing import Annotated, Any
from urllib.error import HTTPError
from urllib.parse import urljoin
from urllib.request import Request, urlopen

from typer import Option

from simplerace_errors import UserError

DEFAULT_URL = "http://127.0.0.1:9001"
POLL_SECONDS = 1
TIMEOUT_SECONDS = 300
PROXY_ERRORS = {
    413: "refused an upload this large; send less, or ask the organiser to raise its limit",
    **dict.fromkeys((502, 503), "cannot reach it; try again in a minute, then tell the organiser"),
    504: "gave up waiting; your team's page shows whether your bot arrived",
}


Url = Annotated[str, Option(envvar="SIMPLERACE_URL", help="The league's web address.")]
Token = Annotated[
    str | None, Option(envvar="SIMPLERACE_TOKEN", help="Your team's. Asked for unless given.")
]


class Api:
    def __init__(self, url: str, token: str | None) -> None:
        token = (token or (getpass("Your team's token: ") if sys.stdin.isatty() else "")).strip()
        if not (token.isascii() and token.isidentifier()):
            raise UserError("give your team's token with --token, or in SIMPLERACE_TOKEN")
        self._token = token
        self._root = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/team")

    def ask(self, route: str, body: bytes | None = None, kind: str = "application/zip") -> Any:
        return _ask(f"{self._root}/api/{route}", self._token, body, kind)

    def address_of(self, path: str) -> str:
        return urljoin(self._root, path)


def _ask(url: str, token: str, body: bytes | None, kind: str) -> Any:
    if not url.startswith(("http://", "https://")):
        raise UserError("--url takes the league's web address, such as http://HOST:9001")
    request = Request(url, body, {"Content-Type": kind})
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        try:
            with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                return json.load(response)
        except HTTPError as refusal:
            reason = _reason(refusal, url)
    except (OSError, HTTPException, json.JSONDecodeError, UnicodeDecodeError, KeyError) as error:
        cause = getattr(error, "reason", None) or "something else is there"
        raise UserError(
            f"no league answered at {url} ({cause}); "
            "it must be running, and --url its web address, such as http://HOST:9001"
        ) from None
    raise UserError(reason)


def _reason(refusal: HTTPError, url: str) -> str:
    if refusal.url != url:  # the token is not sent on
        return f"{url} leads on to {refusal.url}; give --url as your team's page shows it"
    if refusal.code == 404:
        return (
            f"the server refused: it runs no league at {url.rpartition('/api/')[0]}; "
            "give --url as your team's page shows it, with any path"
        )
    if refusal.headers.get_content_type() != "application/json" and refusal.code in PROXY_ERRORS:
        return f"the proxy in front of the server {PROXY_ERRORS[refusal.code]}"
    return f"the server refused: {json.load(refusal)['error']}"
