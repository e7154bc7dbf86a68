"""The forward model: the server's own step, run from a bot's sensors."""

from contextvars import ContextVar

from simplerace_games.simplerace.car import facing
from simplerace_games.simplerace.rows import Action, Rules, Sensors
from simplerace_games.simplerace.world import advance, sense

NEUTRAL = Action()
rules_in_play = ContextVar("rules_in_play", default=Rules())  # noqa: B039 (a tuple)


def simulate(
    s: Sensors, action: Action, opponent_action: Action = NEUTRAL, *, rules: Rules | None = None
) -> Sensors:
    """The sensors after one step, by default under the rules of the trial being played.

    This is exact but for what no bot can know. Once a waypoint is taken, the last visible one
    stands in for those still hidden; and if both cars reach one together, this car gets it.
    """
    last_seen = s.next_waypoint_x, s.next_waypoint_y
    rules = rules or rules_in_play.get()
    ahead = facing(s.heading), facing(s.opponent_heading)
    return sense(advance(s, action, opponent_action, rules, (last_seen, last_seen), False, ahead))
