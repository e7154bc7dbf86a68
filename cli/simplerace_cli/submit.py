"""`simplerace submit` and `simplerace challenge`."""

import sys
from getpass import getpass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.league_client import DEFAULT_URL, LeagueClient, zip_for_upload
from simplerace_cli.terminal import LateFor, NotLate, late_milestones, note, say, with_interval
from simplerace_protocol.errors import UserError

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
