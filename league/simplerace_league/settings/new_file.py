"""The league.toml that `init` writes."""

import json

from simplerace_games import find_game
from simplerace_league.settings.model import Settings

_COMMENTS = {
    "format": "the version of this file's format",
    "name": "",
    "game": "for another game, use `init --game`, which also sets trials and step_ms",
    "entry": 'or "connected", or "both"',
    "registration": 'to let teams sign up, write "code", "approval" or "open"',
    "registration_code": 'what a team must type if registration is "code"',
    "max_teams": "signing up stops when the league has this many teams",
    "trials": "for each qualifying condition",
    "provisional_trials": "for each condition of a provisional score; at most `trials`",
    "step_ms": "the compute cap: CPU time for hosted bots, wall time for connected ones",
    "reserve_ms": "extra time in each trial, for the steps that go over the cap",
    "network_ms": "extra time for each frame, for connected bots only",
    "finalists": "0 for no finals",
    "finalists_from": 'the best closing scores reach the finals; or write "ladder"',
    "finals_trials": "for each pair, half in each seat; or for each heat",
    "sandbox": 'or "none": uploaded code then runs with all of your rights',
    "sparring": "may a practice race name a hosted team as its opponent?",
    "builtin_entries": "may a team hand in a built-in bot, or a weights file?",
    "workers": "how many jobs are played at once; 0 means one for each core",
    "closing_seconds": "after the close, connected teams have this long to begin their run",
    "grace_seconds": "a connected finalist has this long to connect, or to reconnect",
}
_LATE = [
    ("grace_days", 2, "for each student, over the whole course"),
    ("penalty_percent", 10, "of the points earned, for each further day"),
    ("max_days", 7, "for one milestone, with the grace days"),
]
_MILESTONE = """
# A date on which each team's version is marked. Repeat these lines for each one.
# After `league run`, `league marks` shows what the starter and other bots would earn.
# [[milestones]]
# name = "Week 4"
# due = 2027-02-12T17:00:00
# goals = [{{above = "Staff", points = 5}}] # your own bot, from `league add --benchmark`
# rules = {{steps = {steps}}}       # its own changes to the game
# secret = true                # teams learn of these changes only when none can hand in
"""


def commented(settings: Settings) -> str:
    """The text of a new league.toml."""

    def line(key: str, value: object, comment: str = "") -> str:
        assignment = f"{key} = {json.dumps(value, ensure_ascii=False)}"
        return f"{assignment:28} # {comment}\n" if comment else f"{assignment}\n"

    values = settings.model_dump(warnings=False)
    game = find_game(settings.game)
    rules = game.rules({})._asdict()
    off = "" if settings.ladder.on else "# "
    return (
        "".join(line(key, values[key], comment) for key, comment in _COMMENTS.items())
        + '# python = "/path/to/python"                # for hosted bots; by default our own\n'
        + '# toolchains = ["/usr/local/go"]            # more compilers for hosted bots\n'
        + "# show_game_source = true                    # bots may import a plug-in game's code\n"
        + '# cluster = "tcp://scheduler:8786"          # play the jobs on this Dask cluster\n'
        + "\n# A deadline includes the whole of its minute, or of its day if it has no time.\n"
        + line("timezone", settings.timezone, "for deadlines, pages and receipts")
        + '# entries_close = "2027-03-01 17:00" # no new teams after this\n'
        + "# updates_close = 2027-03-08         # no new versions; the league closes\n"
        + "\n# For each hosted bot; threads count as processes.\n# [limits]\n"
        + "".join(f"# {line(key, value)}" for key, value in values["limits"].items())
        + f"\n# Teams race each other all term, and get ratings.\n{off}[ladder]\n"
        + off
        + line("on", game.seats > 1, "only for games with two seats")
        + off
        + line("trials", settings.ladder_trials, "for each match, half in each seat")
        + off
        + line("matches", settings.ladder.matches, "for each version")
        + off
        + line("bots", settings.ladder.bots, "built-in bots to put on it")
        + off
        + line("challenges", settings.ladder.challenges, "for each team in 24 hours")
        + "# freeze = 2027-03-05          # the public sees no change after this, until publish\n"
        + "\n# What a version earns if it comes after a milestone is due.\n# [late]\n"
        + "".join(f"# {line(key, value, comment)}" for key, value, comment in _LATE)
        + _MILESTONE.format(steps=rules["steps"])
        + "\n# Changes to the game.\n# [rules]\n"
        + "".join(f"# {line(key, value)}" for key, value in rules.items())
        + "\n# Further changes for the finals, with the same keys.\n# [finals_rules]\n"
    )
