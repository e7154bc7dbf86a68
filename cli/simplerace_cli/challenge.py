"""`simplerace challenge`."""

import json
import time
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.league_api import DEFAULT_URL, POLL_SECONDS, Api, Token, Url
from simplerace_cli.terminal import note, say
from simplerace_errors import UserError

TIMEOUT_MINUTES = 10


def challenge(
    team: Annotated[str, Argument(metavar="TEAM", help="Its name on the ladder.")],
    url: Url = DEFAULT_URL,
    token: Token = None,
    wait: Annotated[bool, Option("--wait/--no-wait", help="Wait for the result.")] = True,
) -> None:
    """Race your team's bot against another on a league's ladder. It changes no rating."""
    api = Api(url, token)
    made = api.ask("challenges", json.dumps({"team": team}).encode(), "application/json")
    note("The challenge is made. Your team's page will show its result too.")
    if not wait:
        return
    for _ in range(60 * TIMEOUT_MINUTES // POLL_SECONDS):
        for match in api.ask("challenges")["challenges"]:
            if match["id"] == made["id"] and match["wins"]:
                (own, other), wins, means = match["teams"], match["wins"], match["means"]
                say(f"Of {match['trials']} trials, {own} won {wins[0]} and {other} won {wins[1]}.")
                say(f"Their mean scores were {means[0]:.2f} and {means[1]:.2f}.")
                if match["replay"]:
                    say(f"Sign in, and watch a typical trial at {api.address_of(match['replay'])}")
                return
        time.sleep(POLL_SECONDS)
    raise UserError(
        f"it was not played in {TIMEOUT_MINUTES} minutes; look at your team's page later"
    )
