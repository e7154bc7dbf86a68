"""`simplerace submit`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.launching import files_to_hand_in
from simplerace_cli.league_api import DEFAULT_URL, POLL_SECONDS, Api, Token, Url
from simplerace_cli.terminal import note, say, with_interval
from simplerace_errors import UserError
from simplerace_league.commands import MAX_UPLOAD_BYTES
from simplerace_server import bundle

LOG_LINES = 60


def submit(
    bot: Annotated[Path, Argument(metavar="BOT", help="A folder, a zip, a .py file or weights.")],
    url: Url = DEFAULT_URL,
    token: Token = None,
    wait: Annotated[bool, Option("--wait", help="Wait for its provisional score.")] = False,
) -> None:
    """Hand in a bot to a league."""
    _, archive = bundle.pack(files_to_hand_in(bot))
    if len(archive) > MAX_UPLOAD_BYTES:
        megabytes = MAX_UPLOAD_BYTES >> 20
        raise UserError(f"zipped, {bot} is over {megabytes} MB; leave out what it does not need")
    api = Api(url, token)
    api.ask("team")  # a refusal in the middle of an upload could go unread
    say(api.ask("entries", archive)["receipt"])
    if wait:
        _follow(api)


def _follow(api: Api) -> None:
    place = None
    while (status := api.ask("team"))["queue"]:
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
