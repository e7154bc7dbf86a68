"""`simplerace submit`."""

import json
import sys
import time
from getpass import getpass
from http.client import HTTPException
from pathlib import Path
from typing import Annotated, Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from typer import Argument, Option

from simplerace_cli.launching import files_to_hand_in
from simplerace_cli.terminal import note, say, with_interval
from simplerace_errors import UserError
from simplerace_league.commands import MAX_UPLOAD_BYTES
from simplerace_server import bundle

POLL_SECONDS = 1
PATIENCE_SECONDS = 300
LOG_LINES = 60
PROXY_ERRORS = {
    413: "refused an upload this large; send less, or ask the organiser to raise its limit",
    **dict.fromkeys((502, 503), "cannot reach it; try again in a minute, then tell the organiser"),
    504: "gave up waiting; your team's page shows whether your bot arrived",
}


def submit(
    bot: Annotated[Path, Argument(metavar="BOT", help="A folder, a zip, a .py file or weights.")],
    url: Annotated[
        str, Option(envvar="SIMPLERACE_URL", help="The league's web address.")
    ] = "http://127.0.0.1:9001",
    token: Annotated[
        str | None, Option(envvar="SIMPLERACE_TOKEN", help="Your team's. Asked for unless given.")
    ] = None,
    wait: Annotated[bool, Option("--wait", help="Wait for its provisional score.")] = False,
) -> None:
    """Hand in a bot to a league."""
    _, archive = bundle.pack(files_to_hand_in(bot))
    if len(archive) > MAX_UPLOAD_BYTES:
        megabytes = MAX_UPLOAD_BYTES >> 20
        raise UserError(f"zipped, {bot} is over {megabytes} MB; leave out what it does not need")
    token = (token or (getpass("Your team's token: ") if sys.stdin.isatty() else "")).strip()
    if not (token.isascii() and token.isidentifier()):
        raise UserError("give your team's token with --token, or in SIMPLERACE_TOKEN")
    api = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/team") + "/api"
    _ask(f"{api}/team", token)  # a refusal in the middle of an upload could go unread
    say(_ask(f"{api}/entries", token, archive)["receipt"])
    if wait:
        _follow(f"{api}/team", token)


def _follow(url: str, token: str) -> None:
    place = None
    while (status := _ask(url, token))["queue"]:
        if place != (place := status["queue"]):
            note(f"Number {place} in the queue, which includes those being played")
        time.sleep(POLL_SECONDS)
    run = status["failed"] or status["latest"]
    if run is None:
        say("The league has closed, so its score stays sealed until the results are published.")
    elif problem := status["problem"] or run["problem"]:
        note("\n".join((run["build_log"] + run["run_log"]).splitlines()[-LOG_LINES:]))
        note("Your team's page has more of the log. `simplerace score` can repeat a failure here.")
        raise UserError("\n".join(filter(None, [problem, status.get("warning")])))
    else:
        score = with_interval(run["score"], run["ci95"])
        say(f"Version {run['version']}, {run['kind']}: {score}, {run['late_steps']} late steps")
        say(status.get("summary", ""))  # a server of release 1.0.0 sends none


def _ask(url: str, token: str, body: bytes | None = None) -> Any:
    if not url.startswith(("http://", "https://")):
        raise UserError("--url takes the league's web address, such as http://HOST:9001")
    request = Request(url, body, {"Content-Type": "application/zip"})
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        try:
            with urlopen(request, timeout=PATIENCE_SECONDS) as response:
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
