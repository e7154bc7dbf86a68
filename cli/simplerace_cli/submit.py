"""`simplerace submit`, `challenge`, `download` and `logout`: a team's requests to a league."""

import json
import logging
import os
import shlex
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from getpass import getpass
from http.client import HTTPException
from pathlib import Path
from typing import Annotated, Any
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin
from urllib.request import Request, urlopen

from typer import Argument, Option

from simplerace_cli import logins
from simplerace_cli.outputs import check_output
from simplerace_cli.practice.launching import selection_of
from simplerace_cli.terminal import (
    LateFor,
    NotLate,
    late_milestones,
    note,
    print_table,
    say,
    warn,
)
from simplerace_league.contest.upload_limits import MAX_UPLOAD_BYTES, check_label
from simplerace_protocol.address import parse_url
from simplerace_protocol.errors import UserError
from simplerace_protocol.files import write_atomically
from simplerace_server.launch import bundle
from simplerace_server.play.scoring import with_interval

log = logging.getLogger(__name__)
DEFAULT_URL = "http://127.0.0.1:9001"
POLL_SECONDS = 1
TIMEOUT_SECONDS = 300
CHALLENGE_MINUTES = 10

LOG_LINES = 60
MAX_NAMED = 40

Url = Annotated[
    str | None,
    Option(
        envvar="SIMPLERACE_URL",
        help="The league's web address, as your team's page shows it. By default it is the one "
        f"that you used last, or else {DEFAULT_URL}.",
    ),
]
Token = Annotated[
    str | None,
    Option(
        envvar="SIMPLERACE_TOKEN",
        help="Your team's token. If you leave it out, you are asked for it once.",
    ),
]


def zip_for_upload(bot: Path, files: bundle.Files) -> bytes:
    _, archive = bundle.pack(files)
    if len(archive) > MAX_UPLOAD_BYTES:
        raise UserError(
            "upload_too_large",
            f"{bot} is over {MAX_UPLOAD_BYTES >> 20} MB when it is zipped",
            "leave out the files that it does not need",
        )
    return archive


def league_address(url: str, flag: str = "--url") -> str:
    try:
        page = parse_url(url if "://" in url else f"http://{url}")
    except UserError as error:
        raise error.within(f"in {flag}") from None
    return page.origin + page.sub_path.removesuffix("/team")


class LeagueClient:
    def __init__(self, url: str, token: str) -> None:
        if not (token.isascii() and token.isidentifier()):
            raise UserError(
                "bad_token",
                "the token is missing or mistyped",
                "give your team's token with --token, or in SIMPLERACE_TOKEN",
            )
        self._token = token
        self.address = league_address(url)

    def status(self) -> Any:
        return self._ask("team")

    def hand_in(self, archive: bytes, late_for: list[str] | None, label: str) -> Any:
        """Upload a bot, and return the league's answer."""
        values: dict[str, object] = {"label": label} if label else {}
        if late_for is not None:
            values |= {"late_for": late_for} if late_for else {"not_late": "true"}
        return self._ask(f"entries?{urlencode(values, doseq=True)}".removesuffix("?"), archive)

    def status_when_played(self) -> Any:
        """The team's status, once nothing of the team's is in the queue."""
        place = None
        while (status := self.status())["queue"]:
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

    def runs(self) -> Any:
        return self._ask("team/runs")["runs"]

    def replay(self, run: int) -> Any:
        return request(f"{self.address}/api/team/runs/{run}", self._token, read=bytes)

    def address_of(self, path: str) -> str:
        return urljoin(self.address, path)

    def _ask(self, route: str, body: bytes | None = None, kind: str = "application/zip") -> Any:
        return request(f"{self.address}/api/{route}", self._token, body, kind)


def request(
    url: str,
    token: str = "",
    body: bytes | None = None,
    kind: str = "",
    read: Callable[[bytes], Any] = json.loads,
) -> Any:
    sent = Request(url, body, {"Content-Type": kind} if kind else {})
    if token:
        sent.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        try:
            with urlopen(sent, timeout=TIMEOUT_SECONDS) as response:
                return read(response.read())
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
    is_json = refusal.headers.get_content_type() == "application/json"
    said = json.load(refusal) if is_json else {}
    if refusal.code == 404 and said.get("code", "not_found") == "not_found":
        cause = f"the server refused: it runs no league at {url.rpartition('/api/')[0]}"
        return UserError("no_league_there", cause, f"{correct_url}, with any path")
    if not is_json:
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
    return UserError(said.get("code", "refused"), f"the server refused: {said['error']}")


def _client(url: str | None, token: str | None) -> LeagueClient:
    """Sign in to a league, and remember that unless the token is from the environment."""
    if token and token == os.environ.get("SIMPLERACE_TOKEN"):
        client = LeagueClient(url or logins.read().league or DEFAULT_URL, token.strip())
        client.status()  # a refusal in the middle of an upload could go unread
        return client
    saved = logins.read()
    address = league_address(url or saved.league or DEFAULT_URL)
    remembered = saved.tokens.get(address)
    if not (token or remembered) and sys.stdin.isatty():
        token = getpass(f"Your team's token for {address}: ")
    used = (token or remembered or "").strip()
    client = LeagueClient(address, used)
    try:
        client.status()
    except UserError as error:
        if token or error.code != "unauthorized":
            raise
        cause = f"{address} no longer takes the token that was saved"
        raise UserError(error.code, cause, "give your new one with --token") from None
    if (saved.league, remembered) != (address, used):
        try:
            logins.write(logins.Logins(league=address, tokens=saved.tokens | {address: used}))
            note("The league and the token are saved. `simplerace logout` forgets them.")
        except OSError as error:
            warn(f"The token could not be saved in {logins.path()}: {error.strerror}.")
    return client


def logout(
    url: Annotated[str | None, Option(help="Forget only the league with this address.")] = None,
) -> None:
    """Forget the leagues and the tokens that were saved on this machine."""
    if url is None:
        logins.path().unlink(missing_ok=True)
        say("No league or token is saved now.")
        return
    saved, address = logins.read(), league_address(url)
    if saved.tokens.pop(address, None) is None:
        raise UserError(
            "no_such_login",
            f"no token is saved for {address}",
            f"the saved leagues are: {', '.join(saved.tokens) or 'none'}",
        )
    saved.league = None if saved.league == address else saved.league
    logins.write(saved)
    say(f"The token for {address} is forgotten.")


def _commit_of(bot: Path) -> str:
    """The commit of a bot that git tracks, with -dirty if the bot has changed since."""
    folder, name = (bot, ".") if bot.is_dir() else (bot.parent, bot.name)

    def git(*words: str) -> str:
        command = ["git", "--no-optional-locks", "--literal-pathspecs", *words]
        return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.decode(
            errors="replace"
        )

    try:
        git("ls-files", "--error-unmatch", "--", name)
        commit = git("rev-parse", "--short=12", "HEAD").strip()
        return f"{commit}-dirty" if git("status", "--porcelain", "--", name) else commit
    except (OSError, subprocess.CalledProcessError):
        return ""


def _outline(names: Iterable[str]) -> str:
    """Name the files at the top, and count those in each folder."""
    counts = Counter("".join(name.partition("/")[:2]) for name in sorted(names))
    parts = [f"{top} ({count})" if "/" in top else top for top, count in counts.items()]
    more = f" and {len(parts) - MAX_NAMED} more" if len(parts) > MAX_NAMED else ""
    return ", ".join(parts[:MAX_NAMED]) + more


def submit(
    bot: Annotated[
        Path,
        Argument(metavar="BOT", help="The bot: a .py file, a folder, a zip or a weights file."),
    ],
    url: Url = None,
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
    label: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            help="A note on this version, for your team and the staff. By default it is the "
            "bot's git commit.",
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print only the result, as JSON.")] = False,
) -> None:
    """Hand in a bot to a league.

    It leaves out .env and what .gitignore names, and remembers the league and the token.
    """
    late = late_milestones(late_for, not_late)
    selection = selection_of(bot)
    files = selection.found.files()
    archive = zip_for_upload(bot, files)
    label = _commit_of(bot) if label is None else label
    check_label(label)
    client = _client(url, token)
    size = f"{len(archive) / 1000:,.1f} KB"
    note(f"Sending {size} to {client.address}: {_outline(files)}.")
    if label:
        note(f"Its label is {label}.")
    if selection.left_out:
        note(f"Leaving out: {_outline(selection.left_out)}.")
        note("`simplerace check` shows whether the bot plays without that.")
    answer = client.hand_in(archive, late, label)
    if not as_json:
        say(answer["receipt"])
        if wait:
            _print_when_played(client)
        return
    answer |= {"league": client.address, "files": sorted(files), "left_out": selection.left_out}
    try:
        if wait:
            answer["team"] = client.status_when_played()
    finally:  # the receipt stands, even if the wait is cut short
        print(json.dumps(answer, indent=2))
    if wait:
        _require_success(answer["team"])


def _require_success(status: Any) -> None:
    run = status["failed"] or status["latest"]
    if run and (problem := status["problem"] or run["problem"]):
        note("\n".join((run["build_log"] + run["run_log"]).splitlines()[-LOG_LINES:]))
        note("Your team's page has more of the log. `simplerace score` can repeat a failure here.")
        raise UserError("entry_failed", "\n".join(filter(None, [problem, status["warning"]])))


def _print_when_played(client: LeagueClient) -> None:
    status = client.status_when_played()
    _require_success(status)
    run = status["latest"]
    if run is None:
        say("The league has closed, so the score stays secret until the results are published.")
    else:
        score = with_interval(run["score"], run["ci95"])
        say(f"Version {run['version']}, {run['kind']}: {score}, {run['late_steps']} late steps")
        say(status["summary"])


def challenge(
    team: Annotated[
        str, Argument(metavar="TEAM", help="The team to race, by the name that the ladder shows.")
    ],
    url: Url = None,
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
        say(f"`simplerace download {match_id}` saves the whole match.")


def download(
    run: Annotated[
        int | None,
        Argument(
            metavar="[RUN]",
            min=1,
            max=999_999_999,
            help="The run's number. Without it, your team's latest runs are listed.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The file to write. By default it is run-RUN.replay."),
    ] = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Save the replay of one of your team's ladder matches, challenges or provisional runs.

    It has every trial, and the notes of your own bot.
    """
    if run is None:
        _print_runs(_client(url, token).runs())
        return
    out = out or Path(f"run-{run}.replay")
    check_output(out, "replay", [])
    write_atomically(out, _client(url, token).replay(run))
    file = shlex.quote(str(out))
    say(f"Wrote {out}.")
    say(f"To read your bot's notes: simplerace replay {file} --notes")
    say(f"To step through it with your bot: simplerace replay {file} --bot mybot")
    say(f"To play the same trials with a changed bot: simplerace race mybot {file}")


def _print_runs(runs: list[dict[str, Any]]) -> None:
    if not runs:
        say("Your team has no finished run yet. `simplerace submit` hands in a bot.")
        return
    rows = [
        [
            *(run["id"], run["kind"], run["version"], run["opponent"] or "", run["result"]),
            "yes" if run["download"] else "no",
        ]
        for run in runs
    ]
    print_table(["Run", "Kind", "Version", "Opponent", "Result", "Replay"], rows, left=6)
    say("`simplerace download RUN` saves the replay of one of them.")
