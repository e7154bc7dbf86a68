"""`simplerace submit` and `simplerace challenge`: a team's requests to a league's server."""

import json
import logging
import sys
import time
from getpass import getpass
from http.client import HTTPException
from pathlib import Path
from typing import Annotated, Any
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin
from urllib.request import Request, urlopen

from typer import Argument, Option

from simplerace_cli.practice.launching import files_to_hand_in
from simplerace_cli.terminal import LateFor, NotLate, late_milestones, note, say, with_interval
from simplerace_league.contest.handing_in import MAX_UPLOAD_BYTES
from simplerace_protocol.address import parse_url
from simplerace_protocol.errors import UserError
from simplerace_server.launch import bundle

log = logging.getLogger(__name__)
DEFAULT_URL = "http://127.0.0.1:9001"
POLL_SECONDS = 1
TIMEOUT_SECONDS = 300
CHALLENGE_MINUTES = 10

LOG_LINES = 60

Url = Annotated[
    str,
    Option(envvar="SIMPLERACE_URL", help="The league's web address, as your team's page shows it."),
]
Token = Annotated[
    str | None,
    Option(
        envvar="SIMPLERACE_TOKEN",
        help="Your team's token. If you leave it out, you are asked for it.",
    ),
]


def zip_for_upload(bot: Path) -> bytes:
    _, archive = bundle.pack(files_to_hand_in(bot))
    if len(archive) > MAX_UPLOAD_BYTES:
        raise UserError(
            "upload_too_large",
            f"{bot} is over {MAX_UPLOAD_BYTES >> 20} MB when it is zipped",
            "leave out the files that it does not need",
        )
    return archive


class LeagueClient:
    def __init__(self, url: str, token: str) -> None:
        if not (token.isascii() and token.isidentifier()):
            raise UserError(
                "bad_token",
                "the token is missing or mistyped",
                "give your team's token with --token, or in SIMPLERACE_TOKEN",
            )
        self._token = token
        try:
            page = parse_url(url if "://" in url else f"http://{url}")
        except UserError as error:
            raise error.within("in --url") from None
        self._root = page.origin + page.sub_path.removesuffix("/team")

    def hand_in(self, archive: bytes, late_for: list[str] | None = None) -> str:
        """Upload a bot, and return the receipt."""
        self._ask("team")  # a refusal in the middle of an upload could go unread
        query = (
            ""
            if late_for is None
            else "?"
            + urlencode({"late_for": late_for} if late_for else {"not_late": "true"}, doseq=True)
        )
        return str(self._ask(f"entries{query}", archive)["receipt"])

    def status_when_played(self) -> Any:
        """The team's status, once nothing of the team's is in the queue."""
        place = None
        while (status := self._ask("team"))["queue"]:
            if place != (place := status["queue"]):
                log.info("Number %s in the queue, which includes those being played", place)
            time.sleep(POLL_SECONDS)
        return status

    def challenge(self, team: str) -> Any:
        """Challenge a team, and return the match's id."""
        body = json.dumps({"team": team}).encode()
        return self._ask("challenges", body, "application/json")["id"]

    def challenge_when_played(self, match_id: object) -> Any:
        for _ in range(60 * CHALLENGE_MINUTES // POLL_SECONDS):
            for match in self._ask("challenges")["challenges"]:
                if match["id"] == match_id and match["wins"]:
                    return match
            time.sleep(POLL_SECONDS)
        raise UserError(
            "challenge_not_played",
            f"the league did not play the challenge within {CHALLENGE_MINUTES} minutes",
            "look for its result on your team's page later",
        )

    def address_of(self, path: str) -> str:
        return urljoin(self._root, path)

    def _ask(self, route: str, body: bytes | None = None, kind: str = "application/zip") -> Any:
        return _request(f"{self._root}/api/{route}", self._token, body, kind)


def _request(url: str, token: str, body: bytes | None, kind: str) -> Any:
    request = Request(url, body, {"Content-Type": kind})
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        try:
            with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                return json.load(response)
        except HTTPError as refusal:
            raise _explained(refusal, url) from None
    except (OSError, HTTPException, json.JSONDecodeError, UnicodeDecodeError, KeyError) as error:
        cause = getattr(error, "reason", None) or "something else is there"
        raise UserError(
            "no_league_there",
            f"no league answered at {url} ({cause})",
            "check that it is running, and give its web address with --url, as in http://HOST:9001",
        ) from None


def _explained(refusal: HTTPError, url: str) -> UserError:
    # urllib follows a redirect without the token, and does not follow 307 or 308 for a POST.
    target = urljoin(refusal.url, refusal.headers.get("Location", ""))
    correct_url = "give --url as your team's page shows it"
    if refusal.url != url or 300 <= refusal.code < 400:
        return UserError("redirected", f"{url} redirects to {target}", correct_url)
    if refusal.code == 404:
        cause = f"the server refused: it runs no league at {url.rpartition('/api/')[0]}"
        return UserError("no_league_there", cause, f"{correct_url}, with any path")
    if refusal.headers.get_content_type() != "application/json":
        proxy = "the proxy in front of the server"
        match refusal.code:
            case 413:
                remedy = "send less, or ask the organiser to raise its limit"
                return UserError("proxy_error", f"{proxy} refused an upload this large", remedy)
            case 502 | 503:
                remedy = "try again in a minute, then tell the organiser"
                return UserError("proxy_error", f"{proxy} cannot reach it", remedy)
            case 504:
                remedy = "your team's page shows whether your bot arrived"
                return UserError("proxy_error", f"{proxy} gave up waiting", remedy)
    said = json.load(refusal)
    return UserError(said.get("code", "refused"), f"the server refused: {said['error']}")


def _client(url: str, token: str | None) -> LeagueClient:
    if not token and sys.stdin.isatty():
        token = getpass("Your team's token: ")
    return LeagueClient(url, (token or "").strip())


def submit(
    bot: Annotated[
        Path,
        Argument(metavar="BOT", help="The bot: a .py file, a folder, a zip or a weights file."),
    ],
    url: Url = DEFAULT_URL,
    token: Token = None,
    wait: Annotated[
        bool,
        Option(
            "--wait",
            help="Wait until the league has played the bot, and print its provisional score.",
        ),
    ] = False,
    late_for: LateFor = None,
    not_late: NotLate = False,
) -> None:
    """Hand in a bot to a league."""
    archive = zip_for_upload(bot)
    client = _client(url, token)
    say(client.hand_in(archive, late_milestones(late_for, not_late)))
    if wait:
        _print_when_played(client)


def _print_when_played(client: LeagueClient) -> None:
    status = client.status_when_played()
    run = status["failed"] or status["latest"]
    if run is None:
        say("The league has closed, so the score stays secret until the results are published.")
    elif problem := status["problem"] or run["problem"]:
        note("\n".join((run["build_log"] + run["run_log"]).splitlines()[-LOG_LINES:]))
        note("Your team's page has more of the log. `simplerace score` can repeat a failure here.")
        raise UserError("entry_failed", "\n".join(filter(None, [problem, status["warning"]])))
    else:
        score = with_interval(run["score"], run["ci95"])
        say(f"Version {run['version']}, {run['kind']}: {score}, {run['late_steps']} late steps")
        say(status["summary"])


def challenge(
    team: Annotated[
        str, Argument(metavar="TEAM", help="The team to race, by the name that the ladder shows.")
    ],
    url: Url = DEFAULT_URL,
    token: Token = None,
    wait: Annotated[
        bool, Option("--wait/--no-wait", help="Whether to wait for the result and print it.")
    ] = True,
) -> None:
    """Race your team's bot against another team's.

    The league must have a ladder. A challenge changes no rating.
    """
    client = _client(url, token)
    match_id = client.challenge(team)
    note("The challenge is made. Your team's page will show its result too.")
    if not wait:
        return
    match = client.challenge_when_played(match_id)
    (own, other), wins, means = match["teams"], match["wins"], match["means"]
    say(f"Of {match['trials']} trials, {own} won {wins[0]} and {other} won {wins[1]}.")
    say(f"Their mean scores were {means[0]:.2f} and {means[1]:.2f}.")
    if match["replay"]:
        say(f"Sign in, and watch a typical trial at {client.address_of(match['replay'])}")
