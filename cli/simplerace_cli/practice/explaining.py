"""Playing a bot and a stronger one on the same trials, to find where the first loses points."""

from simplerace_cli.practice import runs
from simplerace_protocol.errors import UserError
from simplerace_protocol.extras import has_extra
from simplerace_protocol.messages import Play
from simplerace_server.play.explanation import Explanation, explain


def explain_bot(
    bot: str, rival: str | None, request: Play, options: runs.Options
) -> tuple[Explanation, runs.Result]:
    """The request must have a seed, and the options must ask for a record."""
    game = options.game
    if rival and not game.faults:
        raise UserError(
            "conflicting_options",
            f"in {game.name}, explain shows only a bot's worst trials, and compares it with "
            "no other bot",
            "leave out --beside",
        )
    if game.faults and not rival and has_extra("fast"):
        rival = game.faults.strong_rival
    runs.require_bots([rival] if rival else [], game)
    own = runs.run([bot], request, options)
    rivals_replay = runs.run([rival], request, options).replay() if rival else None
    late_steps = {each.trial: each.late_steps for each in own.outcomes[0].trials}
    game.compile(own.match.steps)
    return explain(own.replay(), late_steps, rivals_replay), own
